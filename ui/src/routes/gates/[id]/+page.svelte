<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import { SvelteSet } from 'svelte/reactivity';
  import CheckIcon from '@lucide/svelte/icons/check';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import Forgotten from '#lib/agents/Forgotten.svelte';
  import TermsForm from '#lib/agents/TermsForm.svelte';
  import { defaultTerms, leaseOf } from '#lib/agents/terms.ts';
  import { ApiError, call, type Reply } from '#lib/api.ts';
  import type { Change } from '#lib/changes/tree.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Asks from '#lib/gates/Asks.svelte';
  import Conflicts from '#lib/gates/Conflicts.svelte';
  import ProposalDetails from '#lib/gates/ProposalDetails.svelte';
  import Reasons from '#lib/gates/Reasons.svelte';
  import { loadProposal } from '#lib/gates/proposal.ts';
  import { inbox, type Gate } from '#lib/inbox.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const gate_id = $derived(page.params.id ?? '');
  const declined = new SvelteSet<Change>();
  let terms = $state(defaultTerms());
  let forgotten = $state.raw<Reply<'operator/memory/forget'>>();
  const shown = new Resource(async () => {
    const gate = await call('operator/gates/show', { gate_id, limit: 1 });
    const proposal = gate.proposal_id ? await loadProposal(gate.proposal_id) : undefined;
    declined.clear();
    return { gate, proposal };
  });

  async function leave(message: string): Promise<void> {
    await inbox.reload();
    tell(message);
    await goto('#/');
  }

  async function approve({ kind, commit }: Gate): Promise<void> {
    const except = declined.size ? [...declined].map(({ path }) => path) : undefined;
    try {
      ({ forgotten } = await call('operator/gates/approve', {
        gate_id,
        commit,
        except,
        ...(kind === 'pairing' && leaseOf(terms)),
      }));
    } catch (error) {
      if (error instanceof ApiError && error.body.code === 'merge_conflict') return shown.reload();
      throw error;
    }
    if (!forgotten) await leave($t('gate.approved'));
  }

  async function deny({ kind }: Gate): Promise<void> {
    const input = { label: $t('gate.deny_reason'), type: 'long', optional: true } as const;
    const reason = await ask({
      title: $t('gate.deny'),
      text: kind === 'merge' ? $t('gate.deny_help') : undefined,
      action: $t('gate.deny'),
      danger: true,
      input,
    });
    await call('operator/gates/deny', { gate_id, reason: reason.trim() || undefined });
    await leave($t('gate.denied'));
  }
</script>

{#if !shown.value}<Heading title={$t('nav.gates')} back="#/" />{/if}
<Load of={shown}>
  {#snippet children({ gate, proposal })}
    {const pending = $derived(gate.status === 'pending')}
    <Heading
      title={$t(`gate.title.${gate.kind}`, { values: { role: gate.role } })}
      text={$format.date(gate.created_at)}
      back="#/"
    />
    {#if !pending}<p class="note accent">{$t(`gate.status.${gate.status}`)} <Text text={gate.reason ?? ''} /></p>{/if}
    <div class="columns">
      <section class="card">
        <h2>{$t('gate.why')}</h2>
        <Reasons {gate} />
      </section>
      {#if gate.intent}<section class="card">
          <h2>{$t('gate.intent')}</h2>
          <blockquote><Text text={gate.intent} lines /></blockquote>
        </section>{/if}
    </div>

    {#if proposal?.status === 'conflicted'}<Conflicts {proposal} onresolved={() => shown.reload()} />
    {:else if proposal && pending}<ProposalDetails {proposal} {declined} />
    {:else if gate.kind === 'pairing' && pending}
      <section class="card">
        <p class="code">{gate.code}</p>
        <TermsForm bind:terms />
      </section>
    {:else if pending}<section class="card">
        <h2>{$t('gate.asks')}</h2>
        <Asks asks={gate.asks} />
      </section>{/if}

    {#if pending}
      {const count = $derived((proposal?.changes.length ?? 1) - declined.size)}
      <div class="actions">
        <Button kind="danger" onclick={() => deny(gate)}><XIcon size={18} />{$t('gate.deny')}</Button>
        <Button
          kind="primary"
          disabled={count === 0 ||
            proposal?.status === 'conflicted' ||
            (gate.kind === 'pairing' && !terms.folders.length)}
          onclick={() => approve(gate)}
        >
          <CheckIcon size={18} />{declined.size
            ? $t('gate.approve_some', { values: { count, total: proposal?.changes.length } })
            : $t('gate.approve')}
        </Button>
      </div>
    {/if}
  {/snippet}
</Load>

{#if forgotten}<Forgotten {forgotten} onclose={() => leave($t('gate.approved'))} />{/if}

<style>
  .code {
    font:
      700 2.2rem ui-monospace,
      monospace;
    letter-spacing: 0.1em;
    text-align: center;
  }
</style>
