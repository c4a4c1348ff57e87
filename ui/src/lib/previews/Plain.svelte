<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import More from './More.svelte';
  import type { Shown } from './shapes.ts';

  /** A megabyte at once would hold the page up while it is laid out. */
  const STEP = 50_000;

  const { preview, full }: Shown = $props();
  const text = $derived(preview.text?.replace(/\r\n?/g, '\n') ?? '');
  let length = $state(STEP);
</script>

{#if text === ''}<p class="note">{$t('files.is_empty')}</p>
{:else}<pre class={{ full }}><Text text={text.slice(0, length)} lines />{#if length < text.length}<More
        onmore={() => (length *= 2)}
      />{/if}</pre>{/if}

<style>
  pre {
    tab-size: 4;
  }
  .full {
    min-height: 0;
    padding: clamp(0.9rem, 3vw, 1.75rem);
    overflow-y: auto;
    border: 1px solid var(--line);
    background: var(--card);
  }
</style>
