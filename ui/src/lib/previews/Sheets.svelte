<script lang="ts">
  import EyeOffIcon from '@lucide/svelte/icons/eye-off';
  import { t } from 'svelte-i18n';
  import { nameOf } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import Blocks from './Blocks.svelte';
  import { legible } from './legible.ts';
  import More from './More.svelte';
  import type { Shown } from './shapes.ts';

  const CELLS_A_STEP = 3000;
  /** An amount, with its sign or currency. */
  const FIGURE = /^[-+−(]?\p{Sc}?\s?-?\d[\d.,'\s]*[%\p{Sc}]?\)?$/u;

  const { path, source, preview, full }: Shown = $props();
  const sheets = $derived(preview.sheets ?? []);
  let sheet = $derived(sheets.find(({ hidden }) => !hidden) ?? sheets[0]);
  let steps = $derived(sheet ? 1 : 0);
  const count = $derived(Math.ceil((steps * CELLS_A_STEP) / Math.max(sheet?.columns.length ?? 0, 15)));
</script>

{#if sheets.length > 1}
  <div class="row tabs" role="group" aria-label={$t('preview.sheets')}>
    {#each sheets as each, at (at)}
      <button type="button" class="button" aria-pressed={each === sheet} onclick={() => (sheet = each)}>
        {#if each.hidden}<EyeOffIcon size={16} role="img" aria-label={$t('preview.hidden')} />{/if}
        <Text text={each.name} />
      </button>
    {/each}
  </div>
{/if}
{#key sheet}
  {#if sheet?.rows.length || sheet?.blocks.length}
    <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
    <div class={['frame', { full }]} tabindex="0" role="group" aria-label={sheet.name || nameOf(path)}>
      <table>
        <thead>
          <tr>
            <td></td>
            {#each sheet.columns as column (column)}<th scope="col">{column}</th>{/each}
          </tr>
        </thead>
        <tbody>
          {#each sheet.rows.slice(0, count) as { number, cells }, row (row)}
            <tr>
              <th scope="row">{number}</th>
              {#each cells as cell, column (column)}<td class={{ figure: FIGURE.test(cell) }}>
                  {legible(cell)}
                </td>{/each}
            </tr>
          {/each}
        </tbody>
      </table>
      {#if count < sheet.rows.length}<More onmore={() => steps++} />
      {:else if sheet.blocks.length}<div class="remarks"><Blocks blocks={sheet.blocks} {source} /></div>{/if}
    </div>
  {:else}<p class="note">{$t('preview.empty_sheet')}</p>{/if}
{/key}
{#if sheet?.truncated && !preview.truncated}
  <p class="note">{$t('preview.first_rows', { values: { rows: sheet.rows.length, columns: sheet.columns.length } })}</p>
{/if}

<style>
  .tabs {
    flex: none;
    gap: 0.4rem;
    margin: -0.3rem;
    padding: 0.3rem;
    overflow-x: auto;
  }
  .tabs .button {
    min-height: 2.2rem;
  }
  [aria-pressed='true'] {
    border-color: var(--accent);
    background: var(--accent-wash);
  }
  .frame {
    max-height: min(70vh, var(--preview-height, 70vh));
    overflow: auto;
    border: 1px solid var(--line);
    border-radius: 0.7rem;
    background: var(--card);
  }
  .full {
    flex: 1;
    min-height: 0;
    max-height: none;
    overscroll-behavior: none;
  }
  table {
    width: max-content;
    border-spacing: 0;
    font-size: 0.9rem;
  }
  td,
  th {
    max-width: 24rem;
    padding: 0.3rem 0.7rem;
    border-right: 1px solid var(--line);
    border-bottom: 1px solid var(--line);
    vertical-align: top;
    white-space: pre-wrap;
  }
  tbody td {
    min-width: 4.5rem;
    unicode-bidi: plaintext;
  }
  .figure {
    font-variant-numeric: tabular-nums;
    text-align: right;
  }
  th,
  thead td {
    position: sticky;
    background: var(--sunken);
    color: var(--soft);
    font-weight: 500;
  }
  thead tr > * {
    z-index: 1;
    top: 0;
  }
  tr > :first-child {
    left: 0;
  }
  thead tr > :first-child {
    z-index: 2;
  }
  .remarks {
    position: sticky;
    left: 0;
    padding: 0.75rem;
  }
</style>
