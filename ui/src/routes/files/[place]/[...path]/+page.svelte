<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import { untrack } from 'svelte';
  import { locale, t } from 'svelte-i18n';
  import { ApiError, call, pages, type Reply } from '#lib/api.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import DropZone from '#lib/files/DropZone.svelte';
  import FileView from '#lib/files/FileView.svelte';
  import FolderView from '#lib/files/FolderView.svelte';
  import { listingOf } from '#lib/files/listing.svelte.ts';
  import { look } from '#lib/files/look.svelte.ts';
  import { placeOfSnapshot, sourceOf } from '#lib/files/places.ts';
  import { filesUrl, format, nameOf, visible } from '#lib/format.ts';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  type Snapshot = Reply<'operator/snapshots/list'>['snapshots'][number];

  const place = $derived(page.params.place ?? 'main');
  const path = $derived(`/${page.params.path ?? ''}`);
  const source = $derived(sourceOf(place));
  const listing = $derived.by(() => {
    const at = [path, source] as const;
    return untrack(() => listingOf(...at));
  });
  const { sort, order } = $derived(look.now);

  $effect(() => {
    const [shown, ordering] = [listing, { sort, order, locale: $locale ?? undefined }];
    void edits.count;
    untrack(() => void shown.reload(ordering));
  });

  const places = new Resource(async () => {
    const [{ branches }, kept] = await Promise.all([
      call('branches/list'),
      session.isOwner ? pages('operator/snapshots/list') : [],
    ]);
    return { branches, snapshots: kept.flatMap(({ snapshots }) => snapshots) };
  });
  const branches = $derived(
    places.value?.branches.filter(({ unmerged, branch }) => unmerged > 0 || `b:${branch}` === place) ?? [],
  );
  const snapshots = $derived(places.value?.snapshots ?? []);
  const snapshot = $derived(snapshots.find((each) => [placeOfSnapshot(each), `c:${each.commit}`].includes(place)));
  const chosen = $derived(snapshot ? placeOfSnapshot(snapshot) : place);
  const past = $derived(source.commit === undefined ? undefined : { commit: source.commit, when: whenOf(snapshot) });
  const isAbsent = $derived(
    place !== 'main' && listing.error instanceof ApiError && listing.error.body.details.path !== undefined,
  );

  function whenOf(shown: Snapshot | undefined): string {
    if (!shown) return $t('files.when_earlier');
    const values = { name: shown.name, date: $format.date(shown.created_at) };
    return $t(shown.kind === 'named' ? 'files.when_named' : 'files.when_scheduled', { values });
  }
</script>

<!-- Others change files too, and the likeliest time is while this page is out of sight. -->
<svelte:document onvisibilitychange={() => document.hidden || listing.reload()} />

<Heading title={$t('nav.files')}>
  {#if place !== 'main' || branches.length + snapshots.length > 0}
    <select
      aria-label={$t('files.place')}
      value={chosen}
      onchange={({ currentTarget }) => goto(filesUrl(path, currentTarget.value), { reset: false })}
    >
      <option value="main">{$t('files.main')}</option>
      {#if past && !snapshot}<option value={place}>{$t('files.earlier')}</option>{/if}
      {#if branches.length}
        <optgroup label={$t('files.branches')}>
          {#each branches as { branch } (branch)}<option value="b:{branch}">{branch}</option>{/each}
        </optgroup>
      {/if}
      {#if snapshots.length}
        <optgroup label={$t('snapshots')}>
          {#each snapshots as each (each.name)}
            <option value={placeOfSnapshot(each)}>
              {each.kind === 'named' ? visible(each.name) : $format.date(each.created_at)}
            </option>
          {/each}
        </optgroup>
      {/if}
    </select>
  {/if}
</Heading>

{#if place !== 'main'}
  <p class="note accent">
    <Text text={past ? $t('files.in_snapshot', { values: { when: past.when } }) : $t('files.in_branch')} />
  </p>
{/if}

{#key listing}
  {#if isAbsent}
    <section class="card">
      <Crumbs {path} href={(target) => filesUrl(target, place)} />
      <Empty
        icon={FolderIcon}
        title={$t(past ? 'files.absent_then' : 'files.absent', { values: { name: visible(nameOf(path)) } })}
      />
    </section>
  {:else}
    {#if listing.error && !listing.value}<Crumbs {path} href={(target) => filesUrl(target, place)} />{/if}
    <Load of={listing}>
      {#snippet children(head)}
        {#if head.entry.type === 'directory'}<FolderView {listing} {head} {place} {source} {past} />
        {:else}<DropZone /><FileView entry={head.entry} {place} {source} {past} />{/if}
      {/snippet}
    </Load>
  {/if}
{/key}

<style>
  select {
    max-width: min(16rem, 56vw);
    min-height: 2.4rem;
    margin-block: -0.4rem;
    padding-block: 0;
  }
</style>
