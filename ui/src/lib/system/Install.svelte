<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import { confirmErasing, type Disk } from '#lib/system/confirm.ts';
  import FreeDisks from '#lib/system/FreeDisks.svelte';
  import Job from '#lib/system/Job.svelte';
  import Power from '#lib/system/Power.svelte';

  let open = $state(false);
  let started = $state(false);
  let chosen = $state.raw<Disk[]>([]);

  async function install(): Promise<void> {
    await call('operator/system/install', await confirmErasing(chosen));
    started = true;
  }
</script>

<Button onclick={() => ([open, started] = [true, false])}>{$t('install')}</Button>
{#if open}
  <Dialog title={$t('install')} onclose={() => (open = false)}>
    <p>{$t('install.help')}</p>
    <Job kind="install" />
    {#if started}<div class="wrap"><Power action="poweroff" /></div>
    {:else}<Form action={$t('continue')} disabled={chosen.length === 0} onsubmit={install}>
        <FreeDisks one bind:chosen />
      </Form>{/if}
  </Dialog>
{/if}
