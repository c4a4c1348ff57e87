<!-- A folder's entries as a list or a grid, selected and opened by mouse, touch and keyboard. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { visible } from '#lib/format.ts';
  import Windowed from '#lib/parts/Windowed.svelte';
  import { folderName } from './actions.ts';
  import { dropInto, endDrag, startDrag } from './dragging.ts';
  import Item from './Item.svelte';
  import { stepOf } from './keys.ts';
  import type { Entry, Head, Listing } from './listing.svelte.ts';
  import { longPress } from './long-press.ts';
  import type { Selection } from './selection.svelte.ts';

  interface Props {
    listing: Listing;
    head: Head;
    place: string;
    source: Source;
    selection: Selection;
    shape: 'line' | 'columns' | 'tile';
    width: number;
    movable: boolean;
    /** The entry that the keys act on, or -1. */
    cursor: number;
    onopen: (entry: Entry, index: number) => unknown;
  }

  let {
    listing,
    head,
    place,
    source,
    selection,
    shape,
    width,
    movable,
    cursor = $bindable(),
    onopen,
  }: Props = $props();
  const id = $props.id();
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const { count } = $derived(head);
  const columns = $derived(
    shape === 'tile' ? Math.max(2, Math.floor(width / ((width < 30 * rem ? 6.5 : 9) * rem))) : 1,
  );
  const height = $derived(
    Math.round({ line: 3.6 * rem, columns: 3.25 * rem, tile: width / columns + 2.8 * rem }[shape]),
  );
  let windowed = $state<ReturnType<typeof Windowed>>();
  let drawn = $state.raw({ start: 0, end: 0, top: 0 });
  let isTouched = $state(false);
  const isCursorDrawn = $derived(cursor >= drawn.start * columns && cursor < Math.min(count, drawn.end * columns));

  $effect(() => listing.need(drawn.start * columns, drawn.end * columns));

  export function focus(): void {
    document.getElementById(id)?.focus({ preventScroll: true });
  }

  export function moveTo(index: number): void {
    cursor = index;
    windowed?.reveal(Math.floor(index / columns), 7 * rem);
  }

  function under(target: EventTarget | null): { entry: Entry; index: number } | undefined {
    const index = Number((target as Element).closest<HTMLElement>('[data-index]')?.dataset.index);
    const entry = listing.at(index);
    return entry && { entry, index };
  }

  /** A name or a picture opens, and the rest of a line selects. A finger opens anywhere, until something is selected. */
  function onclick(event: MouseEvent): void {
    const { entry, index = 0 } = under(event.target) ?? {};
    if (!entry) return;
    event.preventDefault();
    const isOn = (selector: string): boolean => !!(event.target as Element).closest(selector);
    const isTicking = selection.size > 0 && (isTouched || shape === 'tile');
    const isSecond = event.detail > 1 && !isTouched;
    const before = cursor;
    // The first click of two, on a folder's name, has put another entry under the pointer.
    if (isSecond && before !== index) return;
    cursor = index;
    // What was clicked may scroll away, and would take the focus with it.
    focus();
    if (event.shiftKey) void attempt(() => selection.extend(index, Math.max(0, before)));
    else if (event.ctrlKey || event.metaKey || isOn('.tick')) selection.toggle(entry.path, index);
    else if (isSecond && !isOn('a')) void attempt(() => onopen(entry, index));
    else if (isTicking) selection.toggle(entry.path, index);
    else if (!isTouched && !isOn('a')) selection.only(entry.path, index);
    else if (!isSecond) void attempt(() => onopen(entry, index));
  }

  function onhold(target: Element): void {
    const { entry, index = 0 } = under(target) ?? {};
    if (entry) selection.toggle(entry.path, (cursor = index));
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.altKey) return;
    const [before, rows] = [cursor, Math.max(1, Math.floor(innerHeight / height) - 2)];
    const next = stepOf(event.key, before, { count, columns, rows });
    if (next === undefined && event.key !== ' ' && event.key !== 'Enter') return;
    event.preventDefault();
    const index = next ?? Math.max(0, before);
    moveTo(index);
    void attempt(async () => {
      if (event.shiftKey) return selection.extend(index, Math.max(0, before));
      if (next !== undefined) return selection.unanchor();
      const entry = listing.at(index) ?? (await listing.fetchAt(index));
      return entry && (event.key === ' ' ? selection.toggle(entry.path, index) : onopen(entry, index));
    });
  }

  function onfocus({ currentTarget }: FocusEvent): void {
    if (cursor < 0 && (currentTarget as Element).matches(':focus-visible')) cursor = drawn.top * columns;
  }

  function ondragstart(event: DragEvent): void {
    const { entry } = under(event.target) ?? {};
    if (!entry) return;
    const { path, name } = entry;
    const isAll = selection.has(path);
    const cargo = {
      path,
      has: (other: string) => (isAll ? selection.has(other) : other === path),
      paths: () => (isAll ? selection.paths() : Promise.resolve([path])),
      ondone: () => selection.clear(),
    };
    startDrag(
      event,
      cargo,
      isAll && selection.size > 1 ? $t('files.items', { values: { count: selection.size } }) : visible(name),
    );
  }
