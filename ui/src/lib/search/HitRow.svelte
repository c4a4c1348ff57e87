<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import FolderOpenIcon from '@lucide/svelte/icons/folder-open';
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { filesUrl, format, nameOf, parentOf, visible } from '#lib/format.ts';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';
  import type { Hit } from './find.ts';
  import Marked from './Marked.svelte';

  interface Props {
    hit: Hit;
    place: string;
    source: Source;
    isTile: boolean;
    onview: () => void;
  }

  const { hit, place, source, isTile, onview }: Props = $props();
  const { path, marks, snippet } = $derived(hit);
  const isFolder = $derived(hit.type === 'directory');
  const LEAD = 40;
  /** The first mark stays in sight where only two lines are. */
  const skipped = $derived(Math.max(0, snippet?.lastIndexOf(' ', (marks.snippet[0]?.[0] ?? 0) - LEAD) ?? 0));

  /** With a modifier, the link opens the file's own page in another tab. */
  function open(event: MouseEvent): void {
    if (isFolder || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    onview();
  }
</script>

<li class={['row', { tile: isTile }]}>
  <a class="row plain grow hit" href={filesUrl(path, place)} data-hit onclick={open}>
    <span class={['picture', isFolder && 'badge accent']}>
      {#if isFolder}<FolderIcon size={22} />{:else}<Thumbnail {path} {source} hash={hit.sha256} />{/if}
    </span>
    <span class="grow words">
      <strong><Marked text={nameOf(path)} marks={marks.name} /></strong>
      <small>
        {#if parentOf(path) === '/'}{$t('files.top')}{:else}<Marked text={parentOf(path)} marks={marks.folder} />{/if}
        {#if !isFolder && !isTile}· {$format.date(hit.taken_at ?? hit.mtime)} · {$format.bytes(hit.size)}{/if}
        {#if hit.partial}· {$t('search.partial')}{/if}
      </small>
      {#if snippet}<span class="clamp snippet">
          {#if skipped}…{/if}<Marked
            text={snippet.slice(skipped)}
            marks={marks.snippet.map(([from, to]) => [from - skipped, to - skipped])}
          />
        </span>{/if}
    </span>
  </a>
  {#if !isFolder}
    {const label = $derived($t('search.reveal', { values: { name: visible(nameOf(path)) } }))}
    <a class="button icon" href={filesUrl(parentOf(path), place)} aria-label={label} title={label}>
      <FolderOpenIcon size={19} />
    </a>
  {/if}
</li>

<style>
  li {
    position: relative;
    gap: 0;
    border-radius: 0.8rem;
  }
  li:hover {
    background: color-mix(in srgb, var(--sunken) 60%, transparent);
  }
  .hit {
    gap: 0.8rem;
    padding: 0.45rem 0.5rem;
    border-radius: inherit;
    outline-offset: -2px;
  }
  .picture {
    flex: none;
    align-self: start;
    width: 3rem;
    height: 3rem;
    border-radius: 0.65rem;
  }
  .snippet {
    font-size: 0.9rem;
    -webkit-line-clamp: 2;
    line-clamp: 2;
  }
  .tile {
    align-items: start;
  }
  .tile .hit {
    display: grid;
    gap: 0.35rem;
  }
  .tile .picture {
    width: 100%;
    height: auto;
    aspect-ratio: 1;
  }
  .tile :is(strong, small) {
    display: block;
    overflow: hidden;
    margin-right: 1.8rem;
    font-size: 0.875rem;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .tile .icon {
    position: absolute;
    right: 0;
    bottom: 0.45rem;
  }
</style>
