<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import RecoveryCode from '#lib/entry/RecoveryCode.svelte';
  import Welcome from '#lib/entry/Welcome.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { session } from '#lib/session.svelte.ts';

  let name = $state('');
  let password = $state('');
  let recovery = $state<{ code: string; next?: string }>();

  async function recover(code: string): Promise<void> {
    recovery = {
      code,
      next: (await call('system/recover', { recovery_code: code, new_password: password })).recovery_code,
    };
  }
</script>

{#if recovery?.next}<RecoveryCode code={recovery.next} ondone={() => session.open({ password })} />
{:else if recovery}
  <Welcome title={$t('recovery.forgot')} text={$t('recovery.forgot_help')}>
    <Form action={$t('password.change')} onsubmit={() => recover(recovery?.code ?? '')}>
      <label>{$t('recovery.code')}<input required autocomplete="off" bind:value={recovery.code} /></label>
      <NewPassword bind:value={password} />
      {#snippet others()}<Button onclick={() => (recovery = undefined)}>{$t('back')}</Button>{/snippet}
    </Form>
  </Welcome>
{:else}
  <Welcome title={$t('sign_in.title', { values: { name: session.box?.name } })}>
    {#if !session.box?.has_password}<p class="note accent">{$t('sign_in.link')}</p>{/if}
    <Form action={$t('sign_in')} onsubmit={() => session.open({ name: name.trim() || undefined, password })}>
      <label>
        {$t('name')}<input autocomplete="username" autocapitalize="none" bind:value={name} /><small>
          {$t('sign_in.name_help')}
        </small>
      </label>
      <label>
        {$t('password')}<input type="password" autocomplete="current-password" required bind:value={password} />
      </label>
    </Form>
    {#if session.box?.has_password}<button
        type="button"
        class="link"
        onclick={() => ([recovery, password] = [{ code: '' }, ''])}
      >
        {$t('recovery.forgot')}
      </button>{/if}
  </Welcome>
{/if}
