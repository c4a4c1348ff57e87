<!-- Headings, paragraphs, lists and tables. A file's words only ever become text nodes here. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { legible } from './legible.ts';
  import More from './More.svelte';
  import type { Block } from './shapes.ts';
  import Spans from './Spans.svelte';

  const STEP = 300;
  const BULLETS = ['•', '◦', '▪'];

  const { blocks, source }: { blocks: Block[]; source: Source } = $props();
  let count = $state(STEP);

  /** The first `count` blocks and rows. Items that follow each other are one list. */
  const drawn = $derived.by(() => {
    const groups: { first: Block; items: Block[] }[] = [];
    let left = count;
    for (const block of blocks) {
      if (left <= 0) return { groups, hasMore: true };
      const last = groups.at(-1);
      const first = block.rows && block.rows.length > left ? { ...block, rows: block.rows.slice(0, left) } : block;
      if (block.type === 'item' && last?.first.type === 'item') last.items.push(block);
      else groups.push({ first, items: [block] });
      left -= block.rows?.length ?? 1;
    }
    return { groups, hasMore: left < 0 };
  });
</script>

<div class="blocks">
  {#each drawn.groups as { first, items }, at (at)}
    {const { type, spans, level = 1, quoted, rows = [], has_header } = $derived(first)}
    {#if type === 'heading' || type === 'slide'}
      <svelte:element this={`h${Math.min(level + 2, 6)}`} class={['level' + level, { quoted }]} dir="auto">
        <Spans {spans} {source} />
      </svelte:element>
    {:else if type === 'item'}
      <ul class={{ quoted }}>
        {#each items as item, place (place)}
          {const depth = $derived(item.level ?? 1)}
          <li aria-level={depth} style:--depth={Math.min(depth - 1, 8)}>
            <span class="label" aria-hidden={!item.label}>{item.label ?? BULLETS[(depth - 1) % BULLETS.length]}</span>
            <p dir="auto"><Spans spans={item.spans} {source} /></p>
          </li>
        {/each}
      </ul>
    {:else if type === 'table'}
      <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
      <div class="wide" tabindex="0" role="group" aria-label={$t('preview.table')}>
        <table>
          <tbody>
            {#each rows as cells, row (row)}
              <tr>
                {#each cells as cell, column (column)}
                  <svelte:element this={has_header && row === 0 ? 'th' : 'td'} dir="auto">
                    <Spans spans={cell} {source} />
                  </svelte:element>
                {/each}
              </tr>
            {/each}
          </tbody>
        </table>
      </div>
    {:else if type === 'code'}<pre>{legible(spans[0]?.text ?? '')}</pre>
    {:else if type === 'rule'}<hr />
    {:else}<p class={{ quoted }} dir="auto"><Spans {spans} {source} /></p>{/if}
  {/each}
  {#if drawn.hasMore}<More onmore={() => (count += STEP)} />{/if}
</div>

<style>
  .blocks {
    display: grid;
    gap: 0.8rem;
    align-content: start;
    line-height: 1.6;
    overflow-wrap: anywhere;
  }
  p,
  td,
  th {
    white-space: pre-wrap;
  }
  :is(h3, h4, h5, h6) {
    margin: 0.6rem 0 0;
    font-size: 1rem;
    line-height: 1.25;
  }
  :is(h3, h4, h5, h6):first-child {
    margin-top: 0;
  }
  .blocks .level1 {
    font-size: 1.6rem;
    letter-spacing: -0.015em;
  }
  .blocks .level2 {
    font-size: 1.28rem;
  }
  .blocks .level3 {
    font-size: 1.1rem;
  }
  .quoted {
    padding-left: 0.9rem;
    border-left: 3px solid var(--line);
    color: var(--soft);
  }
  li {
    display: flex;
    gap: 0.5rem;
    margin-inline-start: calc(var(--depth) * 1.4rem);
    padding-block: 0.1rem;
  }
  .label {
    flex: none;
    min-width: 1.2rem;
    color: var(--soft);
    text-align: end;
  }
  hr {
    width: 100%;
    border: 0;
    border-top: 1px solid var(--line);
  }
  .wide {
    overflow-x: auto;
  }
  table {
    border-collapse: collapse;
    overflow-wrap: break-word;
  }
  td,
  th {
    padding: 0.35rem 0.75rem;
    border: 1px solid var(--line);
    text-align: start;
    vertical-align: top;
  }
  th {
    background: var(--sunken);
  }
</style>
