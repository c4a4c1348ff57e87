<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import HistoryIcon from '@lucide/svelte/icons/history';
  import { t } from 'svelte-i18n';
  import { call, type Reply, type Source } from '#lib/api.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import { format, parentOf } from '#lib/format.ts';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import type { Facts } from '../../../../services/core/formats/extract.ts';
  import { pageUrl } from './addresses.ts';

  const { path, source }: { path: string; source: Source } = $props();
  const { branch, commit } = $derived(source);
  const folder = $derived(parentOf(path));
  const file = new Resource(async () => {
    void edits.count;
    const fields = ['size', 'mtime', 'taken_at', 'camera', 'width', 'height', 'location'] as const;
    const { entries } = await call('files/list', { path, branch, commit, fields: [...fields] });
    return entries[0] as Reply<'files/list'>['entries'][number] & Facts;
  });
</script>

<aside class="stack" aria-label={$t('viewer.details')}>
  <Load of={file}>
    {#snippet children({ size, mtime, taken_at, camera, width, height, location })}
      <dl>
        {#if taken_at}
          <dt>{$t('viewer.taken')}</dt>
          <!-- Without its offset it reads as the camera's clock did, wherever the reader is. -->
          <dd>{$format.date(taken_at.slice(0, 19))}</dd>
        {/if}
        {#if camera}
          <dt>{$t('viewer.camera')}</dt>
          <dd><Text text={camera} /></dd>
        {/if}
        {#if location}
          <dt>{$t('viewer.place')}</dt>
          <dd>{location.latitude.toFixed(4)}, {location.longitude.toFixed(4)}</dd>
        {/if}
        {#if width && height}
          <dt>{$t('viewer.pixels')}</dt>
          <dd>{width} × {height}</dd>
        {/if}
        <dt>{$t('viewer.size')}</dt>
        <dd>{$format.bytes(size)}</dd>
        <dt>{$t('viewer.modified')}</dt>
        <dd>{$format.date(mtime)}</dd>
        <dt>{$t('viewer.path')}</dt>
        <dd><Text text={path} /></dd>
      </dl>
    {/snippet}
  </Load>
  <div class="wrap">
    <a class="button" href={pageUrl(folder, source)}><FolderIcon size={18} />{$t('viewer.folder')}</a>
    {#if branch === 'main' && !commit}
      <a class="button" href={pageUrl(path, source)}><HistoryIcon size={18} />{$t('viewer.history')}</a>
    {/if}
  </div>
</aside>

<style>
  aside {
    flex: none;
    max-height: 50%;
    padding: 1.1rem;
    overflow-y: auto;
    border-top: 1px solid var(--line);
    background: var(--card);
  }
  dl {
    display: grid;
    grid-template-columns: auto 1fr;
    gap: 0.45rem 1rem;
    font-size: 0.94rem;
  }
  dt {
    color: var(--soft);
  }
  dd {
    overflow-wrap: anywhere;
  }
  @media (width >= 50rem) {
    aside {
      width: var(--side);
      max-height: none;
      border-top: 0;
      border-left: 1px solid var(--line);
    }
  }
</style>
