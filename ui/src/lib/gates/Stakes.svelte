<script lang="ts">
  import { t } from 'svelte-i18n';
  import Deletions from '#lib/gates/Deletions.svelte';
  import Loss from '#lib/gates/Loss.svelte';
  import Reveals from '#lib/gates/Reveals.svelte';
  import type { Proposal } from './proposal.ts';

  interface Props {
    proposal: Proposal;
    /** The part that is ticked. The rest keeps its place, marked, so that the boxes below do not move under the hand. */
    chosen?: Proposal;
  }

  const { proposal, chosen = proposal }: Props = $props();
  const isPast = $derived(proposal.status === 'merged');
  const taken = $derived(new Set(chosen.changes.map(({ path }) => path)));
  const isLeftOut = ({ path }: { path: string }): boolean => (isPast || chosen !== proposal) && !taken.has(path);
  /** Leaving out a file can make a loss of another, whose text it was to hold. */
  const losses = $derived([
    ...chosen.losses.filter(({ path }) => !proposal.losses.some((loss) => loss.path === path)),
    ...proposal.losses.map((loss) => chosen.losses.find(({ path }) => path === loss.path) ?? loss),
  ]);
  let most = $state(3);
</script>

{#if losses.length}
  <section class="card">
    <h2>{$t(isPast ? 'loss.title_past' : 'loss.title')}</h2>
    <ul class="rows">
      {#each losses.slice(0, most) as loss, at (loss.path)}
        <li><Loss {loss} {proposal} isOpen={at < 2} isLeftOut={isLeftOut(loss)} /></li>
      {/each}
    </ul>
    {#if losses.length > most}<button type="button" class="link" onclick={() => (most += 30)}>
        {$t('and_more', { values: { count: losses.length - most } })}
      </button>{/if}
  </section>
{/if}
<Reveals reveals={chosen.reveals.filter(({ path }) => !proposal.declined?.paths.includes(path))} {isPast} />
<Deletions source={proposal.sides.before} changes={proposal.changes} chosen={chosen.changes} {isPast} />
