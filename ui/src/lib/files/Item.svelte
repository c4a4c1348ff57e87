<!-- One entry, as a line of the list or a tile of the grid. Items.svelte takes its clicks. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { filesUrl, format, visible } from '#lib/format.ts';
  import EntryIcon from '#lib/parts/EntryIcon.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import Text from '#lib/parts/Text.svelte';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';
  import { hasThumbnail } from '#lib/photos/thumbnails.ts';
  import type { Entry } from './listing.svelte.ts';
  import Tick from './Tick.svelte';

  interface Props {
    entry: Entry;
    place: string;
    source: Source;
    shape: 'line' | 'columns' | 'tile';
    selected: boolean;
    /** Those of the folder, which all in it have. */
    inherited: string[];
  }

  const { entry, place, source, shape, selected, inherited }: Props = $props();
  const { path, name, type } = $derived(entry);
  const size = $derived(type === 'file' ? $format.bytes(entry.size) : '');
  const extension = $derived(type === 'file' && /.\.([^.]+)$/s.exec(name)?.[1]?.toUpperCase());
  // A folder that is only the way in has no time.
  const date = $derived(Date.parse(entry.mtime) === 0 ? '' : $format.date(entry.mtime));
  const labels = $derived(entry.labels.filter((label) => !inherited.includes(label)));
</script>

{#snippet tags()}
  {#if labels.length || entry.review_status === 'unreviewed'}
    <span class="tags">
      <Labels {labels} />
      {#if entry.review_status === 'unreviewed'}<span class="tag accent">{$t('review.unreviewed')}</span>{/if}
    </span>
  {/if}
{/snippet}

<div class={['item', shape]}>
  <Tick checked={selected} tabindex={-1} aria-label={$t('files.select', { values: { name: visible(name) } })} />
  <div class="main">
    <a class="plain" href={filesUrl(path, place)} tabindex="-1" draggable="false" title={visible(name)}>
      <span class="picture">
        {#if type === 'file' && hasThumbnail(name)}<Thumbnail {path} {source} hash={entry.sha256} />
        {:else}<EntryIcon {type} {name} fills />{/if}
      </span>
      <span class="name"><Text text={name} /></span>
    </a>
    {#if shape === 'columns'}{@render tags()}
    {:else if shape === 'tile'}<small>{size || $t(`files.kind.${type}`)}</small>{@render tags()}
    {:else}<small>{@render tags()}{[size, date].filter(Boolean).join(' · ')}</small>{/if}
  </div>
  {#if shape === 'columns'}
    <small>{date}</small>
    <small class="size">{size}</small>
    <small><Text text={extension || $t(`files.kind.${type}`)} /></small>
  {/if}
</div>

<style>
  .item {
    position: relative;
    display: grid;
    align-items: center;
    height: 100%;
  }
  .name,
  small,
  .tags {
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .name {
    display: block;
    font-weight: 500;
  }
  .picture {
    display: block;
    flex: none;
    width: 2.4rem;
    height: 2.4rem;
    border-radius: 0.55rem;
  }
  /* A white page would have no edge. */
  .picture :global(img) {
    border-radius: inherit;
    outline: 1px solid #8883;
    outline-offset: -1px;
  }
  .tags :global(.tag) {
    margin-right: 0.25rem;
    font-size: 0.75rem;
  }
  @media (hover) {
    a:hover .name {
      text-decoration: underline;
    }
  }

  .columns {
    grid-template-columns: var(--columns);
    gap: 0;
  }
  .columns .main,
  .columns a {
    display: flex;
    gap: 0.75rem;
    align-items: center;
  }
  .columns > :not(:first-child) {
    padding-right: 1.25rem;
  }
  .size {
    font-variant-numeric: tabular-nums;
    text-align: end;
  }

  .line {
    grid-template-columns: auto 1fr;
  }
  .line .main {
    position: relative;
    display: grid;
    align-content: center;
    height: 100%;
    padding-left: 3.1rem;
    line-height: 1.4;
  }
  .line .picture {
    position: absolute;
    inset: 0 auto 0 0;
    margin: auto;
  }
  .line small {
    font-size: 0.8rem;
  }
  .line small:empty {
    display: none;
  }

  .tile {
    align-items: start;
    padding: 0.4rem;
    font-size: 0.9rem;
    line-height: 1.35;
  }
  .tile .picture {
    width: 100%;
    height: auto;
    aspect-ratio: 1;
    margin-bottom: 0.35rem;
    border-radius: 0.7rem;
  }
  .tile small {
    font-size: 0.78rem;
  }
  .tile > :global(.tick) {
    position: absolute;
    z-index: 1;
    inset: 0.2rem auto auto 0.3rem;
  }
  .tile .tags {
    position: absolute;
    inset: auto 0.7rem 3.5rem;
    pointer-events: none;
  }
</style>
