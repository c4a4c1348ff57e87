<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import FolderPlusIcon from '@lucide/svelte/icons/folder-plus';
  import { t } from 'svelte-i18n';
  import { call, MAIN, pages } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { childOf, visible } from '#lib/format.ts';
  import { ownMerge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  let { legend, chosen = $bindable() }: { legend: string; chosen: string[] } = $props();
  let path = $state('/');
  const folders = new Resource(async () =>
    (await pages('files/list', { path, ...MAIN, limit: 10_000 }))
      .flatMap(({ entries }) => entries)
      .filter(({ type }) => type === 'directory'),
  );
  const mayGive = (folder: string): boolean =>
    session.box?.person?.folders.some((own) => own === '/' || `${folder}/`.startsWith(`${own}/`)) ?? false;

  function toggle(folder: string): void {
    chosen = chosen.includes(folder) ? chosen.filter((each) => each !== folder) : [...chosen, folder];
  }

  async function create(): Promise<void> {
    const name = await ask({ title: $t('files.new_folder'), action: $t('create'), input: { label: $t('name') } });
    const folder = childOf(path, name.trim());
    await ownMerge($t('files.intent.folder'), (branch) => call('files/mkdir', { path: folder, branch }));
    chosen = [...chosen, folder];
    await folders.reload();
  }
</script>

<fieldset class="stack tight">
  <legend>{legend}</legend>
  <div class="browser stack tight">
    <div class="row">
      <div class="grow"><Crumbs {path} onpick={(folder) => (path = folder)} /></div>
      {#if mayGive(path)}<Button kind="icon" label={$t('files.new_folder')} onclick={create}>
          <FolderPlusIcon size={20} />
        </Button>{/if}
    </div>
    <Load of={folders}>
      {#snippet children(entries)}
        <ul>
          {#if mayGive(path)}
            <li class="row">
              <label class="check grow">
                <input type="checkbox" checked={chosen.includes(path)} onchange={() => toggle(path)} />{$t(
                  path === '/' ? 'picker.everything' : 'picker.this',
                )}
              </label>
            </li>
          {/if}
          {#each entries as entry (entry.path)}
            <li class="row">
              <label class="check grow">
                <input
                  type="checkbox"
                  disabled={!mayGive(entry.path)}
                  checked={chosen.includes(entry.path)}
                  onchange={() => toggle(entry.path)}
                />
                <FolderIcon size={18} class="soft" /><Text text={entry.name} />
              </label>
              <Button
                kind="icon"
                label={$t('picker.open', { values: { name: visible(entry.name) } })}
                onclick={() => (path = entry.path)}
              >
                <ChevronRightIcon size={20} />
              </Button>
            </li>
          {/each}
        </ul>
      {/snippet}
    </Load>
  </div>
  <div class="wrap">
    {#each chosen as folder (folder)}
      <button
        type="button"
        class="tag accent"
        aria-label={$t('picker.remove', { values: { name: visible(folder) } })}
        onclick={() => toggle(folder)}
      >
        <Text text={folder === '/' ? $t('picker.everything') : folder} /> ×
      </button>
    {/each}
  </div>
</fieldset>

<style>
  .browser {
    padding: 0.3rem 0.4rem 0.4rem 0.85rem;
    border: 1px solid var(--line);
    border-radius: 0.8rem;
    gap: 0;
  }
  ul {
    max-height: 16rem;
    padding-left: 0.25rem;
    overflow-y: auto;
  }
  li {
    min-height: 2.6rem;
  }
  .tag {
    min-height: 1.8rem;
    border: 0;
  }
</style>
