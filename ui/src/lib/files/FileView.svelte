<!-- A file at its own address. -->
<script lang="ts">
  import { goto } from '$app/navigation';
  import CopyIcon from '@lucide/svelte/icons/copy';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderInputIcon from '@lucide/svelte/icons/folder-input';
  import RenameIcon from '@lucide/svelte/icons/text-cursor-input';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import { downloadUrl, type Source } from '#lib/api.ts';
  import { filesUrl, format, parentOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { copy, move, remove } from './actions.ts';
  import type { Entry } from './listing.svelte.ts';
  import { rename } from './naming.ts';
  import { restore, type Past } from './restore.ts';
  import { isMine } from './rights.ts';

  const { entry, place, source, past }: { entry: Entry; place: string; source: Source; past?: Past } = $props();
  const { path } = $derived(entry);
  const editable = $derived(place === 'main' && isMine(path));

  /** This address leads nowhere now, so Back skips it. */
  const leaveFor = (next: string): Promise<void> => goto(filesUrl(next), { replace: true });

  async function leaveAfter(action: (paths: string[]) => Promise<void>): Promise<void> {
    const from = path;
    await action([from]);
    await leaveFor(parentOf(from));
  }

  async function renameThis(): Promise<void> {
    const from = path;
    const to = await rename(from, async () => void (location.hash === filesUrl(to) && (await leaveFor(from))));
    await leaveFor(to);
  }
</script>

<section class="card">
  <div class="wrap">
    <div class="grow">
      <Crumbs {path} href={(target) => filesUrl(target, place)} />
      <div class="wrap">
        <small>{$format.bytes(entry.size)} · {$format.date(entry.mtime)}</small><Labels labels={entry.labels} />
      </div>
    </div>
    <div class="wrap commands">
      {#if entry.type === 'file'}
        <a class="button" download={entry.name} href={downloadUrl(path, source)}>
          <DownloadIcon size={18} />{$t('download')}
        </a>
      {/if}
      {#if editable}
        <Button kind="icon" label={$t('files.move')} onclick={() => leaveAfter(move)}>
          <FolderInputIcon size={20} />
        </Button>
        <Button kind="icon" label={$t('copy')} onclick={() => copy([path])}><CopyIcon size={20} /></Button>
        <Button kind="icon" label={$t('files.rename')} onclick={renameThis}><RenameIcon size={20} /></Button>
        <Button kind="icon" label={$t('delete')} onclick={() => leaveAfter(remove)}><TrashIcon size={20} /></Button>
      {:else if past && isMine(path)}
        <Button onclick={async () => (await restore(path, past)) && goto(filesUrl(path))}>{$t('story.restore')}</Button>
      {/if}
    </div>
  </div>
  {#if entry.type === 'symlink'}<p class="note">{$t('files.link')} <Text text={entry.target ?? ''} /></p>
  {:else}
    {#await import('#lib/previews/Preview.svelte') then { default: Preview }}<Preview
        {path}
        {source}
        {editable}
      />{/await}
  {/if}
</section>

{#if editable}{#await import('./Details.svelte') then { default: Details }}<Details {entry} />{/await}{/if}

<style>
  .commands {
    flex-wrap: nowrap;
    gap: 0.1rem;
  }
  .commands > :global(.icon) {
    flex-shrink: 1;
  }
</style>
