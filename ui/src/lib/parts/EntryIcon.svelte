<script lang="ts">
  import FileTextIcon from '@lucide/svelte/icons/file-text';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import ImageIcon from '@lucide/svelte/icons/image';
  import LinkIcon from '@lucide/svelte/icons/link';
  import { PICTURE } from '#lib/format.ts';

  const { type, name }: { type: string; name: string } = $props();
</script>

{#if type === 'directory'}<span class="badge accent"><FolderIcon size={20} /></span>
{:else if type === 'symlink'}<span class="badge"><LinkIcon size={20} /></span>
{:else if PICTURE.test(name)}<span class="badge good"><ImageIcon size={20} /></span>
{:else}<span class="badge"><FileTextIcon size={20} /></span>{/if}
