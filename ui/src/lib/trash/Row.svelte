<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import LinkIcon from '@lucide/svelte/icons/link';
  import UndoIcon from '@lucide/svelte/icons/undo';
  import { t } from 'svelte-i18n';
  import Tick from '#lib/files/Tick.svelte';
  import { DAY, format, nameOf, parentOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';
  import { sourceOf, type Item } from './items.ts';

  interface Props {
    item: Item;
    ticked: boolean;
    /** In an opened folder, where it was and how long it has left are said once, above. */
    brief: boolean;
    ontick: (event: MouseEvent) => void;
    onopen: () => void;
    onrestore: () => unknown;
  }

  const { item, ticked, brief, ontick, onopen, onrestore }: Props = $props();
  const { path, type, files, bytes, sha256, deleted_at, expires_at, restored_to } = $derived(item);
  const name = $derived(visible(nameOf(path)));
  const days = $derived(Math.max(0, Math.ceil((Date.parse(expires_at) - Date.now()) / DAY)));
  const facts = $derived([
    type === 'directory' && $t('files.count', { values: { count: files } }),
    $format.bytes(bytes),
    !brief && parentOf(path) !== '/' && $t('trash.was_in', { values: { folder: parentOf(path) } }),
  ]);
</script>

<div class={['line', { ticked }]}>
  <Tick checked={ticked} aria-label={$t('trash.choose', { values: { name } })} onclick={ontick} />
  <button type="button" class="plain row grow" disabled={type === 'symlink'} onclick={onopen}>
    <span class={['badge', type === 'directory' && 'accent']}>
      {#if type === 'directory'}<FolderIcon size={22} />
      {:else if type === 'symlink'}<LinkIcon size={20} />
      {:else}<Thumbnail {path} source={sourceOf(item)} hash={sha256} />{/if}
    </span>
    <span class="about grow">
      <span class="grow"><strong>{name}</strong><small><Text text={facts.filter(Boolean).join(' · ')} /></small></span>
      {#if restored_to}<span class="tag good" title={restored_to}>{$t('trash.back')}</span>
      {:else if !brief}
        <small class="when">{$t('trash.deleted', { values: { when: $format.when(deleted_at) } })}</small>
        <span class={['tag', days <= 1 && 'bad']}>{$t('trash.days', { values: { count: days } })}</span>
      {/if}
    </span>
  </button>
  <Button kind="icon" label={$t('trash.restore_one', { values: { name } })} onclick={onrestore}><UndoIcon /></Button>
</div>

<style>
  .line {
    display: flex;
    gap: 0.15rem;
    align-items: center;
    padding: 0.4rem 0.15rem;
    border-radius: 0.7rem;
  }
  .line:hover {
    background: var(--sunken);
  }
  .line.ticked {
    background: var(--accent-wash);
  }
  button {
    border-radius: 0.6rem;
    opacity: 1;
  }
  .badge {
    display: block;
    width: 3rem;
    height: 3rem;
    border-radius: 0.6rem;
  }
  .badge:has(> :global(svg)) {
    display: grid;
  }
  .about {
    display: grid;
    gap: 0.15rem 0.75rem;
    justify-items: start;
    overflow-wrap: anywhere;
  }
  .when {
    display: none;
  }
  @media (width >= 50rem) {
    .about {
      display: flex;
      align-items: center;
    }
    .when {
      display: block;
    }
  }
</style>
