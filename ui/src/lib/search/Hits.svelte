<script lang="ts">
  import SearchIcon from '@lucide/svelte/icons/search';
  import { t } from 'svelte-i18n';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import type { Source } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import type { Query, Results } from './find.ts';
  import HitRow from './HitRow.svelte';

  interface Props {
    results: Results;
    /** The query that they answer. */
    query: Query;
    place: string;
    source: Source;
    onmore: () => Promise<void>;
  }

  const { results, query, place, source, onmore }: Props = $props();
  const { next_cursor, indexing, unsearched } = $derived(results);
  /** Files may change between two pages. */
  const hits = $derived([...new Map(results.items.map((hit) => [hit.path, hit])).values()]);
  const files = $derived(hits.flatMap(({ type, path }) => (type === 'file' ? path : [])));
  const isFiltered = $derived(!!(query.kind ?? query.since ?? query.before));
  const viewed = $derived(inAddress('hit'));
  const at = $derived(files.indexOf(viewed));
  /** Whether the viewer was opened from this list, so that closing it is going Back. */
  let isStep = false;

  function view(path: string): void {
    isStep = true;
    void putInAddress({ hit: path }, { step: true });
  }

  function close(): void {
    if (isStep && viewed) history.back();
    else void putInAddress({ hit: '' });
    isStep = false;
  }

  async function turn(by: number): Promise<void> {
    if (at + by >= files.length) await onmore();
    await putInAddress({ hit: files[at + by] ?? viewed });
  }
</script>

{#if indexing}<p class="note warn">{$t('search.indexing')}</p>{/if}
<p class={['soft count', { unseen: !hits.length }]} role="status">
  {$t(next_cursor ? 'search.count_more' : 'search.count', { values: { count: hits.length } })}
</p>
{#if hits.length}
  <ul class={{ tiles: query.kind === 'picture' }} aria-label={$t('search.results')}>
    {#each hits as hit (hit.path)}
      <HitRow {hit} {place} {source} isTile={query.kind === 'picture'} onview={() => view(hit.path)} />
    {/each}
  </ul>
  {#if next_cursor}<Button onclick={onmore}>{$t('more')}</Button>{/if}
{:else}
  <div class="none">
    <Empty icon={SearchIcon} title={$t('search.none')} text={$t(isFiltered ? 'search.loosen' : 'search.reword')} />
    {#if query.path !== '/'}<Button onclick={() => putInAddress({ in: '/' })}>{$t('search.everywhere')}</Button>{/if}
    {#if unsearched}<small>
        {$t(unsearched.waiting ? 'search.waiting' : 'search.unread', {
          values: { count: unsearched.waiting || unsearched.count },
        })}
      </small>{/if}
  </div>
{/if}

{#if viewed}
  {#await import('#lib/previews/Viewer.svelte') then { default: Viewer }}
    <Viewer
      path={viewed}
      {source}
      onclose={close}
      onprevious={at > 0 ? () => turn(-1) : undefined}
      onnext={at >= 0 && (at < files.length - 1 || next_cursor) ? () => turn(1) : undefined}
    />
  {/await}
{/if}

<style>
  .count {
    margin-bottom: -0.5rem;
    font-size: 0.875rem;
  }
  ul {
    margin-inline: -0.5rem;
  }
  .tiles {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(clamp(8rem, 30vw, 10rem), 1fr));
  }
  .none {
    display: grid;
    gap: 0.6rem;
    justify-items: center;
    padding-bottom: 0.75rem;
    text-align: center;
  }
  .none > :global(.stack) {
    margin-bottom: 0.25rem;
  }
</style>
