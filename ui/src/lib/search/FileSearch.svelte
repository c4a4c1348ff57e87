<script lang="ts">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import { call, type Source } from '#lib/api.ts';
  import { filesUrl } from '#lib/format.ts';
  import List from '#lib/parts/List.svelte';
  import Search from '#lib/parts/Search.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const { folder, place, source, children }: { folder: string; place: string; source: Source; children: Snippet } =
    $props();
  const query = $derived(inAddress('q'));
  const hits = new Paged<{ path: string; snippet: string }>(async (cursor) => {
    if (!query.trim()) return { items: [] };
    const found = await call('files/search', { query, path: folder, ...source, cursor, include_quarantine: true });
    return { items: found.hits ?? [], next_cursor: found.next_cursor };
  });
</script>

<Search label={$t('files.search')} bind:query={() => query, (q) => void putInAddress({ q })} />
{#if query.trim()}
  <List of={hits}>
    {#snippet empty()}<p>{$t('search.none')}</p>{/snippet}
    {#snippet row({ path, snippet })}
      <a class="plain" href={filesUrl(path, place)}>
        <strong><Text text={path} /></strong><small><Text text={snippet} lines /></small>
      </a>
    {/snippet}
  </List>
{:else}{@render children()}{/if}
