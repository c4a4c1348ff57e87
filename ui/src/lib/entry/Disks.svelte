<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Request } from '#lib/api.ts';
  import Welcome from '#lib/entry/Welcome.svelte';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled, Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import { askPassword, confirmErasing, type Disk } from '#lib/system/confirm.ts';
  import DiskPicker from '#lib/system/DiskPicker.svelte';
  import Holdup from '#lib/system/Holdup.svelte';
  import Install from '#lib/system/Install.svelte';

  type Layout = Request<'operator/system/create_pool'>['layout'];

  const { ondone }: { ondone: () => unknown } = $props();
  const found = new Resource(async () => {
    const [{ pool }, { disks }] = await Promise.all([call('system/setup'), call('operator/system/disks')]);
    if (pool === 'online') await ondone();
    const pools = disks
      .flatMap((disk) => disk.pool ?? [])
      .filter(({ guid }, at, all) => all.findIndex((each) => each.guid === guid) === at);
    return { missing: pool === 'missing', locked: pool === 'locked', disks, pools };
  });
  /** A missing pool comes, or is held up, with nothing done on this page. */
  const holdup = new Polled(async () => {
    if (!found.value?.missing) return undefined;
    const reply = await call('operator/system/holdup');
    if (!reply.reason && (await call('system/setup')).pool !== 'missing') await found.reload();
    return reply;
  });
  let chosen = $state.raw<Disk[]>([]);
  let encrypt = $state(false);
  let passphrase = $state('');
  const layouts: Layout[] = $derived(
    chosen.length < 2
      ? ['single']
      : chosen.length === 2
        ? ['mirror']
        : chosen.length === 3
          ? ['raidz', 'mirror']
          : ['raidz2', 'raidz', 'mirror'],
  );
  let layout = $derived(layouts[0] ?? 'single');

  const room = (kind: Layout): number =>
    Math.min(...chosen.map(({ size }) => size)) *
    { single: 1, mirror: 1, raidz: chosen.length - 1, raidz2: chosen.length - 2 }[kind];

  async function create(): Promise<void> {
    const request = { layout, ...(await confirmErasing(chosen)), new_passphrase: encrypt ? passphrase : undefined };
    const { recovery_key: code } = await call('operator/system/create_pool', request);
    if (code) await session.showRecovery({ code, ofPool: true }, async () => await ondone());
    else await ondone();
  }

  async function use(guid: string): Promise<void> {
    await call('operator/system/import_pool', { guid, password: await askPassword() });
    await found.reload();
  }

  async function giveUp(): Promise<void> {
    const action = $t('disks.give_up');
    await call('operator/system/forget_pool', {
      password: await askPassword({ title: action, text: $t('disks.give_up_help'), action }),
    });
    await found.reload();
  }
</script>

{#if found.value?.locked}
  <Welcome title={$t('encryption.locked')} text={$t('encryption.locked_help')}>
    <Form action={$t('encryption.unlock')} onsubmit={() => call('operator/system/unlock', { passphrase }).then(ondone)}>
      <label>
        {$t('encryption.secret')}<input
          name="passphrase"
          type="password"
          required
          autocomplete="off"
          bind:value={passphrase}
        />
      </label>
    </Form>
  </Welcome>
{:else if holdup.value?.reason}
  <Holdup {...holdup.value} reason={holdup.value.reason} onchange={() => holdup.reload()} ongiveup={giveUp} />
{:else}
  <Welcome
    title={$t(found.value?.missing ? 'disks.missing' : 'disks.title')}
    text={$t(found.value?.missing ? 'disks.missing_help' : 'disks.help')}
  >
    <Load of={found}>
      {#snippet children({ missing, disks, pools })}
        {#if missing}
          <div class="wrap">
            <Button kind="primary" onclick={() => found.reload()}>{$t('disks.again')}</Button><Button
              kind="danger"
              onclick={giveUp}
            >
              {$t('disks.give_up')}
            </Button>
          </div>
        {:else}
          {#each pools as { name, guid } (guid)}
            <div class="note good stack tight">
              <p><Text text={$t('disks.pool', { values: { name } })} /></p>
              <Button kind="primary" onclick={() => use(guid)}>{$t('disks.use')}</Button>
            </div>
          {/each}
          <Form action={$t('disks.create')} disabled={chosen.length === 0} onsubmit={create}>
            <DiskPicker {disks} bind:chosen />
            {#if chosen.length}
              <fieldset class="stack tight">
                <legend>{$t('layout')}</legend>
                {#each layouts as kind (kind)}
                  <label class="option">
                    <input type="radio" name="layout" value={kind} bind:group={layout} /><span>
                      <strong>{$t(`layout.${kind}`)} · {$format.bytes(room(kind))}</strong><small>
                        {$t(`layout.${kind}.help`)}
                      </small>
                    </span>
                  </label>
                {/each}
              </fieldset>
              <label class="check">
                <input type="checkbox" bind:checked={encrypt} /><span>
                  {$t('encryption')}<small>{$t('encryption.help')}</small>
                </span>
              </label>
              {#if encrypt}<NewPassword
                  label={$t('encryption.passphrase')}
                  name="new_passphrase"
                  long
                  bind:value={passphrase}
                />{/if}
            {/if}
            {#snippet others()}<Button onclick={() => ((chosen = []), found.reload())}>
                {$t('disks.again')}
              </Button>{/snippet}
          </Form>
          {#if !session.box?.card_only}<div class="wrap"><Install /></div>{/if}
        {/if}
      {/snippet}
    </Load>
  </Welcome>
{/if}
