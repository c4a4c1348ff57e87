<script lang="ts">
  import { t } from 'svelte-i18n';
  import { visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import { piecesOf, rowsOf, type Row } from './rows.ts';

  const { patch, names }: { patch: string; names?: [string, string] } = $props();
  const STEP = { rows: 200, characters: 4000 };
  const rows = $derived(rowsOf(patch));
  let steps = $state(1);
  let width = $state(0);
  let chosen = $state<boolean>();
  const twoSided = $derived(rows.some(({ before }) => before) && rows.some(({ after }) => after));
  const split = $derived(twoSided && (chosen ?? width >= 640));
  const shown = $derived(rows.slice(0, steps * STEP.rows));
  const longest = $derived(STEP.characters * 4 ** (steps - 1));
  const isCut = $derived(
    shown.length < rows.length ||
      shown.some(({ before, after }) => Math.max(before?.text.length ?? 0, after?.text.length ?? 0) > longest),
  );
</script>

{#snippet cell(row: Row, side: 'before' | 'after')}
  {const line = $derived(row[side])}
  <div class={['line', line && row.changed && (side === 'before' ? 'deleted' : 'added')]}>
    {#if line}
      <span class="number">{line.number}</span>
      <span class="sign">{row.changed ? (side === 'before' ? '−' : '+') : ''}</span>
      <bdi>
        {#each piecesOf(row, side) as { text, marked }, at (at)}{#if marked}<mark>
              {visible(text, '\t')}
            </mark>{:else}{visible(text.slice(0, longest), '\t')}{text.length > longest ? '…' : ''}{/if}{/each}
      </bdi>
    {/if}
  </div>
{/snippet}

<div class="diff" bind:clientWidth={width}>
  {#if twoSided}
    <div class="wrap tools">
      {#if names}<span class="tag deleted">− {names[0]}</span><span class="tag added">+ {names[1]}</span>{/if}
      <span class="grow"></span>
      <button type="button" class="link" onclick={() => (chosen = !split)}>
        {$t(split ? 'diff.unified' : 'diff.split')}
      </button>
    </div>
  {/if}
  <div class={{ split }}>
    {#each shown as row (row)}
      {#if !row.before && !row.after}<div class="gap">⋯</div>
      {:else}
        {#if split || (row.changed && row.before)}{@render cell(row, 'before')}{/if}
        {#if split || row.after}{@render cell(row, 'after')}{/if}
      {/if}
    {/each}
  </div>
</div>
{#if isCut}<Button onclick={() => steps++}>{$t('diff.more')}</Button>{/if}

<style>
  .diff {
    overflow: hidden;
    border: 1px solid var(--line);
    border-radius: 0.7rem;
  }
  .tools {
    padding: 0.15rem 0.7rem;
    border-bottom: 1px solid var(--line);
    font-size: 0.85rem;
  }
  .split {
    display: grid;
    grid-template-columns: 1fr 1fr;
  }
  .line {
    display: flex;
    font:
      0.82rem/1.65 ui-monospace,
      monospace;
  }
  .deleted.line,
  .added.line {
    background: var(--wash);
  }
  .number,
  .sign {
    flex: none;
    color: var(--soft);
    user-select: none;
  }
  .number {
    min-width: 2.2rem;
    padding-left: 0.3rem;
    text-align: end;
  }
  .sign {
    width: 1.3rem;
    text-align: center;
  }
  bdi {
    padding-right: 0.5rem;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
  mark {
    border-radius: 0.2rem;
    background: color-mix(in srgb, var(--tone) 26%, transparent);
    color: inherit;
  }
  .gap {
    grid-column: 1 / -1;
    background: var(--sunken);
    color: var(--soft);
    text-align: center;
  }
</style>
