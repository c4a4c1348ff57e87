<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, pages, type Reply, type Request } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { nameOfPerson } from '#lib/names.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Switch from '#lib/parts/Switch.svelte';
  import { Polled } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import Opened from '#lib/shares/Opened.svelte';
  import State from '#lib/shares/State.svelte';
  import TimeMachine from '#lib/shares/TimeMachine.svelte';

  let opened = $state.raw<Reply<'operator/shares/open'>>();
  const found = new Polled(async () => {
    const others = session.isOwner ? (await call('operator/people/list')).people.map(({ name }) => name) : [];
    const agents = (await pages('operator/leases/list')).flatMap(({ leases }) => leases);
    const listed = await call('operator/shares/list');
    return {
      ...listed,
      people: [session.box?.person?.name ?? '', ...others],
      agents: agents.filter(
        ({ lease_id, parent_id }) => !parent_id || listed.shares.some((share) => share.lease_id === lease_id),
      ),
    };
  });

  async function open(request: Request<'operator/shares/open'>): Promise<void> {
    opened = await call('operator/shares/open', request);
    await found.reload();
  }

  async function renew(name: string, request: Request<'operator/shares/open'>): Promise<void> {
    const title = $t('shares.renew_title', { values: { name } });
    await ask({ title, text: $t('shares.renew_help'), action: $t('password.new'), danger: true });
    await open(request);
  }

  async function exportTo(lease_id: string, current: string[] = []): Promise<void> {
    const input = { label: $t('shares.addresses'), name: 'clients', value: current.join(', ') };
    const work = (addresses: string): Promise<void> =>
      open({ lease_id, clients: addresses.split(/[\s,;]+/).filter(Boolean) });
    await ask({ title: 'NFS', text: $t('shares.nfs_warning'), action: $t('shares.on'), input, work });
  }

  async function close(share_id: number, name: string): Promise<void> {
    await ask({
      title: $t('shares.off_title', { values: { name } }),
      text: $t('shares.off_help'),
      action: $t('shares.off'),
      danger: true,
    });
    await call('operator/shares/close', { share_id });
    await found.reload();
  }
</script>

{#snippet controls(label: string, share_id: number | undefined, again: string, start: () => Promise<void>)}
  <div class="wrap" role="group" aria-label={label}>
    <span class="grow">
      <strong>{label}</strong>
      <span class={['tag', share_id && 'good']}>{$t(share_id ? 'shares.is_on' : 'shares.is_off')}</span>
    </span>
    <Button onclick={start}>{share_id ? again : $t('shares.on')}</Button>
    {#if share_id}<Button kind="danger" onclick={() => close(share_id, label)}>{$t('shares.off')}</Button>{/if}
  </div>
{/snippet}

<Heading title={$t('nav.shares')} text={$t('shares.help')} />

<Load of={found}>
  {#snippet children({ shares, served, agents_may_ask, people, agents })}
    {#if !served.includes('smb')}<p class="note">{$t('shares.needs_appliance')}</p>
    {:else}
      <section class="card">
        <div>
          <h2>{$t('shares.people')}</h2>
          <p class="soft">{$t('shares.people_help')}</p>
        </div>
        <p class="note warn">{$t('shares.warning')}</p>
        <ul class="rows">
          {#each people as person (person)}
            {const share = $derived(shares.find((each) => each.person === person))}
            <li class="stack tight">
              {@render controls($nameOfPerson(person), share?.share_id, $t('password.new'), () =>
                share ? renew($nameOfPerson(person), { person }) : open({ person }),
              )}
              {#if share}
                <State {share} onchange={() => found.reload()} />
                <TimeMachine {person} backups={share.time_machine} onchange={() => found.reload()} />
                {#if session.isOwner}
                  <Switch
                    checked={share.encrypted ?? false}
                    onchange={(checked) =>
                      call('operator/shares/encryption', { person, turn: checked ? 'on' : 'off' }).then(() =>
                        found.reload(),
                      )}
                  >
                    {$t('shares.encrypt')}
                  </Switch>
                {/if}
              {/if}
            </li>
          {/each}
        </ul>
      </section>
      <section class="card">
        <div>
          <h2>{$t('shares.agents')}</h2>
          <p class="soft">{$t('shares.agents_help')}</p>
        </div>
        {#if session.isOwner}
          <Switch
            checked={agents_may_ask ?? false}
            onchange={(checked) =>
              call('operator/shares/agents', { smb: checked ? 'on' : 'off' }).then(() => found.reload())}
          >
            {$t('shares.may_ask')}
          </Switch>
        {/if}
        <ul class="rows">
          {#each agents as { lease_id, role } (lease_id)}
            {const [smb, nfs] = $derived(
              ['smb', 'nfs'].map((protocol) =>
                shares.find((each) => each.lease_id === lease_id && each.protocol === protocol),
              ),
            )}
            <li class="stack tight">
              <h3>{role}</h3>
              {@render controls('SMB', smb?.share_id, $t('password.new'), () =>
                smb ? renew(role, { lease_id }) : open({ lease_id }),
              )}
              {#if session.isOwner && served.includes('nfs')}{@render controls('NFS', nfs?.share_id, $t('edit'), () =>
                  exportTo(lease_id, nfs?.clients),
                )}{/if}
            </li>
          {:else}<li class="soft">{$t('agents.none')}</li>{/each}
        </ul>
      </section>
    {/if}
  {/snippet}
</Load>

<section class="card">
  <div>
    <h2>{$t('shares.mount')}</h2>
    <p class="soft">{$t('shares.mount_help')}</p>
  </div>
  <Copy text="nas connect --url {location.origin} --profile work" />
  <Copy text="nas mount ./work --profile work" />
</section>

{#if opened}<Opened share={opened} onclose={() => (opened = undefined)} />{/if}
