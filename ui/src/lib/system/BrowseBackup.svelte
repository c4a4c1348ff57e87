<!-- The secrets are asked for once, and kept only while the dialog is open. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import { detailsOf } from '#lib/problems.ts';
  import BackupFiles from '#lib/system/BackupFiles.svelte';

  const { backup, onclose }: { backup: Reply<'operator/backups/list'>['backups'][number]; onclose: () => void } =
    $props();
  const { backup_id, where } = $derived(backup);
  let password = $state('');
  /** Undefined until the backup turns out to be encrypted. */
  let passphrase = $state<string>();
  let place = $state<{ snapshot?: string; from_tree?: string; path: string }>({ path: '/' });
  let isOpen = $state(false);

  async function open(): Promise<void> {
    try {
      const { snapshot, from_tree } = place;
      await call('operator/backups/browse', { backup_id, snapshot, from_tree, password, passphrase, limit: 1 });
      isOpen = true;
    } catch (error) {
      if (!detailsOf(error).secret_required) throw error;
      passphrase = '';
    }
  }

  /** It is at the top of the page. The dialog first gives the focus back to its button, which may be far below. */
  function showJob(): void {
    onclose();
    setTimeout(() => scrollTo({ top: 0 }), 50);
  }
</script>

<Dialog wide={isOpen} title={$t('backup.browse_title', { values: { where } })} {onclose}>
  {#if isOpen}
    <BackupFiles
      keys={{ backup_id, password, passphrase }}
      bind:place
      onlocked={() => ([isOpen, passphrase] = [false, ''])}
      ondone={showJob}
    />
  {:else}
    <Form action={$t('backup.browse_open')} onsubmit={open}>
      <p>{$t('backup.browse_help')}</p>
      <label>
        {$t('password')}
        <input name="password" type="password" required autocomplete="current-password" bind:value={password} />
      </label>
      {#if passphrase !== undefined}
        <label>
          {$t('encryption.secret')}
          <input
            name="passphrase"
            type="password"
            required
            autocomplete="off"
            bind:value={passphrase}
            {@attach (input) => input.focus()}
          />
          <small>{$t('backup.encrypted')}</small>
        </label>
      {/if}
      {#snippet others()}<Button onclick={onclose}>{$t('cancel')}</Button>{/snippet}
    </Form>
  {/if}
</Dialog>
