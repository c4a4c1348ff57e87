<script lang="ts">
  import UploadIcon from '@lucide/svelte/icons/upload';
  import { t } from 'svelte-i18n';
  import { call, MAIN, upload } from '#lib/api.ts';
  import { ask, attempt, tell } from '#lib/dialogs.svelte.ts';
  import { childOf, format } from '#lib/format.ts';
  import { ownMerge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Text from '#lib/parts/Text.svelte';

  const { folder, ondone }: { folder: string; ondone: () => void } = $props();
  let input = $state<HTMLInputElement>();
  let progress = $state<{ sent: number; total: number; name: string; stop: () => void }>();

  async function send(files: File[]): Promise<void> {
    if (files.length === 0 || progress) return;
    const into = folder;
    const { entries } = await call('files/stat', { ...MAIN, paths: files.map(({ name }) => childOf(into, name)) });
    const count = entries.filter(Boolean).length;
    if (count)
      await ask({
        title: $t('upload.replace_title'),
        text: $t('upload.replace', { values: { count } }),
        action: $t('upload.replace_action'),
      });
    const abort = new AbortController();
    progress = { sent: 0, total: files.reduce((sum, { size }) => sum + size, 0), name: '', stop: () => abort.abort() };
    const shown = progress;
    try {
      await ownMerge($t('files.intent.upload', { values: { count: files.length } }), async (branch) => {
        for (const file of files) {
          const before = shown.sent;
          shown.name = file.name;
          await upload(file, childOf(into, file.name), branch, (bytes) => (shown.sent = before + bytes), abort.signal);
        }
      });
    } finally {
      progress = undefined;
    }
    tell($t('upload.done', { values: { count: files.length } }));
    ondone();
  }

  function take(files: FileList | null | undefined): void {
    const chosen = [...(files ?? [])];
    if (input) input.value = '';
    void attempt(() => send(chosen));
  }
</script>

<svelte:window
  ondragover={(event) => event.preventDefault()}
  ondrop={(event) => (event.preventDefault(), take(event.dataTransfer?.files))}
  onbeforeunload={(event) => progress && event.preventDefault()}
/>

<input hidden type="file" multiple bind:this={input} onchange={() => take(input?.files)} />
<Button kind="primary" onclick={() => input?.click()}><UploadIcon size={18} />{$t('upload')}</Button>

{#if progress}
  <Dialog title={$t('upload.running')} onclose={progress.stop}>
    <Text text={progress.name} />
    <progress aria-label={$t('upload.running')} value={progress.sent} max={progress.total || 1}></progress>
    <small>{$format.bytes(progress.sent)} / {$format.bytes(progress.total)}</small>
  </Dialog>
{/if}
