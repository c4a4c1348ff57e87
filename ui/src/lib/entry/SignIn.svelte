<script lang="ts">
  import { t } from 'svelte-i18n';
  import CodeField from '#lib/account/CodeField.svelte';
  import { enter } from '#lib/account/enter.ts';
  import { call } from '#lib/api.ts';
  import Welcome from '#lib/entry/Welcome.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Form from '#lib/parts/Form.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { detailsOf } from '#lib/problems.ts';
  import { session } from '#lib/session.svelte.ts';

  let step = $state<'password' | 'code' | 'recovery'>('password');
  let name = $state('');
  let password = $state('');
  let code = $state('');
  let boxTime = $state<string>();
  let recovery_code = $state('');
  let new_password = $state('');

  // A member's sign-in comes back by itself once the box has its storage again.
  $effect(() => {
    if (session.box?.has_storage) return;
    const timer = setInterval(() => void session.refresh(), 5000);
    return () => clearInterval(timer);
  });

  async function signIn(): Promise<void> {
    try {
      await session.open({ name, password, one_time_code: step === 'code' ? code : undefined });
    } catch (error) {
      const { problem, box_time } = detailsOf(error);
      if (typeof box_time === 'string') boxTime = box_time;
      if (problem !== 'code_required') throw error;
      [step, code] = ['code', ''];
    }
  }

  async function recover(): Promise<void> {
    await enter(await call('system/recover', { recovery_code, new_password }), new_password);
  }
</script>

{#snippet back()}<Button onclick={() => (step = 'password')}>{$t('back')}</Button>{/snippet}
{#snippet forgot(words: string)}
  <button type="button" class="link" onclick={() => (step = 'recovery')}>{words}</button>
{/snippet}

{#if step === 'recovery'}
  <Welcome title={$t('recovery.use')} text={$t('recovery.use_help')}>
    <Form action={$t('password.change')} onsubmit={recover} others={back}>
      <label>
        {$t('recovery.code')}<input
          name="recovery_code"
          required
          maxlength="100"
          autocomplete="off"
          autocapitalize="characters"
          spellcheck="false"
          bind:value={recovery_code}
          {@attach (input) => input.focus()}
        />
      </label>
      <NewPassword name="new_password" bind:value={new_password} />
    </Form>
  </Welcome>
{:else if step === 'code'}
  <Welcome title={$t('factor.ask')} text={$t('factor.ask_help', { values: { name: session.box?.name } })}>
    <Form action={$t('sign_in')} onsubmit={signIn} others={back}>
      <CodeField bind:value={code} {boxTime} focus />
    </Form>
    {@render forgot($t('factor.lost'))}
  </Welcome>
{:else}
  <Welcome title={$t('sign_in.title', { values: { name: session.box?.name } })}>
    {#if !session.box?.has_password}
      <p class="note accent">{$t('sign_in.link')}</p>
      <Copy text="nas session link" />
    {:else if !session.box.has_storage}<p class="note warn">{$t('sign_in.no_storage')}</p>{/if}
    <Form action={$t('sign_in')} onsubmit={signIn}>
      <label>
        {$t('name')}<input
          name="name"
          maxlength="200"
          autocomplete="username"
          autocapitalize="none"
          spellcheck="false"
          bind:value={name}
        /><small>{$t('sign_in.name_help')}</small>
      </label>
      <label>
        {$t('password')}<input
          name="password"
          type="password"
          autocomplete="current-password"
          required
          bind:value={password}
        />
      </label>
    </Form>
    {#if session.box?.has_password}{@render forgot($t('recovery.forgot'))}{/if}
  </Welcome>
{/if}
