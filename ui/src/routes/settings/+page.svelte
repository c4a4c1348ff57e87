<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import LogOutIcon from '@lucide/svelte/icons/log-out';
  import ScaleIcon from '@lucide/svelte/icons/scale';
  import { t } from 'svelte-i18n';
  import Account from '#lib/account/Account.svelte';
  import Reaching from '#lib/alerts/Reaching.svelte';
  import { ask } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Language from '#lib/parts/Language.svelte';
  import { setTheme, theme, THEMES } from '#lib/preferences.ts';
  import { session } from '#lib/session.svelte.ts';
  import Appliance from '#lib/settings/Appliance.svelte';
  import Names from '#lib/settings/Names.svelte';
  import Notifications from '#lib/settings/Notifications.svelte';

  async function signOut(): Promise<void> {
    if (session.isOwner && !session.box?.has_password) {
      const [title, text] = [$t('sign_out.no_password'), $t('sign_out.no_password_help')];
      await ask({ title, text, action: $t('sign_out.anyway'), danger: true });
    }
    await session.close();
  }
</script>

<Heading title={$t('nav.settings')} text="{session.box?.name} · Agent NAS {session.box?.version}">
  <Button onclick={signOut}><LogOutIcon size={18} />{$t('sign_out')}</Button>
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

<Account />

{#if session.isOwner}
  <section class="card">
    <div>
      <h2>{$t('notify')}</h2>
      <p class="soft">{$t('notify.help')}</p>
    </div>
    <Notifications />
  </section>
  {#if session.box?.appliance}<Reaching />{/if}
  {#if session.box?.appliance}
    <section class="card">
      {#key session.box.name}<Names />{/key}
    </section>
  {/if}
  <section class="card">
    <h2>{$t('box')}</h2>
    {#if session.box?.engine === 'zfs'}<Appliance />{:else}<p class="note">{$t('box.needs_appliance')}</p>{/if}
    {#if !session.box?.appliance}<div class="wrap"><a class="button" href="#/system">{$t('metrics')}</a></div>{/if}
  </section>
{/if}
