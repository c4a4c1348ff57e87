<!-- @component What one folder loses, gains or has retouched, opening to the files. -->
<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import { locale, t } from 'svelte-i18n';
  import { format, visible } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';
  import { inOrder, isPicture, pathOn, type Folder } from './folders.ts';
  import Tile from './Tile.svelte';
  import Totals from './Totals.svelte';
  import type { Change, Sides } from './tree.ts';

  interface Props {
    folder: Folder;
    part: 'before' | 'after' | 'retouched';
    sides: Sides;
    declined?: SvelteSet<string>;
    startsOpen: boolean;
    onview: (change: Change) => void;
  }

  const { folder, part, sides, declined, startsOpen, onview }: Props = $props();
  const GLIMPSED = 6;
  const { changes } = $derived(folder);
  const name = $derived(folder.path === '/' ? $t('folders.top') : folder.path);
  const side = $derived(part === 'before' ? 'before' : 'after');
  const taken = $derived(declined?.size ? changes.filter(({ path }) => !declined.has(path)) : changes);
  const glimpse = $derived(changes.filter(isPicture).slice(0, GLIMPSED));
  const sign = $derived(taken.length ? { before: '−', after: '+', retouched: '' }[part] : '');
  let toggled = $state<boolean>();
  const open = $derived(toggled ?? startsOpen);
  const ordered = $derived(open ? inOrder(changes, side, $locale ?? 'en') : []);
  let most = $state(24);

  function choose(wanted: boolean): void {
    for (const { path } of changes) declined?.[wanted ? 'delete' : 'add'](path);
  }
</script>

<li class="stack tight">
  <div class="row head">
    {#if declined}
      <input
        type="checkbox"
        aria-label={$t(`folders.${part}.include`, { values: { name: visible(name) } })}
        checked={taken.length === changes.length}
        indeterminate={taken.length > 0 && taken.length < changes.length}
        onchange={({ currentTarget }) => choose(currentTarget.checked)}
      />
    {/if}
    <button type="button" class="plain grow stack tight" aria-expanded={open} onclick={() => (toggled = !open)}>
      <span class="row title">
        <strong class="grow"><Text text={name} /></strong>
        <b class={taken.length ? { before: 'bad', after: 'good', retouched: 'warn' }[part] : 'soft'}>
          {sign}{$format.number(taken.length)}
        </b>
        {#if open}<ChevronDownIcon size={18} class="soft" />{:else}<ChevronRightIcon size={18} class="soft" />{/if}
      </span>
      <!-- Of all, ticked or not, so that the boxes below do not move under the hand. -->
      {#if part !== 'retouched' && changes.some(({ kind }) => kind !== 'renamed')}<Totals {changes} />{/if}
      {#if !open && glimpse.length}
        <span class="glimpse">
          {#each glimpse as change (change)}
            <span class={{ out: declined?.has(change.path) }}>
              <Thumbnail path={pathOn(side, change)} source={sides[side]} />
            </span>
          {/each}
        </span>
      {/if}
    </button>
  </div>
  {#if open}
    <ul class={['tiles', { pairs: part === 'retouched' }]}>
      {#each ordered.slice(0, most) as change (change)}
        <Tile {change} shown={part === 'retouched' ? ['before', 'after'] : [side]} {sides} {declined} {onview} />
      {/each}
    </ul>
    {#if changes.length > most}<button type="button" class="link" onclick={() => (most += 120)}>
        {$t('and_more', { values: { count: changes.length - most } })}
      </button>{/if}
  {/if}
</li>

<style>
  li {
    padding: 0.65rem 0.75rem;
    border: 1px solid var(--line);
    border-radius: 0.9rem;
  }
  .head {
    align-items: start;
  }
  input {
    margin-top: 0.15rem;
  }
  .title {
    gap: 0.4rem;
  }
  b {
    flex: none;
    color: var(--tone, var(--soft));
    font-variant-numeric: tabular-nums;
  }
  .glimpse {
    display: grid;
    grid-template-columns: repeat(6, minmax(0, 3.4rem));
    gap: 0.3rem;
  }
  .glimpse span {
    aspect-ratio: 1;
    border-radius: 0.45rem;
  }
  .out {
    opacity: 0.3;
  }
  .tiles {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(6.5rem, 1fr));
    gap: 0.7rem 0.55rem;
  }
  .pairs {
    grid-template-columns: repeat(auto-fill, minmax(min(100%, 21rem), 1fr));
    gap: 0.9rem;
  }
</style>
