<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import LogOutIcon from '@lucide/svelte/icons/log-out';
  import ScaleIcon from '@lucide/svelte/icons/scale';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Language from '#lib/parts/Language.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { setTheme, theme, THEMES } from '#lib/preferences.ts';
  import { session } from '#lib/session.svelte.ts';
  import Appliance from '#lib/settings/Appliance.svelte';
  import Notifications from '#lib/settings/Notifications.svelte';

  let password = $state('');
  let new_password = $state('');
  let changes = $state(0);

  async function changePassword(): Promise<void> {
    await call(session.isOwner ? 'operator/system/password' : 'operator/people/password', { password, new_password });
    [password, new_password] = ['', ''];
    changes++;
    tell($t('password.changed'));
  }
</script>

<Heading title={$t('nav.settings')} text="{session.box?.name} · Agent NAS {session.box?.version}">
  <Button onclick={() => session.close()}><LogOutIcon size={18} />{$t('sign_out')}</Button>
</Heading>

{#if session.isOwner}
  <a class="card" href="#/policy">
    <div class="row">
      <span class="badge accent"><ScaleIcon /></span>
      <div class="grow">
        <h2>{$t('policy')}</h2>
        <p class="soft">{$t('policy.help')}</p>
      </div>
      <ChevronRightIcon class="soft" />
    </div>
  </a>
{/if}

<section class="card">
  <h2>{$t('settings.appearance')}</h2>
  <div class="columns">
    <Language />
    <label>
      {$t('settings.theme')}
      <select value={theme()} onchange={({ currentTarget }) => setTheme(currentTarget.value)}>
        {#each THEMES as name (name)}<option value={name}>{$t(`theme.${name}`)}</option>{/each}
      </select>
    </label>
  </div>
</section>

<div class="columns">
  <section class="card">
    <h2>{$t('password')}</h2>
    {#if session.isOwner && !session.box?.has_password}
      <p class="soft">{$t('setup.password_help')}</p>
      <div class="wrap">
        <Button kind="primary" onclick={() => (session.settingUp = true)}>{$t('setup.password')}</Button>
      </div>
    {:else}
      <Form action={$t('password.change')} onsubmit={changePassword}>
        <label>
          {$t('password.current')}<input
            type="password"
            autocomplete="current-password"
            required
            bind:value={password}
          />
        </label>
        {#key changes}<NewPassword bind:value={new_password} />{/key}
      </Form>
    {/if}
  </section>
  {#if session.isOwner}<section class="card">
      <div>
        <h2>{$t('notify')}</h2>
        <p class="soft">{$t('notify.help')}</p>
      </div>
      <Notifications />
    </section>{/if}
</div>

{#if session.isOwner}
  <section class="card">
    <h2>{$t('box')}</h2>
    {#if session.box?.engine === 'zfs'}<Appliance />{:else}<p class="note">{$t('box.needs_appliance')}</p>{/if}
    {#if !session.box?.appliance}<div class="wrap"><a class="button" href="#/system">{$t('metrics')}</a></div>{/if}
  </section>
{/if}
