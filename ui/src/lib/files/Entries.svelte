<!-- What a folder holds, and what is done with the selection. -->
<script lang="ts">
  import { goto } from '$app/navigation';
  import { page } from '$app/state';
  import CopyIcon from '@lucide/svelte/icons/copy';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderInputIcon from '@lucide/svelte/icons/folder-input';
  import HistoryIcon from '@lucide/svelte/icons/history';
  import InfoIcon from '@lucide/svelte/icons/info';
  import RenameIcon from '@lucide/svelte/icons/text-cursor-input';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { filesUrl } from '#lib/format.ts';
  import { copy, download, move, remove } from './actions.ts';
  import Items from './Items.svelte';
  import { isForPage } from './keys.ts';
  import type { Entry, Head, Listing } from './listing.svelte.ts';
  import { look } from './look.svelte.ts';
  import { rename } from './naming.ts';
  import Opened, { view } from './Opened.svelte';
  import { restore, type Past } from './restore.ts';
  import { isMine } from './rights.ts';
  import { Selection } from './selection.svelte.ts';
  import Toolbar from './Toolbar.svelte';

  interface Props {
    listing: Listing;
    head: Head;
    place: string;
    source: Source;
    past?: Past;
    ondetails: (path: string) => unknown;
  }

  type Action = (paths: [string, ...string[]]) => unknown;

  const { listing, head, place, source, past, ondetails }: Props = $props();
  const COLUMNS_FROM = 640;
  const selection = new Selection((start, end) => listing.paths(start, end));
  let items = $state<ReturnType<typeof Items>>();
  let cursor = $state(-1);
  let width = $state(0);
  const shape = $derived(look.now.view === 'grid' ? 'tile' : width < COLUMNS_FROM ? 'line' : 'columns');
  const editable = $derived(place === 'main' && isMine(head.entry.path));
  const version = $derived(head.version);

  $effect(() => (void version, selection.unanchor()));
  $effect(() => void (cursor >= head.count && (cursor = head.count - 1)));

  // Another order, or another shape, is read from its start.
  let looked = look.now;
  $effect(() => {
    if (looked === look.now) return;
    [looked, cursor] = [look.now, -1];
    scrollTo(0, 0);
  });

  /** Scrolls to something new, and puts the cursor on it. */
  export async function show(path: string): Promise<void> {
    await listing.reload();
    const index = listing.placeOf(path) ?? (await listing.paths(0, head.count)).indexOf(path);
    if (index >= 0) items?.moveTo(index);
  }

  function clear(): void {
    selection.clear();
    // The button that was pressed goes with the selection.
    items?.focus();
  }

  /** On the selection, or else on the entry under the cursor. */
  async function act(action: Action, { keeps = false } = {}): Promise<void> {
    const selected = await selection.paths();
    const [first = listing.at(cursor)?.path, ...rest] = selected;
    if (first === undefined) return;
    await action([first, ...rest]);
    if (!keeps) clear();
  }

  const renameOne: Action = async ([path]) => show(await rename(path));

  const commands = $derived.by(() => {
    const isOne = selection.size === 1;
    return [
      {
        label: $t('download'),
        icon: DownloadIcon,
        run: () => act((paths) => download(paths, source), { keeps: true }),
      },
      editable && { label: $t('files.move'), icon: FolderInputIcon, run: () => act(move) },
      place === 'main' && { label: $t('copy'), icon: CopyIcon, run: () => act(copy) },
      editable && isOne && { label: $t('files.rename'), icon: RenameIcon, run: () => act(renameOne) },
      editable &&
        isOne && {
          label: $t('files.details'),
          icon: InfoIcon,
          run: () => act(([path]) => ondetails(path), { keeps: true }),
        },
      editable && { label: $t('delete'), icon: TrashIcon, run: () => act(remove), danger: true },
      past && isOne && { label: $t('restore'), icon: HistoryIcon, run: () => act(([path]) => restore(path, past)) },
    ].filter((command) => !!command);
  });

  function onkeydown(event: KeyboardEvent): void {
    if (!isForPage(event)) return;
    const { key, ctrlKey, metaKey, target } = event;
    const canChange = editable && (selection.size > 0 || (target as Element).matches('[role=grid]'));
    let work: () => unknown;
    if ((ctrlKey || metaKey) && key.toLowerCase() === 'a') work = () => selection.all(head.count);
    else if (key === 'Escape' && selection.size > 0) work = clear;
    else if (canChange && (key === 'Delete' || (metaKey && key === 'Backspace'))) work = () => act(remove);
    else if (canChange && key === 'F2' && selection.size < 2) work = () => act(renameOne);
    else return;
    event.preventDefault();
    if (!event.repeat) void attempt(work, document.querySelector('.toolbar'));
  }

  function open({ path, type }: Entry, index: number): Promise<void> {
    return type === 'file' ? view(path, index, place) : goto(filesUrl(path, place));
  }
</script>

<svelte:window {onkeydown} />

<div class={{ selecting: selection.size > 0 }} bind:clientWidth={width}>
  <Toolbar count={head.count} {selection} hasColumns={shape === 'columns'} {commands} onclear={clear} />
  {#if width}
    <Items
      bind:this={items}
      bind:cursor
      {listing}
      {head}
      {place}
      {source}
      {selection}
      {shape}
      {width}
      movable={editable}
      onopen={open}
    />
  {/if}
</div>

{#if page.state.file}
  <Opened file={page.state.file} {listing} {head} {place} {source} onstep={(index) => (cursor = index)} />
{/if}

<style>
  div {
    --columns: 2.5rem 1fr 11.5rem 6.5rem 5.5rem;
    margin: -0.35rem -0.55rem -0.3rem;
  }
  div > :global(.items) {
    isolation: isolate;
  }
  @media (width < 78rem) {
    .selecting {
      padding-bottom: 3.5rem;
    }
  }
</style>
