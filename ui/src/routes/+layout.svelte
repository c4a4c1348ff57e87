<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import { onMount, untrack, type Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import RecoveryCode from '#lib/entry/RecoveryCode.svelte';
  import Shell from '#lib/entry/Shell.svelte';
  import SignIn from '#lib/entry/SignIn.svelte';
  // Not loaded on demand: the server is being replaced just when this is needed.
  import Suspended from '#lib/entry/Suspended.svelte';
  import Welcome from '#lib/entry/Welcome.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Overlay from '#lib/parts/Overlay.svelte';
  import { applyPreferences } from '#lib/preferences.ts';
  import { session } from '#lib/session.svelte.ts';
  import '../app.css';

  const { children }: { children: Snippet } = $props();
  let ready = $state(false);
  let skipped = $state(sessionStorage.getItem('setup') === 'skipped');
  const { box } = $derived(session);
  const needsSetup = $derived(
    box?.engine === 'zfs'
      ? !box.has_password || (session.isOwner && (!box.has_storage || session.settingUp))
      : session.isOwner && ((!box?.has_password && !skipped) || session.settingUp),
  );

  onMount(async () => {
    await Promise.all([applyPreferences(), session.refresh()]);
    ready = true;
  });

  /** The code is spent at once, and taken out of the address and the history. */
  $effect(() => {
    const link_code = page.params.code;
    if (ready && link_code)
      void untrack(() => attempt(() => session.open({ link_code }))).then(() => goto('#/', { replaceState: true }));
  });

  function skip(): void {
    sessionStorage.setItem('setup', 'skipped');
    skipped = true;
  }
</script>

{#if ready && !page.params.code}
  {#if session.recovery}<RecoveryCode {...session.recovery} />
  {:else if !box}
    <Welcome title={$t('error.offline')}>
      <Button kind="primary" onclick={() => session.refresh()}>{$t('retry')}</Button>
    </Welcome>
  {:else if box.migration}
    {#await import('#lib/entry/Migrating.svelte') then { default: Migrating }}<Migrating {...box.migration} />{/await}
  {:else if box.suspension}<Suspended {...box.suspension} />
  {:else if needsSetup}
    {#await import('#lib/entry/Setup.svelte') then { default: Setup }}<Setup onskip={skip} />{/await}
  {:else if !box.person}<SignIn />
  {:else}<Shell>{@render children()}</Shell>{/if}
  <Overlay />
{/if}
