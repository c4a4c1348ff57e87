<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import ImageUpIcon from '@lucide/svelte/icons/image-up';
  import { t } from 'svelte-i18n';
  import { call, MAIN } from '#lib/api.ts';
  import Destination from '#lib/files/Destination.svelte';
  import { answerOf } from '#lib/files/dialog.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { session } from '#lib/session.svelte.ts';
  import { backupFolder, rememberBackupFolder } from './backup-folder.ts';
  import { uploadPicked } from './queue.svelte.ts';

  /** While the dialog is open. */
  let folder = $state<string>();
  let input = $state<HTMLInputElement>();

  async function change(from: string): Promise<void> {
    const paths = from.split('/').map((_, at, names) => names.slice(0, at + 1).join('/') || '/');
    const { entries } = await call('files/stat', { ...MAIN, paths });
    const start = entries.findLast((entry) => entry?.type === 'directory')?.path ?? '/';
    folder = await answerOf(Destination, {
      title: $t('upload.backup.where'),
      action: $t('upload.backup.use'),
      start,
      paths: new Set<string>(),
      work: (chosen: string) => Promise.resolve(rememberBackupFolder(chosen)),
    });
  }

  function take(picked: HTMLInputElement, into: string): void {
    rememberBackupFolder(into);
    uploadPicked(picked, into, { isBackup: true });
    folder = undefined;
  }
</script>

{#if session.box?.person?.folders.length}
  <Button kind="primary" onclick={async () => (folder = await backupFolder())}>
    <ImageUpIcon size={18} />{$t('upload.backup')}
  </Button>
{/if}

{#if folder}
  {const into = $derived(folder)}
  <Dialog title={$t('upload.backup')} onclose={() => (folder = undefined)}>
    <p>{$t('upload.backup.help')}</p>
    <div class="note row">
      <FolderIcon size={22} />
      <p class="grow"><small>{$t('upload.backup.folder')}</small><strong><Text text={into} /></strong></p>
      <Button onclick={() => change(into)}>{$t('upload.backup.change')}</Button>
    </div>
    <input
      hidden
      type="file"
      accept="image/*,video/*"
      multiple
      bind:this={input}
      onchange={({ currentTarget }) => take(currentTarget, into)}
    />
    <Button kind="primary" onclick={() => input?.click()}>{$t('upload.backup.choose')}</Button>
    <small>{$t('upload.backup.keep_open')}</small>
  </Dialog>
{/if}

<style>
  strong {
    color: var(--ink);
  }
</style>
