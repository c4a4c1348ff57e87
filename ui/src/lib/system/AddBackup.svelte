<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Copy from '#lib/parts/Copy.svelte';
  import Form from '#lib/parts/Form.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import { askPassword, confirmErasing, type Disk } from '#lib/system/confirm.ts';
  import FreeDisks from '#lib/system/FreeDisks.svelte';

  const { publicKey, ondone }: { publicKey: string; ondone: () => unknown } = $props();
  const KINDS = ['usb', 'zfs', 's3', 'sftp'] as const;
  let kind = $state<(typeof KINDS)[number]>('usb');
  let chosen = $state.raw<Disk[]>([]);
  let [every, login, place, access_key_id, secret_access_key, backup_passphrase] = $state(['1d', '', '', '', '', '']);
  let port = $state(22);

  async function add(): Promise<void> {
    const [disk] = chosen;
    const { password, confirm } =
      kind === 'usb' && !disk?.backup ? await confirmErasing(chosen) : { password: await askPassword(), confirm: [] };
    const common = { every, password };
    await {
      usb: () => call('operator/backups/add_usb', { ...common, disk: disk?.name ?? '', confirm }),
      zfs: () => call('operator/backups/add_zfs', { ...common, login, port, dataset: place }),
      sftp: () => call('operator/backups/add_sftp', { ...common, login, port, folder: place, backup_passphrase }),
      s3: () =>
        call('operator/backups/add_s3', {
          ...common,
          endpoint: place,
          access_key_id,
          secret_access_key,
          backup_passphrase,
        }),
    }[kind]();
    await ondone();
  }
</script>

<Form action={$t('backup.add')} disabled={kind === 'usb' && chosen.length === 0} onsubmit={add}>
  <label>
    {$t('backup.where')}<select bind:value={kind}>
      {#each KINDS as name (name)}<option value={name}>{$t(`backup.kind.${name}`)}</option>{/each}
    </select><small>{$t(kind === 'usb' || kind === 'zfs' ? 'backup.full' : 'backup.files')}</small>
  </label>
  {#if kind === 'usb'}<FreeDisks one bind:chosen />
    <p class="soft">{$t('backup.usb_help')}</p>
  {:else if kind === 's3'}
    <label>
      {$t('backup.bucket')}<input
        type="url"
        required
        placeholder="https://s3.example.com/bucket"
        name="endpoint"
        bind:value={place}
      />
    </label>
    <label>
      {$t('backup.key_id')}<input required autocomplete="off" name="access_key_id" bind:value={access_key_id} />
    </label>
    <label>
      {$t('backup.secret')}<input
        type="password"
        required
        autocomplete="off"
        name="secret_access_key"
        bind:value={secret_access_key}
      />
    </label>
  {:else}
    <p class="soft">{$t('backup.key_help')}</p>
    <Copy text={publicKey} />
    <div class="columns narrow">
      <label>
        {$t('backup.login')}<input
          required
          placeholder="user@host"
          autocapitalize="none"
          name="login"
          bind:value={login}
        />
      </label>
      <label>
        {$t('backup.port')}<input type="number" required min="1" max="65535" name="port" bind:value={port} />
      </label>
    </div>
    <label>
      {$t(kind === 'zfs' ? 'backup.dataset' : 'backup.folder')}<input
        required
        autocapitalize="none"
        name={kind === 'zfs' ? 'dataset' : 'folder'}
        bind:value={place}
      />
    </label>
  {/if}
  {#if kind === 's3' || kind === 'sftp'}
    <NewPassword label={$t('backup.passphrase')} name="backup_passphrase" long bind:value={backup_passphrase} />
    <p class="note warn">{$t('backup.passphrase_help')}</p>
  {/if}
  <label>
    {$t('backup.every')}<select name="every" bind:value={every}>
      <option value="1h">{$t('every.hours', { values: { count: 1 } })}</option>
      {#each [1, 7, 30] as count (count)}<option value="{count}d">
          {$t('every.days', { values: { count } })}
        </option>{/each}
    </select>
  </label>
</Form>
