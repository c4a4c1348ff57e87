<script lang="ts">
  import UploadIcon from '@lucide/svelte/icons/upload';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import { uploadPicked } from './queue.svelte.ts';

  const { folder }: { folder: string } = $props();
  let input = $state<HTMLInputElement>();

  function take({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    uploadPicked([...(currentTarget.files ?? [])], folder);
    currentTarget.value = '';
  }
</script>

<input hidden type="file" multiple bind:this={input} onchange={take} />
<Button kind="primary" onclick={() => input?.click()}><UploadIcon size={18} />{$t('upload')}</Button>
