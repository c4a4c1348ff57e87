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
<div>
  <Button kind="primary" onclick={() => pick('files')}><UploadIcon size={18} />{$t('upload')}</Button>
  <Button kind="primary" label={$t('upload.folder')} onclick={() => pick('folder')}><FolderUpIcon size={18} /></Button>
</div>

<style>
  div {
    display: flex;
    gap: 2px;
  }
  div > :global(:first-child) {
    padding-inline: 0.7rem 0.55rem;
    border-start-end-radius: 0.3rem;
    border-end-end-radius: 0.3rem;
  }
  div > :global(:last-child) {
    padding-inline: 0.5rem 0.6rem;
    border-start-start-radius: 0.3rem;
    border-end-start-radius: 0.3rem;
  }
</style>
