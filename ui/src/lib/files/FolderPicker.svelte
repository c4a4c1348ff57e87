<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import FolderPlusIcon from '@lucide/svelte/icons/folder-plus';
  import { t } from 'svelte-i18n';
  import { childOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { foldersIn } from './folders.ts';
  import { askForFolder } from './naming.ts';
  import { isMine } from './rights.ts';

  let { legend, chosen = $bindable() }: { legend: string; chosen: string[] } = $props();
  let path = $state('/');
  const folders = foldersIn(() => path);

  function toggle(folder: string): void {
    chosen = chosen.includes(folder) ? chosen.filter((each) => each !== folder) : [...chosen, folder];
  }

  async function create(): Promise<void> {
    const { path: folder } = await askForFolder(path);
    chosen = [...chosen, folder];
    await folders.reload();
  }
</script>

<fieldset class="stack tight">
  <legend>{legend}</legend>
  <div class="browser stack tight">
    <div class="row">
      <div class="grow"><Crumbs {path} onpick={(folder) => (path = folder)} /></div>
      {#if isMine(path)}<Button kind="icon" label={$t('files.new_folder')} onclick={create}>
          <FolderPlusIcon size={20} />
        </Button>{/if}
    </div>
    <Load of={folders}>
      {#snippet children({ items, next_cursor })}
        <ul>
          {#if isMine(path)}
            <li class="row">
              <label class="check grow">
                <input type="checkbox" checked={chosen.includes(path)} onchange={() => toggle(path)} />{$t(
                  path === '/' ? 'picker.everything' : 'picker.this',
                )}
              </label>
            </li>
          {/if}
          {#each items as name (name)}
            {const folder = $derived(childOf(path, name))}
            <li class="row">
              <label class="check grow">
                <input
                  type="checkbox"
                  disabled={!isMine(folder)}
                  checked={chosen.includes(folder)}
                  onchange={() => toggle(folder)}
                />
                <FolderIcon size={18} class="soft" /><Text text={name} />
              </label>
              <Button
                kind="icon"
                label={$t('picker.open', { values: { name: visible(name) } })}
                onclick={() => (path = folder)}
              >
                <ChevronRightIcon size={20} />
              </Button>
            </li>
          {/each}
          {#if next_cursor}<li><Button onclick={() => folders.more()}>{$t('more')}</Button></li>{/if}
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
