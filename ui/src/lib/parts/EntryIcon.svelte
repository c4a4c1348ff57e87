<script lang="ts" module>
  import type { LucideIcon } from '@lucide/svelte';
  import FileIcon from '@lucide/svelte/icons/file';
  import FileArchiveIcon from '@lucide/svelte/icons/file-archive';
  import FileSpreadsheetIcon from '@lucide/svelte/icons/file-spreadsheet';
  import FileTextIcon from '@lucide/svelte/icons/file-text';
  import FilmIcon from '@lucide/svelte/icons/film';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import ImageIcon from '@lucide/svelte/icons/image';
  import LinkIcon from '@lucide/svelte/icons/link';
  import MailIcon from '@lucide/svelte/icons/mail';
  import MusicIcon from '@lucide/svelte/icons/music';
  import PresentationIcon from '@lucide/svelte/icons/presentation';
  import { PICTURE } from '#lib/format.ts';

  const KINDS: [RegExp, LucideIcon, string?][] = [
    [PICTURE, ImageIcon, 'good'],
    [/\.(mp4|m4v|mov|webm|mkv|avi)$/i, FilmIcon, 'warn'],
    [/\.(mp3|m4a|aac|flac|wav|ogg|opus)$/i, MusicIcon, 'warn'],
    [/\.pdf$/i, FileTextIcon, 'bad'],
    [/\.(xlsx?|ods|csv|tsv|numbers)$/i, FileSpreadsheetIcon, 'good'],
    [/\.(pptx?|odp)$/i, PresentationIcon, 'warn'],
    [/\.(docx?|odt|rtf|pages|epub|md|txt)$/i, FileTextIcon],
    [/\.(eml|msg|mbox)$/i, MailIcon],
    [/\.(zip|tar|t?gz|xz|7z|rar)$/i, FileArchiveIcon],
  ];
</script>

<script lang="ts">
  /** With `fills`, its parent gives it a size. */
  const { type, name, fills = false }: { type: string; name: string; fills?: boolean } = $props();
  const [, ByName = FileIcon, tone] = $derived(
    (type === 'file' && KINDS.find(([pattern]) => pattern.test(name))) || [],
  );
  const Icon = $derived(type === 'directory' ? FolderIcon : type === 'symlink' ? LinkIcon : ByName);
</script>

<span class={['badge', type === 'directory' ? 'accent' : tone, { fills }]}><Icon size={20} /></span>

<style>
  .fills {
    width: 100%;
    height: 100%;
    border-radius: inherit;
  }
  .fills > :global(svg) {
    width: max(1.25rem, 34%);
    height: auto;
    stroke-width: 1.6;
  }
</style>
