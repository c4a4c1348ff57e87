<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import { untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Intent from '#lib/changes/Intent.svelte';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Conflicts from '#lib/gates/Conflicts.svelte';
  import ProposalDetails from '#lib/gates/ProposalDetails.svelte';
  import Stakes from '#lib/gates/Stakes.svelte';
  import { isOvertaken, loadProposal, withReason } from '#lib/gates/proposal.ts';
  import { inbox } from '#lib/inbox.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import { conflictTitle } from '#lib/names.ts';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const proposal_id = $derived(page.params.id ?? '');
  const shown = new Resource(() => loadProposal(proposal_id));

  /** What waits of the same agent, once this is over. */
  const successor = $derived.by(() => {
    const { role, lease_id } = shown.value?.provenance ?? {};
    const gate = inbox.value?.gates.findLast((each) => each.lease_id === lease_id);
    const conflict = inbox.value?.conflicts.find((each) => each.role === role && each.branch === shown.value?.branch);
    return conflict ? `#/proposals/${conflict.proposal_id}` : gate && `#/gates/${gate.gate_id}`;
  });

  const isOpen = $derived(shown.value?.status === 'conflicted');

  $effect(() => {
    const isListed = inbox.value?.conflicts.some((each) => each.proposal_id === proposal_id) ?? true;
    if (!isListed && isOpen) void untrack(() => shown.reload());
  });

  async function next(): Promise<void> {
    const here = location.hash;
    await shown.reload();
    const { status, gate_id } = shown.value ?? {};
    await inbox.reload();
    // The person may have gone elsewhere meanwhile.
    if (location.hash !== here) return;
    if (status === 'merged') tell($t('conflict.merged'));
    if (status === 'merged' || status === 'pending') await goto(status === 'pending' ? `#/gates/${gate_id}` : '#/');
  }

  async function retry(): Promise<void> {
    try {
      await call('operator/proposals/retry', { proposal_id });
    } catch (error) {
      if (!isOvertaken(error)) throw error;
    }
    await next();
  }

  async function withdraw(): Promise<void> {
    const question = {
      title: $t('conflict.withdraw'),
      action: $t('conflict.withdraw'),
      danger: true,
      label: $t('gate.deny_reason'),
    };
    try {
      await withReason(proposal_id, question, (reason) => call('proposals/withdraw', { proposal_id, reason }));
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      return shown.reload();
    }
    await inbox.reload();
    await goto('#/');
  }
</script>

<Heading title={shown.value ? $conflictTitle(shown.value.provenance) : $t('nav.gates')} back="#/" />
<Load of={shown}>
  {#snippet children(proposal)}
    {#if proposal.intent}<section class="card">
        <h2>{$t('gate.intent')}</h2>
        <blockquote><Intent of={proposal} /></blockquote>
      </section>{/if}
    {#if proposal.status === 'conflicted'}
      {#if proposal.conflicts?.length}<Conflicts {proposal} onresolved={next} />
      {:else}
        <div class="note accent wrap" role="status">
          <p class="grow">{$t('conflict.cleared')}</p>
          <Button kind="primary" onclick={retry}>{$t('continue')}</Button>
        </div>
      {/if}
      <Stakes {proposal} />
      <ProposalDetails {proposal} />
      <div class="wrap"><Button kind="danger" onclick={withdraw}>{$t('conflict.withdraw')}</Button></div>
    {:else}
      <p class="note accent" role="status">
        {$t(`conflict.over.${proposal.status}`)}
        {#if successor}<a href={successor}>{$t('gate.successor')}</a>{:else}<a href="#/">{$t('gate.back')}</a>{/if}
      </p>
      <Stakes {proposal} />
      <ProposalDetails {proposal} />
    {/if}
  {/snippet}
</Load>
