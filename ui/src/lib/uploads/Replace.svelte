<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Settles } from '#lib/files/dialog.ts';
  import { format, nameOf, parentOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { session } from '#lib/session.svelte.ts';
  import { modifiedAt, type Item } from './items.ts';
  import type { Choice } from './upload.svelte.ts';

  const { item, others, settle }: { item: Item; others: number } & Settles<Choice> = $props();
  const { path, file, existing } = $derived(item);
  let forAll = $state(false);

  /** It would stay over the sign-in page, for anybody to read. */
  $effect(() => void (session.box?.person ?? settle()));
</script>

{#snippet version(label: string, size: number, time: string)}
  <div class="note">
    <dt>{label}</dt>
    <dd>{$format.bytes(size)}<small>{$format.date(time)}</small></dd>
  </div>
{/snippet}

<Dialog title={$t('upload.clash', { values: { name: nameOf(path) } })} onclose={() => settle()}>
  <p><Text text={$t('upload.clash.help', { values: { folder: parentOf(path) } })} /></p>
  {#if file && existing}
    <dl class="columns narrow">
      {@render version($t('upload.clash.there'), existing.size, existing.mtime)}
      {@render version($t('upload.clash.yours'), file.size, modifiedAt(file))}
    </dl>
  {/if}
  {#if others}
    <label class="check">
      <input type="checkbox" bind:checked={forAll} />{$t('upload.clash.all', { values: { count: others } })}
    </label>
  {/if}
  <div class="wrap">
    <Button kind="primary" onclick={() => settle({ take: 'keep_both', forAll })}>{$t('upload.clash.keep_both')}</Button>
    <Button kind="danger" onclick={() => settle({ take: 'replace', forAll })}>{$t('upload.clash.replace')}</Button>
    <Button onclick={() => settle({ take: 'skip', forAll })}>{$t('upload.clash.skip')}</Button>
  </div>
</Dialog>

<style>
  dl {
    gap: 0.5rem;
  }
  dt {
    font-size: 0.875rem;
  }
  dd {
    color: var(--ink);
    font-weight: 600;
  }
</style>
