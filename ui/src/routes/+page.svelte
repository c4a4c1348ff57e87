<script lang="ts">
  import BotIcon from '@lucide/svelte/icons/bot';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import EraserIcon from '@lucide/svelte/icons/eraser';
  import GitCompareIcon from '@lucide/svelte/icons/git-compare';
  import GlobeIcon from '@lucide/svelte/icons/globe';
  import KeyRoundIcon from '@lucide/svelte/icons/key-round';
  import PlugIcon from '@lucide/svelte/icons/plug';
  import ShieldCheckIcon from '@lucide/svelte/icons/shield-check';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Intent from '#lib/changes/Intent.svelte';
  import Unasked from '#lib/changes/Unasked.svelte';
  import { format } from '#lib/format.ts';
  import Reasons from '#lib/gates/Reasons.svelte';
  import { inbox } from '#lib/inbox.svelte.ts';
  import { titleOf } from '#lib/gates/title.ts';
  import { conflictTitle } from '#lib/names.ts';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const branches = new Resource(async () =>
    (await call('branches/list')).branches.filter(
      ({ unmerged, waiting, role }) => unmerged > 0 && !waiting && role !== 'operator',
    ),
  );
  const first = new Resource(() => call('operator/session/first_steps'));
  let listed = inbox.value;
  $effect(() => {
    if (listed !== inbox.value) void Promise.all([branches.reload(), first.reload()]);
    listed = inbox.value;
  });
  const ICONS = { pairing: PlugIcon, authority: KeyRoundIcon, egress: GlobeIcon, forget: EraserIcon };
</script>

<Heading title={$t('nav.gates')} text={$t('gates.help')} />

<Load of={inbox}>
  {#snippet children({ gates, conflicts })}
    {#each gates as gate (gate.gate_id)}
      {const Icon = $derived(ICONS[gate.kind as keyof typeof ICONS] ?? BotIcon)}
      <a class="card" href="#/gates/{gate.gate_id}">
        <div class="row">
          <span class="badge accent"><Icon /></span>
          <div class="grow">
            <h2>{$titleOf(gate)}</h2>
            <small>{$format.when(gate.created_at)}</small>
          </div>
          <ChevronRightIcon class="soft" />
        </div>
        {#if gate.intent}<blockquote class="clamp"><Intent of={gate} /></blockquote>{/if}
        <Reasons {gate} />
      </a>
    {/each}
    {#each conflicts as { proposal_id, role, principal, intent, intent_phrases, created_at, conflicts: clashes } (proposal_id)}
      <a class="card" href="#/proposals/{proposal_id}">
        <div class="row">
          <span class="badge warn"><GitCompareIcon /></span>
          <div class="grow">
            <h2>{$conflictTitle({ role, principal })}</h2>
            <small>{$format.when(created_at)}</small>
          </div>
          <ChevronRightIcon class="soft" />
        </div>
        {#if intent}<blockquote class="clamp"><Intent of={{ intent, intent_phrases }} /></blockquote>{/if}
        <p>{$t('conflict.help', { values: { count: clashes?.length ?? 0 } })}</p>
      </a>
    {/each}
    {#if inbox.count === 0}<div class="card">
        <div class="row">
          <span class="badge good"><ShieldCheckIcon /></span>
          <p class="grow"><strong>{$t('gates.none')}</strong><small>{$t('gates.none_help')}</small></p>
        </div>
      </div>{/if}
  {/snippet}
</Load>

{#if first.value?.steps}
  {const steps = $derived(first.value.steps)}
  {#await import('#lib/entry/FirstSteps.svelte') then { default: FirstSteps }}
    <FirstSteps {steps} onchange={() => first.reload()} />
  {/await}
{/if}

<Unasked />

{#if branches.value?.length}
  <section class="card">
    <div>
      <h2>{$t('gates.unmerged')}</h2>
      <p class="soft">{$t('gates.unmerged_help')}</p>
    </div>
    <ul class="rows">
      {#each branches.value as { branch, role, lease_id, unmerged, expires_at } (branch)}
        <li>
          <a class="row plain" href="#/agents/{lease_id}">
            <span class="grow">
              <strong>{role}</strong><small>
                {$t('branch.summary', { values: { count: unmerged, when: $format.when(expires_at) } })}
              </small>
            </span>
            <ChevronRightIcon class="soft" />
          </a>
        </li>
      {/each}
    </ul>
  </section>
{/if}
