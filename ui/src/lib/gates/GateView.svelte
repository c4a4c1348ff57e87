<script lang="ts">
  import { goto } from '$app/navigation';
  import { untrack } from 'svelte';
  import { SvelteSet } from 'svelte/reactivity';
  import CheckIcon from '@lucide/svelte/icons/check';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import Forgotten from '#lib/agents/Forgotten.svelte';
  import TermsForm from '#lib/agents/TermsForm.svelte';
  import { defaultTerms, leaseOf, roleOf } from '#lib/agents/terms.ts';
  import { call, type Reply } from '#lib/api.ts';
  import Intent from '#lib/changes/Intent.svelte';
  import { tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Asks from '#lib/gates/Asks.svelte';
  import Conflicts from '#lib/gates/Conflicts.svelte';
  import ProposalDetails from '#lib/gates/ProposalDetails.svelte';
  import Reasons from '#lib/gates/Reasons.svelte';
  import Stakes from '#lib/gates/Stakes.svelte';
  import { isOvertaken, loadProposal, withReason } from '#lib/gates/proposal.ts';
  import { inbox, type Gate } from '#lib/inbox.svelte.ts';
  import { Kept } from '#lib/kept.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import { titleOf } from '#lib/gates/title.ts';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const { gate_id }: { gate_id: string } = $props();
  const MOST_REMEMBERED = 10;
  const unticked = new Kept<string[]>(`unticked ${untrack(() => gate_id)}`);
  const words = new Kept<string>(`reason ${untrack(() => gate_id)}`);
  const declined = new SvelteSet(unticked.value);
  let terms = $state(defaultTerms());
  let name = $state<string>();
  let forgotten = $state.raw<Reply<'operator/memory/forget'>>();
  let wasOvertaken = $state(false);
  let isLeaving = $state(false);

  const shown = new Resource(async () => {
    const gate = await call('operator/gates/show', { gate_id, limit: 1, except: [] });
    const proposal = gate.proposal_id ? await loadProposal(gate.proposal_id, []) : undefined;
    if (!unticked.value) for (const path of proposal?.choice?.except ?? []) declined.add(path);
    return { gate, proposal };
  });
  const pending = $derived(shown.value?.gate.status === 'pending');
  const except = $derived(shown.value?.proposal?.changes.flatMap(({ path }) => (declined.has(path) ? path : [])) ?? []);

  /** What Approve would merge, as the box works it out. */
  const partial = new Resource(async () => {
    const proposal = shown.value?.proposal;
    return proposal && pending && except.length ? loadProposal(proposal.proposal_id, except) : undefined;
  });
  const outcome = $derived(pending && except.length ? partial.value : shown.value?.proposal);

  $effect(() => {
    if (declined.size || untrack(() => unticked.value)) unticked.value = [...declined];
  });

  $effect(() => {
    const isListed = inbox.value?.gates.some((gate) => gate.gate_id === gate_id) ?? true;
    if (!isListed && pending && !isLeaving) void untrack(() => shown.reload());
  });

  /** The same agent's proposal that has taken this one's place. */
  const successor = $derived(
    inbox.value?.gates.findLast(
      ({ kind, lease_id }) => kind === shown.value?.gate.kind && lease_id === shown.value.gate.lease_id,
    ),
  );

  async function leave(message: string): Promise<void> {
    unticked.value = words.value = undefined;
    await inbox.reload();
    tell(message);
    await goto('#/');
  }

  async function answer(send: () => Promise<unknown>, message: string): Promise<void> {
    isLeaving = true;
    try {
      await send();
      if (!forgotten) await leave(message);
    } catch (error) {
      isLeaving = false;
      if (!isOvertaken(error)) throw error;
      await shown.reload();
      wasOvertaken = true;
    }
  }

  function approve({ kind, commit, role }: Gate, remember?: true): Promise<void> {
    const reason = except.length ? words.value?.trim() || undefined : undefined;
    const merge = kind === 'merge' && { commit, except, preview: outcome?.preview, remember, reason };
    // Left as it is, the box sees to it that the name is this computer's alone.
    const chosen = roleOf(name ?? role);
    const pairing = kind === 'pairing' && {
      ...leaseOf(terms),
      role: name === undefined || chosen === role ? undefined : chosen,
    };
    const request = { gate_id, ...merge, ...pairing };
    return answer(
      async () => ({ forgotten } = await call('operator/gates/approve', request)),
      $t(remember ? 'gate.remembered' : 'gate.approved'),
    );
  }

  function deny({ kind }: Gate): Promise<void> {
    const text = kind === 'merge' ? $t('gate.deny_help') : undefined;
    const question = {
      title: $t('gate.deny'),
      text,
      action: $t('gate.deny'),
      danger: true,
      label: $t('gate.deny_reason'),
    };
    return answer(
      () => withReason(gate_id, question, (reason) => call('operator/gates/deny', { gate_id, reason })),
      $t('gate.denied'),
    );
  }
</script>

{#if !shown.value}<Heading title={$t('nav.gates')} back="#/" />{/if}
<Load of={shown}>
  {#snippet children({ gate, proposal })}
    {const conflicts = $derived(pending ? (outcome?.conflicts?.length ?? 0) : 0)}
    <Heading title={$titleOf(gate)} text={$format.date(gate.created_at)} back="#/" />
    {#if !pending}
      <p class="note accent" role="status">
        {$t(`gate.status.${gate.status}`)}
        {#if gate.closing}{$t(`closing.${gate.closing}`)}{:else}<Text text={gate.reason ?? ''} />{/if}
        {#if gate.status === 'withdrawn' && successor}<a href="#/gates/{successor.gate_id}">{$t('gate.successor')}</a>
        {:else}<a href="#/">{$t('gate.back')}</a>{/if}
      </p>
    {:else if wasOvertaken}<p
        class="note warn"
        role="alert"
        {@attach (note) => note.scrollIntoView({ block: 'center' })}
      >
        {$t('gate.overtaken')}
      </p>{/if}
    {#if proposal}<Stakes {proposal} chosen={outcome} />{/if}
    <div class="columns">
      <section class="card">
        <h2>{$t('gate.why')}</h2>
        <Reasons {gate} />
      </section>
      {#if gate.intent}<section class="card">
          <h2>{$t('gate.intent')}</h2>
          <blockquote><Intent of={gate} /></blockquote>
        </section>{/if}
    </div>

    {#if outcome && conflicts}<Conflicts
        proposal={outcome}
        onresolved={() => ((wasOvertaken = false), shown.reload())}
      />{/if}
    {#if proposal}<ProposalDetails {proposal} declined={pending ? declined : undefined} chosen={outcome?.changes} />
    {:else if gate.kind === 'pairing' && pending}
      <section class="card">
        <p class="code">{gate.code}</p>
        <label>
          {$t('agents.name')}<input
            maxlength="64"
            autocomplete="off"
            bind:value={() => name ?? gate.role, (typed) => (name = typed)}
          />
          <small>{$t('gate.name_help')}</small>
        </label>
        <TermsForm bind:terms />
      </section>
    {:else if gate.kind !== 'pairing' && (pending || gate.kind !== 'forget')}<section class="card">
        <h2>{$t('gate.asks')}</h2>
        <Asks asks={gate.asks} />
      </section>{/if}

    {#if pending}
      {const [count, total] = $derived(
        [outcome, proposal].map((each) => each?.changes.filter(({ stays }) => !stays).length),
      )}
      {const isBlocked = $derived(
        (proposal && (!outcome || conflicts > 0 || (except.length > 0 && count === 0))) ||
          (gate.kind === 'pairing' && !(terms.folders.length && roleOf(name ?? gate.role))),
      )}
      {const losses = $derived(outcome?.losses.length ?? 0)}
      {#if except.length}
        {#if partial.error}<p class="note bad" role="alert"><Problem error={partial.error} /></p>{/if}
        <label class="card">
          {$t('gate.partial_reason')}<textarea rows="2" maxlength="4000" bind:value={words.value}></textarea>
        </label>
      {/if}
      {#if session.isOwner && losses > 0 && losses <= MOST_REMEMBERED}
        <div class="card">
          <p class="soft">{$t('gate.remember_help', { values: { count: losses, role: gate.role } })}</p>
          <div class="wrap">
            <Button disabled={isBlocked} onclick={() => approve(gate, true)}>{$t('gate.remember')}</Button>
          </div>
        </div>
      {/if}
      <div class="actions">
        <Button kind="danger" onclick={() => deny(gate)}><XIcon size={18} />{$t('gate.deny')}</Button>
        <Button kind="primary" disabled={isBlocked} onclick={() => approve(gate)}>
          <CheckIcon size={18} />{!except.length || conflicts
            ? $t('gate.approve')
            : outcome
              ? $t('gate.approve_some', { values: { count, total } })
              : $t('working')}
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
