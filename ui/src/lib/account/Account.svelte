<!-- The part of Settings that is about the person who is signed in. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import SecondFactor from '#lib/account/SecondFactor.svelte';
  import SignIns from '#lib/account/SignIns.svelte';
  import { withPassword } from '#lib/account/with-password.ts';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { session } from '#lib/session.svelte.ts';

  let password = $state('');
  let new_password = $state('');
  let changes = $state(0);
  let signIns = $state<{ reload(): Promise<void> }>();

  async function changePassword(): Promise<void> {
    await call('operator/people/password', { password, new_password });
    [password, new_password] = ['', ''];
    changes++;
    tell($t('password.changed'));
    await signIns?.reload();
  }

  async function renewCode(): Promise<void> {
    const { recovery_code } = await withPassword(
      { title: $t('recovery.renew'), text: $t('recovery.renew_help'), action: $t('continue') },
      (given) => call('operator/system/recovery_code', { password: given }),
    );
    await session.showRecovery({ code: recovery_code });
  }
</script>

{#if session.isOwner && !session.box?.has_password}
  <section class="card">
    <h2>{$t('password')}</h2>
    <p class="soft">{$t('setup.password_help')}</p>
    <div class="wrap">
      <Button kind="primary" onclick={() => (session.settingUp = true)}>{$t('setup.password')}</Button>
    </div>
  </section>
{:else}
  <div class="columns">
    <section class="card">
      <h2>{$t('password')}</h2>
      <Form action={$t('password.change')} onsubmit={changePassword}>
        <label>
          {$t('password.current')}<input
            name="password"
            type="password"
            autocomplete="current-password"
            required
            bind:value={password}
          />
        </label>
        {#key changes}<NewPassword name="new_password" bind:value={new_password} />{/key}
      </Form>
    </section>
    <div class="beside">
      <SecondFactor onchange={() => signIns?.reload()} />
      {#if session.isOwner}
        <section class="card">
          <h2>{$t('recovery.code')}</h2>
          <p class="soft">{$t('recovery.about')}</p>
          <div class="wrap"><Button onclick={renewCode}>{$t('recovery.renew')}</Button></div>
        </section>
      {/if}
    </div>
  </div>
{/if}
<SignIns bind:this={signIns} />

<style>
  .beside {
    display: grid;
    gap: 1rem;
  }
</style>
