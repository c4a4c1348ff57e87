<script lang="ts">
  import { t } from 'svelte-i18n';
  import Blocks from './Blocks.svelte';
  import More from './More.svelte';
  import type { Block, Shown } from './shapes.ts';

  const STEP = 30;

  const { source, preview, full }: Shown = $props();
  const blocks = $derived(preview.blocks ?? []);
  const slides = $derived.by(() => {
    const all: Block[][] = [];
    for (const block of blocks) {
      if (block.type === 'slide') all.push([]);
      if (block.spans.length || block.rows) all.at(-1)?.push(block);
    }
    return all;
  });
  let count = $state(STEP);
</script>

{#if slides.length}
  {#each slides.slice(0, count) as slide, at (at)}
    <section class="card slide" aria-label={$t('preview.slide', { values: { number: at + 1 } })}>
      <Blocks blocks={slide} {source} />
      <small aria-hidden="true">{at + 1}</small>
    </section>
  {/each}
  {#if count < slides.length}<More onmore={() => (count += STEP)} />{/if}
{:else if blocks.length}<article class={{ card: full }}><Blocks {blocks} {source} /></article>
{:else}<p class="note">{$t('preview.no_words')}</p>{/if}
{#if preview.text === undefined}<small class="hint">{$t('preview.words_only')}</small>{/if}

<style>
  .card {
    padding: clamp(1rem, 5vw, 3rem);
    border-radius: 0.7rem;
  }
  .slide {
    align-content: space-between;
    min-height: min(45vw, 18rem);
    padding-bottom: 0.75rem;
  }
  .slide small {
    text-align: end;
  }
  .hint {
    margin-top: 0.4rem;
    text-align: center;
  }
</style>
