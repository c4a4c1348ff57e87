<script lang="ts">
  import BotIcon from '@lucide/svelte/icons/bot';
  import PlusIcon from '@lucide/svelte/icons/plus';
  import { t } from 'svelte-i18n';
  import Grants from '#lib/agents/Grants.svelte';
  import State from '#lib/agents/State.svelte';
  import { call, pages } from '#lib/api.ts';
  import Empty from '#lib/parts/Empty.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Switch from '#lib/parts/Switch.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  let ended = $state(false);
  const leases = new Resource(async () =>
    (await pages('operator/leases/list', { top: true, ended })).flatMap((page) => page.leases).reverse(),
  );

  async function pause(paused: boolean): Promise<void> {
    await call(paused ? 'operator/leases/pause' : 'operator/leases/resume').finally(() => session.refresh());
  }
</script>

<Heading title={$t('nav.agents')} text={$t('agents.help')}>
  <a class="button primary" href="#/agents/new"><PlusIcon size={18} />{$t('agents.add')}</a>
</Heading>

{#if session.isOwner}
  <div class="card">
    <Switch checked={session.box?.agents_paused ?? false} onchange={pause}>
      <strong>{$t('agents.pause')}</strong><small>{$t('agents.pause_help')}</small>
    </Switch>
  </div>
{/if}

<Load of={leases}>
  {#snippet children(all)}
    {#if all.length}
      <div class="columns">
        {#each all as lease (lease.lease_id)}
          <a class="card" href="#/agents/{lease.lease_id}">
            <div class="row">
              <span class="badge accent"><BotIcon /></span>
              <div class="grow">
                <h2>{lease.role}</h2>
                <State {...lease} />
              </div>
            </div>
            <Grants grants={lease.grants.slice(0, 4)} />
            {#if lease.grants.length > 4}<small>
                {$t('and_more', { values: { count: lease.grants.length - 4 } })}
              </small>{/if}
          </a>
        {/each}
      </div>
    {:else}<div class="card"><Empty icon={BotIcon} title={$t('agents.none')} text={$t('agents.none_help')} /></div>{/if}
  {/snippet}
</Load>
<label class="check"><input type="checkbox" bind:checked={ended} />{$t('agents.ended')}</label>
