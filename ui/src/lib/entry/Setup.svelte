<script lang="ts">
  import { t } from 'svelte-i18n';
  import { enter } from '#lib/account/enter.ts';
  import AddAgent from '#lib/agents/AddAgent.svelte';
  import { call } from '#lib/api.ts';
  import Disks from '#lib/entry/Disks.svelte';
  import Welcome from '#lib/entry/Welcome.svelte';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const { onskip }: { onskip: () => void } = $props();
  const onZfs = session.box?.engine === 'zfs';
  const status = new Resource(async () => (onZfs ? call('system/setup') : null));
  let name = $state(session.box?.name ?? '');
  let code = $state('');
  let password = $state('');

  async function claim(): Promise<void> {
    session.settingUp = true;
    if (onZfs) return enter(await call('system/claim', { name, password, code: code.trim() || undefined }), password);
    const { recovery_code } = await call('operator/system/first_password', { new_password: password });
    await session.showRecovery({ code: recovery_code }, () => session.refresh());
  }

  /** A pool that comes back with its agents needs no first one. */
  async function storageReady(): Promise<void> {
    session.settingUp = (await call('operator/leases/list', { limit: 1 })).leases.length === 0;
    await session.refresh();
  }

  function finish(): void {
    session.settingUp = false;
    onskip();
  }
</script>

{#if !session.box?.has_password}
  <Welcome title={$t('setup.title')} text={$t('setup.password_help')}>
    <Load of={status}>
      {#snippet children(found)}
        {#if found?.warnings.length}<p class="note warn">
            {$t('setup.clock', { values: { time: $format.date(found.time) } })}
          </p>{/if}
        <Form action={$t(onZfs ? 'setup.claim' : 'setup.password')} onsubmit={claim}>
          {#if found?.claim_needs_code}<label>
              {$t('setup.code')}<input name="code" required autocomplete="off" bind:value={code} /><small>
                {$t('setup.code_help')}
              </small>
            </label>{/if}
          {#if session.box?.appliance}<label>
              {$t('box.name')}<input name="name" required maxlength="63" bind:value={name} /><small>
                {$t('box.name_help')}
              </small>
            </label>{/if}
          <NewPassword name={onZfs ? 'password' : 'new_password'} label={$t('password')} bind:value={password} />
          {#snippet others()}{#if !onZfs}<Button onclick={finish}>{$t('setup.later')}</Button>{/if}{/snippet}
        </Form>
      {/snippet}
    </Load>
  </Welcome>
{:else if !session.box.has_storage}<Disks ondone={storageReady} />
{:else}
  <Welcome title={$t('setup.agent')} text={$t('setup.agent_help')}>
    <AddAgent ondone={finish}>
      {#snippet others()}<Button onclick={finish}>{$t('setup.later')}</Button>{/snippet}
    </AddAgent>
  </Welcome>
{/if}
