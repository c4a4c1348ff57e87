<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import SearchIcon from '@lucide/svelte/icons/search';
  import { t } from 'svelte-i18n';
  import { call, type Reply, type Source } from '#lib/api.ts';
  import { filesUrl, format } from '#lib/format.ts';
  import Empty from '#lib/parts/Empty.svelte';
  import EntryIcon from '#lib/parts/EntryIcon.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const { path, place, source, query }: { path: string; place: string; source: Source; query: string } = $props();
  let notice = $state<string>();

  type Row = Pick<Reply<'files/list'>['entries'][number], 'path' | 'type'> &
    Partial<Reply<'files/list'>['entries'][number]> & { snippet?: string };

  const rows = new Paged<Row>(async (cursor) => {
    if (query.trim()) {
      const found = await call('files/search', { query, path, ...source, cursor, include_quarantine: true });
      notice = found.notice;
      return { items: (found.hits ?? []).map((hit) => ({ ...hit, type: 'file' })), next_cursor: found.next_cursor };
    }
    const { entries, next_cursor } = await call('files/list', { path, ...source, cursor, limit: 200 });
    notice = undefined;
    return {
      items: entries.toSorted((a, b) => Number(b.type === 'directory') - Number(a.type === 'directory')),
      next_cursor,
    };
  });
</script>

{#if notice}<p class="note warn" lang="en">{notice}</p>{/if}
<List of={rows}>
  {#snippet empty()}
    {#if query.trim()}<Empty icon={SearchIcon} title={$t('search.none')} />
    {:else}<Empty
        icon={FolderIcon}
        title={$t('files.none')}
        text={place === 'main' ? $t('files.none_help') : undefined}
      />{/if}
  {/snippet}
  {#snippet row(entry)}
    <a class="row plain" href={filesUrl(entry.path, place)}>
      <EntryIcon type={entry.type} name={entry.path} />
      <span class="grow">
        <strong><Text text={entry.name ?? entry.path} /></strong>
        {#if entry.snippet}<small><Text text={entry.snippet} lines /></small>
        {:else if entry.mtime && entry.type === 'file'}<small>
            {$format.bytes(entry.size ?? 0)} · {$format.date(entry.mtime)}
          </small>{/if}
      </span>
      <Labels labels={entry.labels ?? []} />
      {#if entry.review_status === 'unreviewed'}<span class="tag accent">{$t('review.unreviewed')}</span>{/if}
    </a>
  {/snippet}
</List>
