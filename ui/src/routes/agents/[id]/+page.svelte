<script lang="ts">
  import { page } from '$app/state';
  import { t } from 'svelte-i18n';
  import Grants from '#lib/agents/Grants.svelte';
  import Notes from '#lib/agents/Notes.svelte';
  import Readings from '#lib/agents/Readings.svelte';
  import Reach from '#lib/agents/Reach.svelte';
  import State from '#lib/agents/State.svelte';
  import Work from '#lib/agents/Work.svelte';
  import { DURATIONS } from '#lib/agents/terms.ts';
  import { call, type Reply } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { DAY, format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const lease_id = $derived(page.params.id ?? '');
  const lease = new Resource(() => call('operator/leases/inspect', { lease_id }));
  let days = $state(90);

  async function renew({ role, state, expires_at }: Reply<'operator/leases/inspect'>): Promise<void> {
    const end = new Date(Date.now() + days * DAY).toISOString();
    const shorten = state === 'active' && Date.parse(expires_at) - Date.parse(end) > DAY / 2;
    if (shorten) {
      const values = { role, now: $format.date(expires_at), then: $format.date(end) };
      const action = $t('agent.shorten');
      await ask({ title: action, text: $t('agent.shorten_help', { values }), action, danger: true });
    }
    await call('operator/leases/renew', { lease_id, ttl: `${days}d`, shorten });
    tell($t('agent.renewed'));
    await lease.reload();
  }

  async function revoke(): Promise<void> {
    await ask({
      title: $t('agent.revoke_title', { values: { role: lease.value?.role } }),
      text: $t('agent.revoke_help'),
      action: $t('agent.revoke'),
      danger: true,
    });
    const { held_bytes } = await call('operator/leases/revoke', { lease_id });
    await lease.reload();
    if (held_bytes > 0 && session.isOwner) await free(held_bytes);
  }

  async function free(bytes: number): Promise<void> {
    const text = $t('agent.free_help', { values: { size: $format.bytes(bytes) } });
    await ask({ title: $t('agent.free'), text, action: $t('agent.free'), danger: true });
    const { freed_bytes } = await call('operator/leases/free', { lease_id });
    tell($t('agent.freed', { values: { size: $format.bytes(freed_bytes) } }));
    await lease.reload();
  }
</script>

<Heading title={lease.value?.role ?? $t('nav.agents')} back="#/agents">
  {#if lease.value && lease.value.state !== 'revoked'}<Button kind="danger" onclick={revoke}>
      {$t('agent.revoke')}
    </Button>{/if}
  {#if lease.value?.held_bytes && session.isOwner}{const bytes = $derived(lease.value.held_bytes)}<Button
      onclick={() => free(bytes)}
    >
      {$t('agent.free')}
    </Button>{/if}
</Heading>

<Load of={lease}>
  {#snippet children(found)}
    {#if found.tainted_by.length}<div class="note warn">
        <strong>{$t('agent.tainted')}</strong><Paths paths={found.tainted_by} />
      </div>{/if}
    <div class="columns">
      <section class="card">
        <div class="wrap">
          <h2 class="grow">{$t('agent.access')}</h2>
          <State {...found} />
        </div>
        <Grants grants={found.grants} />
        {#if found.exclude.length}<div><strong>{$t('terms.hidden')}</strong><Paths paths={found.exclude} /></div>{/if}
        {#if found.egress.length}<div><strong>{$t('agent.egress')}</strong><Paths paths={found.egress} /></div>{/if}
        {#if found.parent_id}<a href="#/agents/{found.parent_id}">{$t('agent.parent')}</a>
        {:else if found.state !== 'revoked'}
          <div class="row">
            <select aria-label={$t('terms.days')} bind:value={days}>
              {#each DURATIONS as count (count)}<option value={count}>
                  {$t('days', { values: { count } })}
                </option>{/each}
            </select>
            <Button onclick={() => renew(found)}>{$t('agent.renew')}</Button>
          </div>
        {/if}
      </section>
      <section class="card">
        <h2>{$t('agent.budgets')}</h2>
        {#each ['requests', 'read_bytes', 'write_bytes'] as const as name (name)}
          {const show = $derived(name === 'requests' ? $format.number : $format.bytes)}
          {const used = $derived(found.daily_budgets[name] - found.budgets[name])}
          <label>
            <span class="row">
              <span class="grow">{$t(`budget.${name}`)}</span><small>
                {show(used)} / {show(found.daily_budgets[name])}
              </small>
            </span>
            <progress value={used} max={found.daily_budgets[name] || 1}></progress>
          </label>
        {/each}
      </section>
    </div>
    <section class="card">
      <h2>{$t('gates.unmerged')}</h2>
      <Work branches={found.branches} onchange={() => lease.reload()} />
    </section>
    <section class="card">
      <h2>{$t('reads.title')}</h2>
      <Readings reads={found.reads} {lease_id} />
    </section>
    <div class="columns">
      <section class="card">
        <h2>{$t('agent.sees')}</h2>
        <Reach {lease_id} />
      </section>
      <section class="card">
        <h2>{$t('memory')}</h2>
        <Notes role={found.role} />
      </section>
    </div>
  {/snippet}
</Load>
