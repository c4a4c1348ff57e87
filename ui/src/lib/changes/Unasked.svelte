<script lang="ts">
  import UndoIcon from '@lucide/svelte/icons/undo';
  import { locale, t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import Intent from '#lib/changes/Intent.svelte';
  import Undo from '#lib/changes/Undo.svelte';
  import { format, lastMidnight } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled } from '#lib/resource.svelte.ts';

  type Run = Reply<'operator/commits/unasked'>['runs'][number];

  let limit = $state(5);
  let undoing = $state<string>();
  const today = new Polled(() => call('operator/commits/unasked', { since: lastMidnight(), limit }), 5000);

  /** Such as "edited 1 file and added 2 items in", which the folder follows, or "added", which the one path follows. */
  function deedsOf({ totals, within }: Run): string {
    const kinds = (['deleted', 'modified', 'renamed', 'added'] as const).filter((kind) => totals[kind] > 0);
    const [first = 'modified'] = kinds;
    if (kinds.length === 1 && totals[first] === 1 && within !== '/') return $t(`today.one.${first}`);
    const deeds = new Intl.ListFormat($locale ?? 'en').format(
      kinds.map((kind) => $t(`today.${kind}`, { values: { count: totals[kind] } })),
    );
    return within === '/' ? deeds : $t('today.within', { values: { deeds } });
  }
</script>

<section class="card">
  <h2>{$t('today')}</h2>
  <Load of={today}>
    {#snippet children({ runs, truncated })}
      <ul class="rows">
        {#each runs as run (run.commit)}
          <li class="row">
            <div class="grow">
              <p>
                <strong><Text text={run.role} /></strong>
                {#if `${run.within}/`.startsWith(`/agents/${run.role}/memory/`)}{$t(
                    'today.notes',
                  )}.{:else if run.within === '/'}{deedsOf(run)}.{:else}{deedsOf(run)} <Text text={run.within} />.{/if}
              </p>
              <small class="clamp">
                {$format.when(run.time)}{#if run.intent}&nbsp;· <Intent of={run} lines={false} />{/if}
              </small>
            </div>
            {#if run.undone}<span class="tag">{$t('undo.undone')}</span>
            {:else}<Button onclick={() => (undoing = run.commit)}><UndoIcon size={18} />{$t('undo')}</Button>{/if}
          </li>
        {:else}<li class="soft">{$t('today.none')}</li>{/each}
      </ul>
      {#if truncated && limit < 100}<button type="button" class="link" onclick={() => (limit = 100)}>
          {$t('more')}
        </button>
      {:else if truncated}<a href="#/activity">{$t('nav.activity')}</a>{/if}
    {/snippet}
  </Load>
</section>

{#if undoing}<Undo
    commit={undoing}
    whole_run
    onclose={() => (undoing = undefined)}
    onundone={() => today.reload()}
  />{/if}
