<script lang="ts">
  import { goto } from '$app/navigation';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import FolderPlusIcon from '@lucide/svelte/icons/folder-plus';
  import InfoIcon from '@lucide/svelte/icons/info';
  import { t } from 'svelte-i18n';
  import { call, MAIN, type Source } from '#lib/api.ts';
  import { filesUrl, nameOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import Text from '#lib/parts/Text.svelte';
  import FileSearch from '#lib/search/FileSearch.svelte';
  import { session } from '#lib/session.svelte.ts';
  import UploadButtons from '#lib/uploads/UploadButtons.svelte';
  import { download } from './actions.ts';
  import { dropInto } from './dragging.ts';
  import DropZone from './DropZone.svelte';
  import Entries from './Entries.svelte';
  import type { Entry, Head, Listing } from './listing.svelte.ts';
  import { newFolder } from './naming.ts';
  import { restore, type Past } from './restore.ts';
  import { isMine, isWithin } from './rights.ts';

  interface Props {
    listing: Listing;
    head: Head;
    place: string;
    source: Source;
    past?: Past;
  }

  const { listing, head, place, source, past }: Props = $props();
  const { path } = $derived(head.entry);
  const editable = $derived(place === 'main' && isMine(path));
  const ownBelow = $derived(session.box?.person?.folders.filter((own) => isWithin(own, path)) ?? []);
  let entries = $state<ReturnType<typeof Entries>>();
  let detailed = $state.raw<Entry>();

  async function create(): Promise<void> {
    const made = await newFolder(path);
    await entries?.show(made);
  }

  /** A file has a page of its own. */
  async function showDetails(of: string): Promise<void> {
    const { entry } = await call('operator/folders/window', { path: of, ...MAIN, limit: 0 });
    if (entry.type === 'directory') detailed = entry;
    else await goto(filesUrl(of));
  }
</script>

<DropZone folder={editable ? path : undefined} />

<section class="card">
  <div class="wrap">
    <div class="row grow where">
      <div class="wrap grow">
        <Crumbs {path} href={(target) => filesUrl(target, place)} attach={place === 'main' ? dropInto : undefined} />
        <Labels labels={head.entry.labels} />
      </div>
      {#if editable && path !== '/'}
        <Button kind="icon" label={$t('files.folder_details')} onclick={() => (detailed = head.entry)}>
          <InfoIcon size={20} />
        </Button>
      {/if}
      {#if head.count > 0}
        <Button kind="icon" label={$t('files.download_folder')} onclick={() => download([path], source)}>
          <DownloadIcon size={20} />
        </Button>
      {/if}
    </div>
    {#if editable}
      <div class="wrap adding">
        <Button onclick={create}><FolderPlusIcon size={18} />{$t('files.new_folder')}</Button>
        <UploadButtons folder={path} />
      </div>
    {:else if past && isMine(path)}
      <Button onclick={async () => (await restore(path, past)) && goto(filesUrl(path))}>
        {$t(path === '/' ? 'files.restore_all' : 'files.restore_folder')}
      </Button>
    {/if}
  </div>
  {#if place === 'main' && !editable && ownBelow.length > 0}
    <p class="note wrap">
      {$t('files.yours', { values: { count: ownBelow.length } })}
      {#each ownBelow as own (own)}<a class="link" href={filesUrl(own)}><Text text={own.slice(1)} /></a>{/each}
    </p>
  {/if}
  <FileSearch folder={path} {place} {source}>
    {#if head.count > 0}
      <Entries bind:this={entries} {listing} {head} {place} {source} {past} ondetails={showDetails} />
    {:else if session.box?.person?.folders.length === 0}
      <Empty icon={FolderIcon} title={$t('files.no_own')} text={$t('files.no_own_help')} />
    {:else}<Empty icon={FolderIcon} title={$t('files.none')} text={editable ? $t('files.none_help') : undefined} />{/if}
  </FileSearch>
</section>

{#if detailed}
  {const entry = $derived(detailed)}
  <Dialog wide title={nameOf(entry.path)} onclose={() => (detailed = undefined)}>
    {#await import('./Details.svelte') then { default: Details }}<Details {entry} />{/await}
  </Dialog>
{/if}

<style>
  .where {
    gap: 0;
    min-width: min(100%, 18rem);
  }
  @media (width < 34rem) {
    .adding {
      flex-wrap: nowrap;
    }
    /* Its words stay for a screen reader. */
    .adding > :global(.button) {
      gap: 0;
      font-size: 0;
    }
  }
</style>
