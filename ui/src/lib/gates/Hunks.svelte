<script lang="ts">
  import { t } from 'svelte-i18n';
  import { piecesOf, type Piece } from '#lib/changes/rows.ts';
  import { visible } from '#lib/format.ts';
  import type { Hunk, Side } from './proposal.ts';

  const { hunks, picks, onpick }: { hunks: Hunk[]; picks: (Side | null)[]; onpick: (at: number, side: Side) => void } =
    $props();
  const id = $props.id();
  const LONGEST = 4000;
  let most = $state(20);

  function wordsOf(hunk: Hunk, side: 'main' | 'branch'): Piece[] {
    const [before, after] = [hunk.main, hunk.branch].map((whole) => {
      const text = whole.replaceAll('\r\n', '\n').replace(/\n$/, '');
      return { number: hunk.line, text: text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text };
    });
    return piecesOf({ before, after, changed: true }, side === 'main' ? 'before' : 'after');
  }
</script>

{#each hunks.slice(0, most) as hunk, at (at)}
  <fieldset class="stack tight">
    <legend>{$t('conflict.line', { values: { line: hunk.line } })}</legend>
    <div class="columns">
      {#each ['main', 'branch'] as const as side (side)}
        <label class="option">
          <input type="radio" name="{id}-{at}" checked={picks[at] === side} onchange={() => onpick(at, side)} />
          <span class="grow">
            <strong>{$t(side === 'main' ? 'conflict.yours' : 'conflict.theirs')}</strong>
            {#if hunk[side]}<bdi>
                {#each wordsOf(hunk, side) as { text, marked }, index (index)}{#if marked}<mark>
                      {visible(text, '\n\t')}
                    </mark>{:else}{visible(text, '\n\t')}{/if}{/each}
              </bdi>
            {:else}<small>{$t('conflict.removed')}</small>{/if}
          </span>
        </label>
      {/each}
    </div>
    {#if hunk.joins && hunk.main && hunk.branch}<label class="check">
        <input type="radio" name="{id}-{at}" checked={picks[at] === 'both'} onchange={() => onpick(at, 'both')} />{$t(
          'conflict.both_lines',
        )}
      </label>{/if}
  </fieldset>
{/each}
{#if hunks.length > most}<button type="button" class="link" onclick={() => (most += 100)}>
    {$t('and_more', { values: { count: hunks.length - most } })}
  </button>{/if}

<style>
  bdi {
    display: block;
    white-space: pre-wrap;
    font:
      0.82rem/1.65 ui-monospace,
      monospace;
    overflow-wrap: anywhere;
  }
  mark {
    border-radius: 0.2rem;
    background: color-mix(in srgb, var(--warn) 26%, transparent);
    color: inherit;
  }
</style>
