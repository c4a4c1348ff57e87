<!-- Asks for the folder into which things are moved or copied. -->
<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import FolderPlusIcon from '@lucide/svelte/icons/folder-plus';
  import { tick } from 'svelte';
  import { t } from 'svelte-i18n';
  import { childOf } from '#lib/format.ts';
  import { HeldUp } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import type { Settles } from './dialog.ts';
  import { foldersIn } from './folders.ts';
  import { askForFolder } from './naming.ts';
  import { isMine } from './rights.ts';

  interface Props extends Settles<string> {
    title: string;
    action: string;
    start: string;
    /** What is on its way, which cannot go into itself. */
    paths: ReadonlySet<string>;
    /** A folder in which there would be nothing to do. */
    pointless?: string;
    work: (folder: string) => Promise<unknown>;
  }

  const { title, action, start, paths, pointless, work, settle }: Props = $props();
  let path = $derived(start);
  let browser = $state<HTMLElement>();
  const folders = foldersIn(() => path);

  /** The button that was pressed goes, and would take the focus with it. */
  async function enter(folder: string): Promise<void> {
    path = folder;
    await tick();
    browser?.focus();
  }

  async function create(): Promise<void> {
    await enter((await askForFolder(path)).path);
  }

  async function submit(): Promise<void> {
    await work(path).catch((error: unknown) => {
      // Its gate or its conflict is on show behind this dialog.
      if (error instanceof HeldUp) settle();
      throw error;
    });
    settle(path);
  }
</script>

<Dialog {title} onclose={() => settle()}>
  <Form {action} disabled={!isMine(path) || path === pointless} onsubmit={submit}>
    <div class="browser">
      <div class="row">
        <div class="grow"><Crumbs {path} onpick={enter} /></div>
        {#if isMine(path)}
          <Button kind="icon" label={$t('files.new_folder')} onclick={create}><FolderPlusIcon size={20} /></Button>
        {/if}
      </div>
      <div class="folders" tabindex="-1" bind:this={browser}>
        <Load of={folders}>
          {#snippet children({ items, next_cursor })}
            {#each items as name (name)}
              {const folder = $derived(childOf(path, name))}
              <button type="button" class="plain row" disabled={paths.has(folder)} onclick={() => enter(folder)}>
                <FolderIcon size={20} /><span class="grow"><Text text={name} /></span>
                <ChevronRightIcon size={18} class="soft" />
              </button>
            {:else}<p class="soft">{$t('files.no_folders')}</p>{/each}
            {#if next_cursor}<Button onclick={() => folders.more()}>{$t('more')}</Button>{/if}
          {/snippet}
        </Load>
      </div>
    </div>
    {#snippet others()}<Button onclick={() => settle()}>{$t('cancel')}</Button>{/snippet}
  </Form>
</Dialog>

<style>
  .browser {
    border: 1px solid var(--line);
    border-radius: 0.8rem;
  }
  .browser > .row {
    min-height: 3rem;
    padding: 0.2rem 0.3rem 0.2rem 0.85rem;
    border-bottom: 1px solid var(--line);
  }
  .folders {
    height: min(17rem, 40dvh);
    padding: 0.3rem;
    overflow-y: auto;
    outline: none;
  }
  button {
    width: 100%;
    min-height: 2.75rem;
    padding: 0 0.55rem;
    border-radius: 0.6rem;
    outline-offset: -3px;
  }
  button:hover:enabled {
    background: var(--sunken);
  }
  button > :global(:first-child) {
    color: var(--accent);
  }
  p {
    margin-top: 3rem;
    text-align: center;
  }
</style>
