<script lang="ts">
  import type { Source } from '#lib/api.ts';
  import { nameOf } from '#lib/format.ts';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Preview from './Preview.svelte';

  interface Props {
    path: string;
    source: Source;
    onclose: () => void;
    onprevious?: () => void;
    onnext?: () => void;
  }

  const { path, source, onclose, onprevious, onnext }: Props = $props();
</script>

<svelte:window onkeydown={({ key }) => (key === 'ArrowLeft' ? onprevious?.() : key === 'ArrowRight' && onnext?.())} />

<Dialog wide title={nameOf(path)} {onclose}><Preview {path} {source} /></Dialog>
