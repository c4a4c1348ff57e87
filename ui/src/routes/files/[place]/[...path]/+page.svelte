<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderPlusIcon from '@lucide/svelte/icons/folder-plus';
  import PencilIcon from '@lucide/svelte/icons/pencil';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import { call, downloadUrl, MAIN, type Source } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import LabelEditor from '#lib/files/LabelEditor.svelte';
  import Listing from '#lib/files/Listing.svelte';
  import Preview from '#lib/previews/Preview.svelte';
  import Story from '#lib/files/Story.svelte';
  import Uploader from '#lib/files/Uploader.svelte';
  import { childOf, filesUrl, format, nameOf, parentOf, visible } from '#lib/format.ts';
  import { ownMerge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Search from '#lib/parts/Search.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const place = $derived(page.params.place ?? 'main');
  const path = $derived(`/${page.params.path ?? ''}`);
  const source: Source = $derived(
    place.startsWith('b:')
      ? { branch: place.slice(2) }
      : { ...MAIN, commit: place.startsWith('c:') ? place.slice(2) : undefined },
  );
  let query = $derived(path && '');
  /** Counts changes made here, so that what shows them loads again. */
  let edits = $state(0);

  const places = new Resource(async () => ({
    branches: (await call('branches/list')).branches.filter(
      ({ unmerged, branch }) => unmerged > 0 || `b:${branch}` === place,
    ),
    snapshots: session.isOwner ? (await call('operator/snapshots/list')).snapshots : [],
  }));
  const entry = new Resource(async () => {
    const [first] = (await call('files/list', { path, ...source, limit: 1 })).entries;
    return first?.path.normalize() === path.normalize() && first.type !== 'directory' ? first : null;
  });
  const isMine = $derived(session.box?.person?.folders.some((own) => own === '/' || `${path}/`.startsWith(`${own}/`)));
  const editable = $derived(place === 'main' && isMine);

  async function change(intent: string, work: (branch: string) => Promise<unknown>, next: string): Promise<void> {
    await ownMerge(intent, work);
    await goto(filesUrl(next));
    edits++;
  }

  async function createFolder(): Promise<void> {
    const name = await ask({ title: $t('files.new_folder'), action: $t('create'), input: { label: $t('name') } });
    await change(
      $t('files.intent.folder'),
      (branch) => call('files/mkdir', { path: childOf(path, name.trim()), branch }),
      path,
    );
  }

  async function rename(): Promise<void> {
    const name = await ask({
      title: $t('files.rename'),
      text: $t('files.rename_help'),
      action: $t('files.rename'),
      input: { label: $t('name'), value: nameOf(path) },
    });
    const to = name.startsWith('/') ? name : childOf(parentOf(path), name);
    if (to !== path)
      await change($t('files.intent.rename'), (branch) => call('files/move', { from: path, to, branch }), to);
  }

  async function remove(): Promise<void> {
    await ask({
      title: $t('files.delete_title', { values: { name: nameOf(path) } }),
      text: $t('files.delete_help'),
      action: $t('delete'),
      danger: true,
    });
    await change(
      $t('files.intent.delete'),
      (branch) => call('files/delete', { path, recursive: true, branch }),
      parentOf(path),
    );
    tell($t('files.deleted'));
  }

  async function restore(commit: string): Promise<void> {
    await ask({ title: $t('story.restore'), text: $t('files.restore_help'), action: $t('restore') });
    await call('operator/commits/restore', { commit, path });
    tell($t('story.restored'));
    await goto(filesUrl(path));
  }
</script>

<Heading title={$t('nav.files')}>
  <select
    aria-label={$t('files.place')}
    value={place}
    onchange={({ currentTarget }) => goto(filesUrl('/', currentTarget.value))}
  >
    <option value="main">{$t('files.main')}</option>
    {#if places.value?.branches.length}
      <optgroup label={$t('files.branches')}>
        {#each places.value.branches as { branch } (branch)}<option value="b:{branch}">{branch}</option>{/each}
      </optgroup>
    {/if}
    {#if places.value?.snapshots.length}
      <optgroup label={$t('snapshots')}>
        {#each places.value.snapshots as snapshot (snapshot.name)}<option value="c:{snapshot.commit}">
            {snapshot.kind === 'named' ? visible(snapshot.name) : $format.date(snapshot.created_at)}
          </option>{/each}
      </optgroup>
    {/if}
  </select>
</Heading>

{#if place !== 'main'}<p class="note accent">{$t(source.commit ? 'files.in_snapshot' : 'files.in_branch')}</p>{/if}

<section class="card">
  <Crumbs {path} href={(target) => filesUrl(target, place)} />
  <Load of={entry}>
    {#snippet children(file)}
      <div class="wrap">
        {#if file?.type === 'file'}<a class="button" download={file.name} href={downloadUrl(path, source)}>
            <DownloadIcon size={18} />{$t('download')}
          </a>{/if}
        {#if editable && !file}
          <Uploader folder={path} ondone={() => edits++} />
          <Button onclick={createFolder}><FolderPlusIcon size={18} />{$t('files.new_folder')}</Button>
        {/if}
        {#if editable && path !== '/'}
          <Button onclick={rename}><PencilIcon size={18} />{$t('files.rename')}</Button>
          <Button kind="danger" onclick={remove}><TrashIcon size={18} />{$t('delete')}</Button>
        {/if}
        {#if source.commit && isMine}{const commit = $derived(source.commit)}<Button onclick={() => restore(commit)}>
            {$t('story.restore')}
          </Button>{/if}
      </div>
      {#if !file}<Search label={$t('files.search')} bind:query />{/if}
      {#key edits}
        {#if !file}<Listing {path} {place} {source} {query} />
        {:else if file.type === 'symlink'}<p class="note">{$t('files.link')} <Text text={file.target ?? ''} /></p>
        {:else}<Preview {path} {source} />{/if}
      {/key}
    {/snippet}
  </Load>
</section>

{#if editable && path !== '/' && entry.value !== undefined}
  <div class="columns">
    <section class="card">
      <h2>{$t('story.title')}</h2>
      {#key edits}<Story {path} onchange={() => edits++} />{/key}
    </section>
    <section class="card">
      <h2>{$t('labels')}</h2>
      <LabelEditor {path} onchange={() => edits++} />
    </section>
  </div>
{/if}

<style>
  select {
    max-width: 16rem;
  }
  .columns {
    align-items: start;
  }
</style>
