<script lang="ts">
  import { t } from 'svelte-i18n';
  import Conflict from '#lib/gates/Conflict.svelte';
  import type { Proposal } from './proposal.ts';

  const { proposal, onresolved }: { proposal: Proposal; onresolved: () => unknown } = $props();
  const SHOWN = 10;
  const conflicts = $derived(proposal.conflicts ?? []);
</script>

<p class="note warn">{$t('conflict.help', { values: { count: conflicts.length } })}</p>
{#each conflicts.slice(0, SHOWN) as { path } (`${proposal.proposal_id} ${path}`)}<Conflict
    {proposal}
    at={path}
    {onresolved}
  />{/each}
{#if conflicts.length > SHOWN}<p class="soft">{$t('and_more', { values: { count: conflicts.length - SHOWN } })}</p>{/if}
