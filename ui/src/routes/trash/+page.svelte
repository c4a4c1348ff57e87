<script lang="ts">
  import ArrowLeftIcon from '@lucide/svelte/icons/arrow-left';
  import FolderInputIcon from '@lucide/svelte/icons/folder-input';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import UndoIcon from '@lucide/svelte/icons/undo';
  import { tick, untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import { ApiError, call, pages } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import Destination from '#lib/files/Destination.svelte';
  import { answerOf } from '#lib/files/dialog.ts';
  import { isWithin } from '#lib/files/rights.ts';
  import { Selection } from '#lib/files/selection.svelte.ts';
  import Tick from '#lib/files/Tick.svelte';
  import { format, nameOf, parentOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Search from '#lib/parts/Search.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { session } from '#lib/session.svelte.ts';
  import { Steady } from '#lib/steady.svelte.ts';
  import { emptyTrash, keyOf, partsOf, restore, sourceOf, type Item, type Restored } from '#lib/trash/items.ts';
  import KeptApart from '#lib/trash/KeptApart.svelte';
  import Row from '#lib/trash/Row.svelte';

  const query = $derived(inAddress('q'));
  /** The key of the deleted folder that is open, and the path of the one by which it was entered. */
  const [opened, top] = $derived([inAddress('in'), inAddress('top')]);
  const request = $derived(opened ? partsOf(opened) : { query });
  const listing = new Steady(
    () => request,
    async (asked) => {
      try {
        const { entries, next_cursor } = await call('operator/trash/list', asked);
        return { items: entries, next_cursor };
      } catch (error) {
        // The open folder has left the trash, with its last file or as a whole.
        if (!(error instanceof ApiError && error.body.details.problem === 'not_in_trash')) throw error;
        await putInAddress({ in: '', top: '' });
        return { items: [] };
      }
    },
    100,
  );
  const items = $derived(listing.value?.items ?? []);
  const selection = new Selection(async (start, end) => {
    const isShown = end <= items.length || !listing.value?.next_cursor;
    const all = isShown ? items : (await pages('operator/trash/list', request)).flatMap(({ entries }) => entries);
    return all.slice(start, end).map(keyOf);
  });
  const isAll = $derived(items.every((item) => selection.has(keyOf(item))));
  const files = $derived(items.filter(({ type }) => type === 'file'));
  let viewing = $state<string>();
  const at = $derived(files.findIndex((file) => keyOf(file) === viewing));
  let apart = $state.raw<Restored>();
  let card = $state<HTMLElement>();

  $effect(() => {
    void listing.asked;
    untrack(() => selection.clear());
  });

  let seen = edits.count;
  $effect(() => {
    if (seen !== (seen = edits.count)) untrack(() => void listing.reload());
  });

  /** What was pressed goes, and would take the focus with it. */
  async function keepFocus(): Promise<void> {
    await tick();
    if (!document.querySelector('dialog')) card?.focus({ preventScroll: true });
  }

  async function enter(key: string): Promise<void> {
    await putInAddress({ in: key, top: key && (top || partsOf(key).path) }, { step: true });
    await keepFocus();
  }

  function leave(): Promise<void> {
    const { entry_id, path } = partsOf(opened);
    return enter(path !== top && isWithin(path, top) ? entry_id + parentOf(path) : '');
  }

  function open(item: Item): void {
    if (item.type === 'directory') void enter(keyOf(item));
    else viewing = keyOf(item);
  }

  async function bringBack(keys: string[], folder?: string): Promise<void> {
    const restored = await restore(keys, folder, () => (apart = undefined));
    [apart, viewing] = [restored.kept_apart_count ? restored : undefined, undefined];
    selection.set(keys, false);
    await keepFocus();
  }

  async function bringElsewhere(keys: string[]): Promise<void> {
    await answerOf(Destination, {
      title: $t('trash.where', { values: { count: keys.length, name: nameOf(keys[0] ?? '') } }),
      action: $t('trash.here'),
      start: '/',
      paths: new Set<string>(),
      work: (folder: string) => bringBack(keys, folder),
    });
    await keepFocus();
  }

  async function empty(): Promise<void> {
    await emptyTrash().finally(() => listing.reload());
    selection.clear();
  }
</script>

<Heading title={$t('nav.trash')} text={$t('trash.help')}>
  {#if session.isOwner && items.length && !opened && !query}
    <Button kind="danger" onclick={empty}>{$t('trash.empty')}</Button>
  {/if}
</Heading>

{#if apart}{#key apart}<KeptApart restored={apart} onclose={() => (apart = undefined)} />{/key}{/if}

<section class="card" tabindex="-1" aria-label={$t('nav.trash')} bind:this={card}>
  {#if opened}
    {const { path } = $derived(partsOf(opened))}
    <div class="wrap">
      <div class="row grow">
        <Button kind="icon" label={$t('back')} onclick={leave}><ArrowLeftIcon /></Button>
        <div class="grow">
          <h2><Text text={path} /></h2>
          {#if items[0] && !listing.isStale}
            {const dates = $derived({
              deleted: $format.date(items[0].deleted_at),
              until: $format.date(items[0].expires_at),
            })}
            <small>{$t('trash.until', { values: dates })}</small>
          {/if}
        </div>
      </div>
      <Button onclick={() => bringBack([opened])}><UndoIcon size={18} />{$t('trash.restore_folder')}</Button>
    </div>
  {:else}
    <Search
      label={$t('trash.search')}
      busy={listing.isStale}
      bind:query={() => query, (q) => void putInAddress({ q })}
    />
  {/if}
  <Load of={listing}>
    {#snippet children({ next_cursor })}
      {#if items.length}
        <div>
          <div class="head">
            <Tick
              checked={isAll || (selection.size > 0 && 'mixed')}
              aria-label={$t('trash.all')}
              onclick={() => attempt(() => (isAll ? selection.clear() : selection.all(Infinity)))}
            />
            <small aria-live="polite">
              {selection.size ? $t('trash.selected', { values: { count: selection.size } }) : $t('trash.all')}
            </small>
          </div>
          <ul>
            {#each items as item, index (keyOf(item))}
              <li>
                <Row
                  {item}
                  brief={!!opened}
                  ticked={selection.has(keyOf(item))}
                  ontick={({ shiftKey }) =>
                    shiftKey ? void selection.extend(index) : selection.toggle(keyOf(item), index)}
                  onopen={() => open(item)}
                  onrestore={() => bringBack([keyOf(item)])}
                />
              </li>
            {/each}
          </ul>
        </div>
        {#if next_cursor}<Button onclick={() => listing.more()}>{$t('more')}</Button>{/if}
      {:else}<Empty icon={TrashIcon} title={$t(opened ? 'files.none' : query ? 'search.none' : 'trash.none')} />{/if}
    {/snippet}
  </Load>
</section>

{#if selection.size}
  <div class="actions">
    <Button onclick={async () => bringElsewhere(await selection.paths())}>{$t('trash.elsewhere')}</Button>
    <Button
      kind="primary"
      label={$t('trash.restore_some', { values: { count: selection.size } })}
      onclick={async () => bringBack(await selection.paths())}
    >
      {$t('restore')}
    </Button>
  </div>
{/if}

{#if files[at]}
  {const file = $derived(files[at] as Item)}
  {const stepTo = (other: Item | undefined): (() => void) | undefined => other && (() => (viewing = keyOf(other)))}
  {#await import('#lib/previews/Viewer.svelte') then { default: Viewer }}
    <Viewer
      path={file.path}
      source={sourceOf(file)}
      onclose={() => (viewing = undefined)}
      onprevious={stepTo(files[at - 1])}
      onnext={stepTo(files[at + 1])}
    >
      {#snippet actions()}
        <Button kind="icon" label={$t('trash.elsewhere')} onclick={() => bringElsewhere([keyOf(file)])}>
          <FolderInputIcon size={21} />
        </Button>
        <Button
          kind="icon"
          label={$t('trash.restore_one', { values: { name: visible(nameOf(file.path)) } })}
          onclick={() => bringBack([keyOf(file)])}
        >
          <UndoIcon size={21} />
        </Button>
      {/snippet}
    </Viewer>
  {/await}
{/if}

<style>
  section {
    outline: none;
  }
  h2 {
    overflow-wrap: anywhere;
  }
  .head {
    display: flex;
    gap: 0.15rem;
    align-items: center;
    margin-bottom: 0.25rem;
    padding-inline: 0.15rem;
    border-bottom: 1px solid var(--line);
  }
  div:has(> .head) {
    margin-inline: -0.5rem;
  }
</style>
