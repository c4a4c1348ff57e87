<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { nameOf, parentOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Search from '#lib/parts/Search.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Steady } from '#lib/steady.svelte.ts';
  import { stepWithArrows } from './arrows.ts';
  import { find } from './find.ts';
  import Marked from './Marked.svelte';

  const { source, onchoose, onclose }: { source: Source; onchoose: (path: string) => void; onclose: () => void } =
    $props();
  let query = $state('');
  const folders = new Steady(() => ({ query, kind: 'folder' as const, ...source }), find, 50);
</script>

<Dialog title={$t('filter.folder.title')} {onclose}>
  <div class="stack tight" {@attach stepWithArrows}>
    <Search label={$t('filter.folder.find')} busy={folders.isStale} bind:query />
    <div class="list stack tight">
      <Load of={folders}>
        {#snippet children({ items, next_cursor })}
          <ul>
            {#if !query.trim()}<li>
                <button type="button" class="plain row" data-hit onclick={() => onchoose('/')}>
                  <strong>{$t('filter.folder.any')}</strong>
                </button>
              </li>{/if}
            {#each items as { path, marks } (path)}
              <li>
                <button type="button" class="plain row" data-hit onclick={() => onchoose(path)}>
                  <FolderIcon size={18} class="soft" />
                  <span class="grow">
                    <Marked text={nameOf(path)} marks={marks.name} />
                    {#if parentOf(path) !== '/'}<small><Text text={parentOf(path)} /></small>{/if}
                  </span>
                </button>
              </li>
            {/each}
          </ul>
          {#if query.trim() && !items.length}<p class="soft" role="status">{$t('search.none')}</p>{/if}
          {#if next_cursor}<Button onclick={() => folders.more()}>{$t('more')}</Button>{/if}
        {/snippet}
      </Load>
    </div>
  </div>
</Dialog>

<style>
  .list {
    height: min(22rem, 50dvh);
    overflow-y: auto;
  }
  button {
    width: 100%;
    min-height: 2.6rem;
    padding: 0.2rem 0.6rem;
    border-radius: 0.6rem;
    outline-offset: -3px;
  }
  button:hover {
    background: var(--sunken);
  }
</style>
