<!-- Above a folder's entries: how many there are, and how they are shown, or what can be done with those selected. -->
<script lang="ts">
  import ArrowDownIcon from '@lucide/svelte/icons/arrow-down';
  import ArrowUpIcon from '@lucide/svelte/icons/arrow-up';
  import GridIcon from '@lucide/svelte/icons/layout-grid';
  import ListIcon from '@lucide/svelte/icons/list';
  import XIcon from '@lucide/svelte/icons/x';
  import type { LucideIcon } from '@lucide/svelte';
  import { t } from 'svelte-i18n';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import { look, SORTS, type Sort } from './look.svelte.ts';
  import type { Selection } from './selection.svelte.ts';
  import Tick from './Tick.svelte';

  interface Props {
    count: number;
    selection: Selection;
    hasColumns: boolean;
    commands: { label: string; icon: LucideIcon; run: () => unknown; danger?: boolean }[];
    onclear: () => void;
  }

  const { count, selection, hasColumns, commands, onclear }: Props = $props();
  const { view, sort, order } = $derived(look.now);
  const Arrow = $derived(order === 'asc' ? ArrowUpIcon : ArrowDownIcon);
  const checked = $derived(selection.size > 0 && (selection.size >= count || 'mixed'));
</script>

<div class="toolbar">
  <div class="line">
    <Tick
      {checked}
      aria-label={$t('files.select_all')}
      onclick={() => (checked === true ? selection.clear() : attempt(() => selection.all(count)))}
    />
    <p class={['grow', { soft: !checked }]} role="status">
      {checked ? $t('files.selected', { values: { count: selection.size } }) : $t('files.items', { values: { count } })}
    </p>
    {#if checked}
      <div class="commands" role="group" aria-label={$t('files.with_selected')}>
        {#each commands as command (command.label)}
          <Button kind={command.danger ? 'danger' : undefined} onclick={command.run}>
            <command.icon size={18} /><span>{command.label}</span>
          </Button>
        {/each}
      </div>
      <Button kind="icon" label={$t('files.select_none')} onclick={onclear}><XIcon size={20} /></Button>
    {:else}
      {#if !hasColumns}
        <select
          aria-label={$t('files.sort')}
          value={sort}
          onchange={({ currentTarget }) => look.sortBy(currentTarget.value as Sort)}
        >
          {#each SORTS as each (each)}<option value={each}>{$t(`files.by.${each}`)}</option>{/each}
        </select>
        <Button kind="icon" label={$t(`files.order.${order}`)} onclick={() => look.sortBy(sort)}>
          <Arrow size={18} />
        </Button>
      {/if}
      <Button
        kind="icon"
        label={$t(view === 'list' ? 'files.as_grid' : 'files.as_list')}
        onclick={() => look.choose({ view: view === 'list' ? 'grid' : 'list' })}
      >
        {#if view === 'list'}<GridIcon size={20} />{:else}<ListIcon size={20} />{/if}
      </Button>
    {/if}
  </div>
  {#if hasColumns}
    <div class="heads" role="group" aria-label={$t('files.sort')}>
      {#each SORTS as each (each)}
        <button
          type="button"
          class={['plain', each]}
          aria-pressed={each === sort}
          title={each === sort ? $t(`files.order.${order}`) : undefined}
          onclick={() => look.sortBy(each)}
        >
          {$t(`files.by.${each}`)}{#if each === sort}<Arrow size={14} />{/if}
        </button>
      {/each}
    </div>
  {/if}
</div>

<style>
  .toolbar {
    position: sticky;
    z-index: 1;
    top: 0;
    margin-bottom: 0.3rem;
    border-bottom: 1px solid var(--line);
    background: var(--card);
  }
  .line {
    display: flex;
    align-items: center;
    min-height: 3.1rem;
  }
  p {
    font-size: 0.9rem;
    line-height: 1.2;
  }
  p:not(.soft) {
    font-weight: 600;
  }
  select {
    width: auto;
    min-height: 2.4rem;
    padding: 0 0.3rem;
    border-color: transparent;
    color: var(--soft);
    font-size: 0.9rem;
    font-weight: 600;
    field-sizing: content;
  }
  .heads {
    display: grid;
    grid-template-columns: var(--columns);
  }
  .heads button {
    display: flex;
    gap: 0.25rem;
    align-items: center;
    height: 2rem;
    padding-right: 1.25rem;
    color: var(--soft);
    font-size: 0.83rem;
    font-weight: 600;
    outline-offset: -3px;
  }
  .heads [aria-pressed='true'] {
    color: var(--ink);
  }
  .name {
    grid-column: 2;
  }
  .size {
    justify-content: end;
  }
  .commands {
    display: flex;
  }
  .commands :global(.button) {
    padding: 0 0.65rem;
    border-color: transparent;
    font-size: 0.9rem;
  }
  @media (width < 78rem) {
    .commands {
      position: fixed;
      inset: auto 0.5rem calc(var(--bar, 0px) + 0.5rem);
      max-width: 30rem;
      margin: auto;
      padding: 0.3rem;
      border: 1px solid var(--line);
      border-radius: 1.2rem;
      background: var(--card);
      box-shadow: 0 6px 28px #0003;
    }
    .commands :global(.button) {
      flex: auto;
      flex-direction: column;
      gap: 0.25rem;
      height: 3.4rem;
      padding: 0;
      border-radius: 0.9rem;
      font-size: 0.68rem;
      letter-spacing: -0.02em;
    }
  }
</style>
