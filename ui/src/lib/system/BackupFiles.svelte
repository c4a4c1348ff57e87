<script lang="ts">
  import { untrack } from 'svelte';
  import UndoIcon from '@lucide/svelte/icons/undo-2';
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { childOf, format, nameOf, parentOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import EntryIcon from '#lib/parts/EntryIcon.svelte';
  import Form from '#lib/parts/Form.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { detailsOf } from '#lib/problems.ts';
  import { Paged } from '#lib/resource.svelte.ts';

  interface Props {
    keys: { backup_id: string; password: string; passphrase?: string };
    place: { snapshot?: string; from_tree?: string; path: string };
    /** This version needs the passphrase, though the last did not. */
    onlocked: () => void;
    ondone: () => void;
  }

  let { keys, place = $bindable(), onlocked, ondone }: Props = $props();
  /** The last first page. It outlasts a failure, so that another version can still be chosen. */
  let shown = $state.raw<Reply<'operator/backups/browse'>>();
  let picked = $state<{ path: string; into: string }>();
  const entries = new Paged(async (cursor) => {
    const asked = { ...place };
    const request = { ...untrack(() => keys), ...asked, versions: true, cursor };
    const page = await call('operator/backups/browse', request).catch((error: unknown) => {
      if (detailsOf(error).secret_required) onlocked();
      throw error;
    });
    if (!cursor && JSON.stringify(asked) === JSON.stringify(place)) shown = page;
    return { items: page.entries, next_cursor: page.next_cursor };
  });
  const version = $derived({ snapshot: shown?.snapshot, from_tree: shown?.from_tree });
  const isListed = $derived(!!entries.value && shown?.fetch_bytes === undefined);

  function pick(path: string): void {
    picked = { path, into: parentOf(path) };
  }

  async function bringBack(): Promise<void> {
    if (picked) await call('operator/backups/bring_back', { ...keys, ...version, ...picked });
    ondone();
  }

  async function fetchVersion(): Promise<void> {
    await call('operator/backups/fetch', { backup_id: keys.backup_id, password: keys.password, ...version });
    ondone();
  }
</script>

{#if picked && shown}
  {const values = $derived({ name: nameOf(picked.path), date: $format.date(shown.time) })}
  <Form action={$t('backup.bring')} onsubmit={bringBack}>
    <p><Text text={$t(picked.path === '/' ? 'backup.bring_all_what' : 'backup.bring_what', { values })} /></p>
    <label>
      {$t('backup.bring_into')}
      <input name="into" required autocapitalize="none" bind:value={picked.into} {@attach (input) => input.focus()} />
      <small>{$t('backup.bring_into_help')}</small>
    </label>
    {#snippet others()}<Button onclick={() => (picked = undefined)}>{$t('backup.bring_other')}</Button>{/snippet}
  </Form>
{:else}
  {#if shown}
    <div class="columns">
      <label>
        {$t('backup.version')}
        <select bind:value={() => place.snapshot ?? shown?.snapshot, (snapshot) => (place.snapshot = snapshot)}>
          {#each shown.versions ?? [] as { snapshot, time } (snapshot)}
            <option value={snapshot}>{$format.date(time)}</option>
          {/each}
        </select>
      </label>
      {#if shown.trees && shown.trees.length > 1}
        <label>
          {$t('backup.tree')}
          <select
            bind:value={() => place.from_tree ?? shown?.from_tree, (from_tree) => (place = { from_tree, path: '/' })}
          >
            {#each shown.trees as tree (tree)}<option>{tree}</option>{/each}
          </select>
        </label>
      {/if}
    </div>
  {/if}
  {#if entries.value && shown?.fetch_bytes !== undefined}
    <p class="note">{$t('backup.fetch_help', { values: { size: $format.bytes(shown.fetch_bytes) } })}</p>
    <div><Button kind="primary" onclick={fetchVersion}>{$t('backup.fetch')}</Button></div>
  {:else}
    <div class="wrap">
      <div class="grow"><Crumbs path={place.path} onpick={(path) => (place.path = path)} /></div>
      <Button disabled={!isListed} onclick={() => pick(place.path)}>
        {$t(place.path === '/' ? 'backup.bring_all' : 'backup.bring_folder')}
      </Button>
    </div>
    <List of={entries}>
      {#snippet empty()}<p class="note">{$t('backup.browse_empty')}</p>{/snippet}
      {#snippet row({ name, type, size, mtime })}
        {const path = $derived(childOf(place.path, name))}
        <div class="row">
          <EntryIcon {type} {name} />
          <div class="grow">
            {#if type === 'directory'}
              <button type="button" class="link" onclick={() => (place.path = path)}><Text text={name} /></button>
            {:else}<Text text={name} />{/if}
            {#if type === 'file'}<small>{$format.bytes(size)} · {$format.date(mtime)}</small>{/if}
          </div>
          {#if type !== 'symlink'}
            <Button label={$t('backup.bring_named', { values: { name: visible(name) } })} onclick={() => pick(path)}>
              <UndoIcon size={18} /><span class="word">{$t('backup.bring')}</span>
            </Button>
          {/if}
        </div>
      {/snippet}
    </List>
  {/if}
{/if}

<style>
  .link {
    max-width: 100%;
    overflow-wrap: anywhere;
  }
  @media (width < 34rem) {
    .word {
      display: none;
    }
  }
</style>
