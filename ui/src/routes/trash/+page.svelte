<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import UndoIcon from '@lucide/svelte/icons/undo';
  import { t } from 'svelte-i18n';
  import { ApiError, call, MAIN, type Reply } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import Preview from '#lib/previews/Preview.svelte';
  import { DAY, format, nameOf, parentOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import EntryIcon from '#lib/parts/EntryIcon.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import List from '#lib/parts/List.svelte';
  import Search from '#lib/parts/Search.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  type Entry = Reply<'operator/trash/list'>['entries'][number];

  let query = $state('');
  let viewing = $state.raw<{ entry: Entry; path: string; type: string }>();
  const chosen = new SvelteSet<Entry>();
  const entries = new Paged(async (cursor) => {
    const page = await call('operator/trash/list', { query, cursor, limit: 100 });
    if (!cursor) chosen.clear();
    return { items: page.entries, next_cursor: page.next_cursor };
  });
  const inside = new Paged(async (cursor) => {
    if (viewing?.type !== 'directory') return { items: [] };
    const page = await call('files/list', {
      path: viewing.path,
      ...MAIN,
      commit: viewing.entry.held_in,
      cursor,
      limit: 100,
    });
    return { items: page.entries, next_cursor: page.next_cursor };
  });

  function askWhere(path: string, text?: string): Promise<string> {
    return ask({
      title: $t('trash.elsewhere'),
      text,
      action: $t('restore'),
      input: { label: $t('trash.to'), value: path },
    });
  }

  /** Restoring never overwrites, so a name that is taken is asked about. */
  async function restoreOne({ entry_id, path }: Entry, to?: string): Promise<void> {
    for (;;) {
      try {
        return void (await call('operator/trash/restore', { entry_id, to }));
      } catch (error) {
        if (!(error instanceof ApiError) || error.body.code !== 'already_exists') throw error;
        to = await askWhere(
          to ?? path.replace(/(\.[^./]+)?$/, ` (${$t('trash.suffix')})$1`),
          $t('trash.taken', { values: { path: to ?? path } }),
        );
      }
    }
  }

  async function restore(some: Entry[], to?: string): Promise<void> {
    viewing = undefined;
    try {
      // A folder goes back before what was deleted from it earlier.
      for (const entry of some.toSorted((a, b) => a.path.length - b.path.length)) await restoreOne(entry, to);
    } finally {
      await entries.reload();
    }
    tell($t('trash.restored', { values: { count: some.length } }));
  }

  async function emptyTrash(): Promise<void> {
    await ask({ title: $t('trash.empty'), text: $t('trash.empty_help'), action: $t('trash.empty'), danger: true });
    const { kept } = await call('operator/trash/empty');
    tell($t(kept ? 'trash.emptied_kept' : 'trash.emptied'));
    await entries.reload();
  }
</script>

<Heading title={$t('nav.trash')} text={$t('trash.help')}>
  {#if session.isOwner && entries.value?.items.length}<Button kind="danger" onclick={emptyTrash}>
      {$t('trash.empty')}
    </Button>{/if}
</Heading>

<section class="card">
  <Search label={$t('trash.search')} bind:query />
  <List of={entries}>
    {#snippet empty()}<Empty icon={TrashIcon} title={$t(query ? 'search.none' : 'trash.none')} />{/snippet}
    {#snippet row(entry)}
      {const name = $derived(visible(nameOf(entry.path)))}
      {const days = $derived(Math.max(0, Math.ceil((Date.parse(entry.expires_at) - Date.now()) / DAY)))}
      <div class="row">
        <input
          type="checkbox"
          aria-label={$t('trash.choose', { values: { name } })}
          checked={chosen.has(entry)}
          onchange={() => chosen.delete(entry) || chosen.add(entry)}
        />
        <button
          type="button"
          class="plain row grow"
          onclick={() => (viewing = { entry, path: entry.path, type: entry.type })}
        >
          <EntryIcon type={entry.type} {name} />
          <span class="grow">
            <strong>{name}</strong>
            <small>
              <Text text={parentOf(entry.path)} /> · {entry.type === 'directory'
                ? $t('files.count', { values: { count: entry.files } })
                : $format.bytes(entry.bytes)}
            </small>
            <span class={['tag', days <= 1 && 'bad']}>{$t('trash.days', { values: { count: days } })}</span>
          </span>
        </button>
        <Button kind="icon" label={$t('trash.restore_one', { values: { name } })} onclick={() => restore([entry])}>
          <UndoIcon />
        </Button>
      </div>
    {/snippet}
  </List>
</section>

{#if chosen.size}
  <div class="actions">
    <Button onclick={() => entries.value?.items.forEach((entry) => chosen.add(entry))}>{$t('trash.all')}</Button>
    <Button kind="primary" onclick={() => restore([...chosen])}>
      {$t('trash.restore_some', { values: { count: chosen.size } })}
    </Button>
  </div>
{/if}

{#if viewing}
  {const { entry, path, type } = $derived(viewing)}
  <Dialog wide title={path} onclose={() => (viewing = undefined)}>
    <small>{$t('trash.deleted', { values: { date: $format.date(entry.deleted_at) } })}</small>
    {#if path !== entry.path}<button
        type="button"
        class="link"
        onclick={() => (viewing = { entry, path: parentOf(path), type: 'directory' })}
      >
        {$t('back')}
      </button>{/if}
    {#if type === 'directory'}
      <List of={inside}>
        {#snippet empty()}<p class="note">{$t('files.none')}</p>{/snippet}
        {#snippet row(item)}<button
            type="button"
            class="plain row"
            onclick={() => (viewing = { entry, path: item.path, type: item.type })}
          >
            <EntryIcon {...item} /><Text text={item.name} />
          </button>{/snippet}
      </List>
    {:else if type === 'file'}<Preview {path} source={{ ...MAIN, commit: entry.held_in }} />{/if}
    <div class="wrap">
      <Button kind="primary" onclick={() => restore([entry])}>
        {$t('trash.restore_one', { values: { name: visible(nameOf(entry.path)) } })}
      </Button>
      <Button onclick={async () => restore([entry], await askWhere(entry.path))}>{$t('trash.elsewhere')}</Button>
    </div>
  </Dialog>
{/if}
