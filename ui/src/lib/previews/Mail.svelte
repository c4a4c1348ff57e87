<script lang="ts">
  import PaperclipIcon from '@lucide/svelte/icons/paperclip';
  import { t } from 'svelte-i18n';
  import { format } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import Blocks from './Blocks.svelte';
  import type { Shown } from './shapes.ts';

  const TIMES = ['date', 'start', 'end'];

  const { source, preview, full }: Shown = $props();
  const { mail, blocks = [] } = $derived(preview);
</script>

{#if mail}
  <article class={full ? 'card' : 'stack'}>
    <h3><Text text={mail.subject || $t('preview.no_subject')} /></h3>
    <dl>
      {#each mail.headers as { name, value } (name)}
        <dt>{$t(`preview.mail.${name}`)}</dt>
        <dd><Text text={TIMES.includes(name) && Date.parse(value) ? $format.date(value) : value} /></dd>
      {/each}
    </dl>
    {#if mail.sealed}<p class="note">{$t('preview.sealed')}</p>{:else}<Blocks {blocks} {source} />{/if}
    {#if mail.attachments.length}
      <ul class="wrap" aria-label={$t('preview.attachments')}>
        {#each mail.attachments as { name, size }, at (at)}
          <li class="row"><PaperclipIcon size={16} /><Text text={name} /><small>{$format.bytes(size)}</small></li>
        {/each}
      </ul>
    {/if}
  </article>
{/if}

<style>
  .card {
    padding: clamp(1rem, 5vw, 2.25rem);
    border-radius: 0.7rem;
  }
  h3 {
    font-size: 1.3rem;
    line-height: 1.25;
  }
  dl {
    display: grid;
    grid-template-columns: auto 1fr;
    gap: 0.15rem 0.9rem;
    padding-bottom: 1rem;
    border-bottom: 1px solid var(--line);
    font-size: 0.94rem;
  }
  dt {
    color: var(--soft);
  }
  dd,
  li {
    overflow-wrap: anywhere;
  }
  ul {
    margin-top: 0.5rem;
  }
  li {
    gap: 0.45rem;
    padding: 0.4rem 0.75rem;
    border: 1px solid var(--line);
    border-radius: 0.7rem;
  }
  small {
    flex: none;
  }
</style>
