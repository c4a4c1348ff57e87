<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import type { Hunk, Side } from './proposal.ts';

  const { hunks, picks, onpick }: { hunks: Hunk[]; picks: (Side | null)[]; onpick: (at: number, side: Side) => void } =
    $props();
  const id = $props.id();
  const LONGEST = 4000;
  let most = $state(20);
</script>

{#each hunks.slice(0, most) as hunk, at (at)}
  <fieldset class="stack tight">
    <legend>{$t('conflict.line', { values: { line: hunk.line } })}</legend>
    <div class="columns">
      {#each ['main', 'branch'] as const as side (side)}
        {const text = $derived(hunk[side].replace(/\r?\n$/, ''))}
        <label class="option">
          <input type="radio" name="{id}-{at}" checked={picks[at] === side} onchange={() => onpick(at, side)} />
          <span class="grow">
            <strong>{$t(side === 'main' ? 'conflict.yours' : 'conflict.theirs')}</strong>
            {#if hunk[side]}<mark>
                <Text text={text.slice(0, LONGEST) + (text.length > LONGEST ? '…' : '')} lines />
              </mark>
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
  mark {
    display: block;
    padding: 0.2rem 0.4rem;
    border-radius: 0.3rem;
    background: var(--sunken);
    color: inherit;
    font:
      0.82rem/1.65 ui-monospace,
      monospace;
    overflow-wrap: anywhere;
  }
</style>
