<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import { t } from 'svelte-i18n';
  import Changes from '#lib/changes/Changes.svelte';
  import Reads from '#lib/changes/Reads.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import Text from '#lib/parts/Text.svelte';
  import type { Change } from '../changes/tree.ts';
  import type { Proposal } from './proposal.ts';

  interface Props {
    proposal: Proposal;
    /** The paths that are unticked. */
    declined?: SvelteSet<string>;
    /** What would be merged without those. */
    chosen?: Change[];
  }

  const { proposal, declined, chosen = proposal.changes }: Props = $props();
  const { changes, checks, labels, provenance, sides } = $derived(proposal);
  const isPast = $derived(proposal.status === 'merged');
  const title = $derived(isPast ? 'gate.changes_past' : proposal.conflicts?.length ? 'gate.proposed' : 'gate.changes');
  const shownAbove = $derived(new Set(proposal.losses.map(({ path }) => path)));
  const taken = $derived(new Set(chosen.map(({ path }) => path)));
  const dragged = $derived(changes.filter(({ path, stays }) => !stays && !taken.has(path) && !declined?.has(path)));
</script>

<section class="card">
  <div class="wrap">
    <h2 class="grow">{$t(title)}</h2>
    <Totals changes={chosen} />
  </div>
  {#if proposal.declined}<div class="note warn">
      <strong>{$t('gate.left_out')}</strong><Paths paths={proposal.declined.paths} total={proposal.declined.count} />
    </div>{/if}
  {#if labels.length}<div class="wrap"><span class="soft">{$t('labels')}</span><Labels {labels} /></div>{/if}
  <Changes {changes} {sides} {declined} folded={shownAbove} />
  {#if dragged.length}<div class="note warn" role="status">
      <strong>{$t('gate.dragged', { values: { count: dragged.length } })}</strong><Paths
        paths={dragged.map(({ path }) => path)}
      />
    </div>{/if}
</section>

<div class="columns">
  <section class="card">
    <h2>{$t('reads.title')}</h2>
    <Reads reads={provenance.reads} tainted={provenance.tainted_by} />
  </section>
  <section class="card">
    <h2>{$t('checks')}</h2>
    {#each checks as { name, passed, findings } (name)}
      <div class="stack tight">
        <div class="row">
          <span class="grow">{$t(`check.${name}`)}</span><span class="tag {passed ? 'good' : 'bad'}">
            {$t(passed ? 'check.passed' : 'check.failed')}
          </span>
        </div>
        {#each findings as { path, line, code, values }, at (at)}<p class="note">
            <Text text={path.startsWith('/') ? path : $t('check.elsewhere')} />{line ? `:${line}` : ''}<small>
              <Text text={$t(`finding.${code ?? 'earlier'}`, { values })} />
            </small>
          </p>{/each}
      </div>
    {:else}<p class="soft">{$t('check.none')}</p>{/each}
  </section>
</div>
