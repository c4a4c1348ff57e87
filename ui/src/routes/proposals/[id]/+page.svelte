<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Conflicts from '#lib/gates/Conflicts.svelte';
  import ProposalDetails from '#lib/gates/ProposalDetails.svelte';
  import { loadProposal } from '#lib/gates/proposal.ts';
  import { inbox } from '#lib/inbox.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const proposal_id = $derived(page.params.id ?? '');
  const shown = new Resource(() => loadProposal(proposal_id));

  async function next(): Promise<void> {
    await Promise.all([shown.reload(), inbox.reload()]);
    const { status, gate_id } = shown.value ?? {};
    if (status === 'merged') tell($t('conflict.merged'));
    if (status && status !== 'conflicted') await goto(status === 'pending' ? `#/gates/${gate_id}` : '#/');
  }

  async function withdraw(): Promise<void> {
    await call('proposals/withdraw', { proposal_id });
    await next();
  }
</script>

<Heading
  title={shown.value ? $t('conflict.title', { values: { role: shown.value.provenance.role } }) : $t('nav.gates')}
  back="#/"
/>
<Load of={shown}>
  {#snippet children(proposal)}
    {#if proposal.intent}<section class="card">
        <h2>{$t('gate.intent')}</h2>
        <blockquote><Text text={proposal.intent} lines /></blockquote>
      </section>{/if}
    {#if proposal.status === 'conflicted'}
      <Conflicts {proposal} onresolved={next} />
      <ProposalDetails {proposal} />
      <div class="wrap"><Button kind="danger" onclick={withdraw}>{$t('conflict.withdraw')}</Button></div>
    {:else}<p class="note accent">{$t('conflict.over')}</p>{/if}
  {/snippet}
</Load>
