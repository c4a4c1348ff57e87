<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { detailsOf } from '#lib/problems.ts';
  import { Resource } from '#lib/resource.svelte.ts';

  const { backup, onclose }: { backup: Reply<'operator/backups/list'>['backups'][number]; onclose: () => void } =
    $props();
  const { backup_id, kind, where } = $derived(backup);
  const found = new Resource(async () => {
    const [{ versions }, usage] = await Promise.all([
      call('operator/backups/versions', { backup_id }),
      call('operator/storage/usage'),
    ]);
    return { versions, count: usage.main_files, size: $format.bytes(usage.main_bytes) };
  });
  let version = $derived(found.value?.versions[0]);
  let password = $state('');
  /** Undefined until the backup turns out to be encrypted. */
  let passphrase = $state<string>();

  async function restore(): Promise<void> {
    try {
      await call('operator/backups/restore', { backup_id, snapshot: version?.snapshot, password, passphrase });
      onclose();
    } catch (error) {
      if (!detailsOf(error).secret_required) throw error;
      passphrase = '';
    }
  }
</script>

<Dialog title={$t('backup.restore_title', { values: { where } })} {onclose}>
  <Load of={found}>
    {#snippet children({ versions, count, size })}
      {#if version}
        {const values = $derived({ date: $format.date(version.time), box: version.box, count, size })}
        <Form action={$t('backup.restore')} danger onsubmit={restore}>
          {#if versions.length > 1}
            <label>
              {$t('backup.version')}<select bind:value={version}>
                {#each versions as each (each)}<option value={each}>{$format.date(each.time)}</option>{/each}
              </select>
            </label>
          {/if}
          <p>
            <Text
              text={$t(kind === 'usb' || kind === 'zfs' ? 'backup.restore_full' : 'backup.restore_files', { values })}
            />
          </p>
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
      {:else}<p class="note">{$t('backup.never')}</p>{/if}
    {/snippet}
  </Load>
</Dialog>
