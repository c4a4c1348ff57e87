<!-- Takes what is dropped from the computer anywhere on the page, unless a folder under the pointer has taken it. -->
<script lang="ts">
  import UploadIcon from '@lucide/svelte/icons/upload';
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import { uploadDropped } from '#lib/uploads/queue.svelte.ts';
  import { folderName } from './actions.ts';
  import { hasFiles } from './dragging.ts';

  /** Without a folder it refuses them, since the browser would open the file in place of this page. */
  const { folder }: { folder?: string } = $props();
  let isOver = $state(false);

  function ondragover(event: DragEvent): void {
    isOver = false;
    if (event.defaultPrevented || !event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    isOver = folder !== undefined && !document.querySelector('dialog');
    event.dataTransfer.dropEffect = isOver ? 'copy' : 'none';
  }

  function ondrop(event: DragEvent): void {
    isOver = false;
    if (event.defaultPrevented || !event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    if (folder !== undefined) uploadDropped(event.dataTransfer, folder);
  }
</script>

<svelte:window {ondragover} {ondrop} ondragleave={({ relatedTarget }) => relatedTarget || (isOver = false)} />

{#if isOver && folder}
  <div>
    <p class="row"><UploadIcon /><Text text={$t('files.drop', { values: { folder: folderName(folder) } })} /></p>
  </div>
{/if}

<style>
  div {
    position: fixed;
    z-index: 3;
    inset: 0.4rem;
    display: grid;
    place-items: end center;
    padding: 2rem;
    border: 3px dashed var(--accent);
    border-radius: 1.25rem;
    background: color-mix(in srgb, var(--accent) 6%, transparent);
    pointer-events: none;
  }
  p {
    padding: 0.75rem 1.25rem;
    border-radius: 2rem;
    background: var(--accent);
    color: var(--on-accent);
    font-weight: 600;
  }
</style>