</script>

<div class={['items', shape, { selecting: selection.size > 0 }]} {@attach longPress(onhold)}>
  <Windowed
    bind:this={windowed}
    {id}
    role="grid"
    tabindex={0}
    aria-label={visible(folderName(head.entry.path))}
    aria-multiselectable="true"
    aria-rowcount={Math.ceil(count / columns)}
    aria-activedescendant={isCursorDrawn ? `${id}-${cursor}` : undefined}
    count={Math.ceil(count / columns)}
    {height}
    onrange={(start, end, top) => (drawn = { start, end, top })}
    onpointerdown={({ pointerType }) => (isTouched = pointerType !== 'mouse')}
    {onclick}
    {onkeydown}
    {onfocus}
    {ondragstart}
    ondragend={endDrag}
  >
    {#snippet row(line)}
      <div role="row" aria-rowindex={line + 1} style:grid-template-columns="repeat({columns}, 1fr)">
        {#each { length: Math.min(columns, count - line * columns) }, column}
          {const index = $derived(line * columns + column)}
          {const entry = $derived(listing.at(index))}
          {const selected = $derived(!!entry && selection.has(entry.path))}
          {const folder = $derived(entry?.type === 'directory' && place === 'main' && entry.path)}
          <div
            id="{id}-{index}"
            role="gridcell"
            class={{ cursor: index === cursor }}
            aria-selected={selected}
            aria-label={entry ? undefined : $t('loading')}
            data-index={index}
            draggable={movable && !isTouched}
            {@attach folder && dropInto(folder)}
          >
            {#if entry}<Item {entry} {place} {source} {shape} {selected} inherited={head.entry.labels} />
            {:else}<div class="coming"></div>{/if}
          </div>
        {/each}
      </div>
    {/snippet}
  </Windowed>
</div>

<style>
  .items {
    user-select: none;
    -webkit-user-select: none;
    -webkit-touch-callout: none;
  }
  .items > :global([role='grid']) {
    outline: none;
  }
  [role='row'] {
    display: grid;
    grid-template-rows: 100%;
    height: 100%;
  }
  [role='gridcell'] {
    border-block: 1px solid transparent;
    border-radius: 0.7rem;
    background-clip: padding-box;
    outline-offset: -2px;
  }
  .tile [role='gridcell'] {
    border: 2px solid transparent;
    border-radius: 1.1rem;
  }
  @media (hover) {
    [role='gridcell']:hover {
      background-color: var(--sunken);
    }
    .tile:not(.selecting) [role='gridcell']:not(:hover) :global(.tick) {
      opacity: 0;
    }
  }
  [role='gridcell'][aria-selected='true'],
  [role='gridcell']:global([data-over]) {
    background-color: var(--accent-wash);
  }
  :global(:focus-visible) > :global(*) > * > .cursor,
  [role='gridcell']:global([data-over]) {
    outline: 2px solid var(--accent);
  }
  .coming {
    height: calc(100% - 1rem);
    margin: 0.5rem;
    border-radius: 0.7rem;
    background: var(--sunken);
  }
</style>
