<!-- @component The filters that search and Activity share, after those of the page itself. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import { t } from 'svelte-i18n';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import type { Source } from '#lib/api.ts';
  import { nameOf, visible } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import Choice from './Choice.svelte';
  import { NO_DATES, PERIOD_NAMES, periodInAddress } from './dates.ts';
  import FolderChoice from './FolderChoice.svelte';

  interface Props {
    /** Where it looks until another folder is chosen. */
    folder: string;
    source: Source;
    /** The names of the page's own filters in the address. */
    own: string[];
    children: Snippet;
  }

  const { folder, source, own, children }: Props = $props();
  const within = $derived(inAddress('in') || folder);
  const name = $derived(nameOf(within) || $t('filter.folder.any'));
  const isOn = $derived([...own, 'when', 'in'].some(inAddress));
  let isChoosing = $state(false);
  let group = $state<HTMLElement>();

  function choose(path: string): void {
    isChoosing = false;
    void putInAddress({ in: path === folder ? '' : path });
  }

  function clear(): void {
    group?.querySelector('select')?.focus();
    void putInAddress({ ...Object.fromEntries(own.map((each) => [each, ''])), ...NO_DATES, in: '' });
  }
</script>

<div class="wrap filters" role="group" aria-label={$t('filter.all')} bind:this={group}>
  {@render children()}
  <Choice
    name="when"
    label={$t('filter.date')}
    options={['', ...PERIOD_NAMES].map((period) => [period, $t(`filter.date.${period || 'any'}`)])}
    resets={NO_DATES}
  />
  {#if periodInAddress() === 'chosen'}
    {#each ['from', 'to'] as end (end)}
      <label class="end">
        {$t(`filter.date.${end}`)}
        <input
          class="chip"
          type="date"
          min="1000-01-01"
          max="2999-12-31"
          value={inAddress(end)}
          onchange={({ currentTarget }) => currentTarget.validity.valid && putInAddress({ [end]: currentTarget.value })}
        />
      </label>
    {/each}
  {/if}
  <button
    type="button"
    class={['chip row', { on: inAddress('in') }]}
    aria-haspopup="dialog"
    aria-label={$t('filter.folder', { values: { name: visible(name) } })}
    onclick={() => (isChoosing = true)}
  >
    <FolderIcon size={16} /><span><Text text={name} /></span>
  </button>
  {#if isOn}<button type="button" class="link" onclick={clear}>{$t('filter.clear')}</button>{/if}
</div>

{#if isChoosing}<FolderChoice {source} onchoose={choose} onclose={() => (isChoosing = false)} />{/if}

<style>
  .wrap.filters :global(.chip) {
    field-sizing: content;
    gap: 0.35rem;
    width: auto;
    max-width: 15rem;
    min-height: 2.35rem;
    padding: 0.2rem var(--end, 0.8rem) 0.2rem 0.8rem;
    border: 1px solid color-mix(in srgb, var(--edge) 55%, transparent);
    border-radius: 1.2rem;
    background: var(--card);
    color: var(--ink);
    font-size: 0.9rem;
  }
  .wrap.filters :global(.chip.on) {
    border-color: var(--accent);
    background: var(--accent-wash);
    color: var(--accent);
    font-weight: 600;
  }
  span {
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .end {
    display: flex;
    gap: 0.4rem;
    align-items: center;
    color: var(--soft);
    font-size: 0.9rem;
    font-weight: 400;
  }
  .link {
    padding-inline: 0.35rem;
    font-size: 0.9rem;
  }
</style>
