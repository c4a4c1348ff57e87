<script lang="ts">
  import FolderUpIcon from '@lucide/svelte/icons/folder-up';
  import UploadIcon from '@lucide/svelte/icons/upload';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import { uploadPicked } from './queue.svelte.ts';

  const { folder }: { folder: string } = $props();
  let input = $state<HTMLInputElement>();

  function pick(what: 'files' | 'folder'): void {
    input?.toggleAttribute('webkitdirectory', what === 'folder');
    input?.click();
  }
</script>

<input
  hidden
  type="file"
  multiple
  bind:this={input}
  onchange={({ currentTarget }) => uploadPicked(currentTarget, folder)}
/>
<Button kind="primary" onclick={() => pick('files')}><UploadIcon size={18} />{$t('upload')}</Button>
<Button onclick={() => pick('folder')}><FolderUpIcon size={18} /><span>{$t('upload.folder')}</span></Button>
