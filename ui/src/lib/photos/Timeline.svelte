<script lang="ts">
  import { tick, untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import type { Selection } from '#lib/files/selection.svelte.ts';
  import Windowed from '#lib/parts/Windowed.svelte';
  import { dates } from './dates.ts';
  import { below, GAP, HEADING, lastAtMost, layOut, type Day } from './layout.ts';
  import type { Library, Photo, Place } from './library.svelte.ts';
  import Scrubber from './Scrubber.svelte';
  import Tick from './Tick.svelte';
  import Tile from './Tile.svelte';

  interface Props {
    library: Library;
    selection: Selection;
    selecting: boolean;
    /** Where to open. */
    start?: Place;
    onopen: (photo: Photo) => void;
  }

  const { library, selection, selecting, start, onopen }: Props = $props();
  const hint = $props.id();
  let list = $state<ReturnType<typeof Windowed>>();
  let element = $state<HTMLElement>();
  let width = $state(0);
  /** As photos: those that are drawn, and the first on the screen. */
  let range = $state.raw({ start: 0, end: 0, top: 0 });
  let cursor = $state(0);
  const days = $derived(library.days ?? []);
  const layout = $derived(layOut(width ? days : [], width));
  const heights = $derived.by(() => {
    const { rows } = layout;
    return (row: number): number => rows[row]?.height ?? 0;
  });
  const current = $derived(cursor >= range.start && cursor < range.end ? cursor : range.top);
  const rowOf = (index: number): number => lastAtMost(layout.rows, 'first', index);
  let rowsShown = [0, 0, 0];

  export const place = (): Place | undefined => (range.top > 0 ? library.placeOf(range.top) : undefined);

  export async function focus(index: number): Promise<void> {
    cursor = Math.max(0, Math.min(library.count - 1, index));
    list?.reveal(rowOf(cursor), 16);
    await tick();
    refocus();
  }

  export function refocus(): void {
    element?.querySelector<HTMLElement>(`[data-index="${current}"]`)?.focus({ preventScroll: true });
  }

  function show([from = 0, to = 0, top = 0]: number[]): void {
    const firstOf = (row: number): number => layout.rows[row]?.first ?? library.count;
    rowsShown = [from, to, top];
    if (layout.rows.length === 0) return;
    range = { start: firstOf(from), end: firstOf(to), top: firstOf(top) };
    library.show(range.start, range.end);
  }

  function seek(index: number): void {
    cursor = index;
    if (index === 0) scrollTo(0, 0);
    else list?.scrollToRow(rowOf(index));
  }

  /** What is on the screen stays there when photos arrive above it, or the window changes its width. */
  let before: { days: Day[]; layout: typeof layout } | undefined;
  $effect.pre(() => {
    const [was, now] = [before, { days, layout }];
    if (now.layout.rows.length === 0) return;
    before = now;
    untrack(() => {
      const passed = -(element?.getBoundingClientRect().top ?? 0);
      const row = was && passed > 0 ? was.layout.rows[lastAtMost(was.layout.rows, 'top', passed)] : undefined;
      const held = was ? row && library.placeOf(row.first, was.days) : start;
      void tick().then(() => {
        if (held) list?.scrollToRow(rowOf(library.indexOf(held)), row ? row.top - passed : 0);
        show(rowsShown);
      });
    });
  });

  function mark(index: number, { path }: Photo, isRange: boolean): void {
    if (isRange) void attempt(() => selection.extend(index));
    else selection.toggle(path, index);
  }

  function isTicked({ first, count }: Day): boolean {
    if (count > selection.size) return false;
    for (let at = first; at < first + count; at++) if (!selection.has(library.at(at)?.path ?? '')) return false;
    return true;
  }

  async function markDay(day: Day): Promise<void> {
    const wasTicked = isTicked(day);
    const photos = await library.between(day.first, day.first + day.count);
    selection.set(
      photos.map(({ path }) => path),
      !wasTicked,
    );
  }

  function press(event: KeyboardEvent, index: number): void {
    const page = Math.max(1, Math.floor((innerHeight * layout.columns) / width) - 1);
    const to = {
      ArrowLeft: index - 1,
      ArrowRight: index + 1,
      ArrowUp: below(layout, index, -1),
      ArrowDown: below(layout, index, 1),
      PageUp: below(layout, index, -page),
      PageDown: below(layout, index, page),
      Home: 0,
      End: library.count - 1,
    }[event.key];
    const photo = library.at(index);
    if (event.altKey || (to === undefined && event.key !== ' ')) return;
    event.preventDefault();
    if (to === undefined) return photo && mark(index, photo, event.shiftKey);
    void focus(to);
    if (event.shiftKey) void attempt(() => selection.extend(cursor, index));
  }
</script>

{#if layout.months.length > 1}<Scrubber {layout} top={range.top} onseek={seek} />{/if}
<section aria-label={$t('photos.timeline')} aria-describedby={hint} bind:this={element} bind:clientWidth={width}>
  <p class="unseen" id={hint}>{$t('photos.keys')}</p>
  <Windowed bind:this={list} count={layout.rows.length} height={heights} onrange={(...rows) => show(rows)}>
    {#snippet row(at)}
      {const { first, count, days: headed } = $derived(layout.rows[at] ?? { first: 0, count: 0, days: [] })}
      <div
        class="line"
        style:grid-template-columns="repeat({layout.columns}, 1fr)"
        style:grid-template-rows="{headed.length ? HEADING : 0}px 1fr"
        style:column-gap="{GAP}px"
        style:padding-bottom="{GAP}px"
      >
        {#each headed as day (day.day)}
          <div class="day" style:grid-column="span {Math.min(day.count, layout.columns)}">
            <h2>{day.count > 1 ? $dates.day(day.day) : $dates.shortDay(day.day)}</h2>
            {#if day.count > 1}
              <Tick
                label={$t('photos.select_day', { values: { day: $dates.day(day.day) } })}
                checked={isTicked(day)}
                shown={selecting}
                tabindex={current >= day.first && current < day.first + day.count ? 0 : -1}
                onclick={() => attempt(() => markDay(day))}
              />
            {/if}
          </div>
        {/each}
        {#each { length: count }, column (column)}
          {const index = $derived(first + column)}
          {const photo = $derived(library.at(index))}
          <Tile
            {index}
            {photo}
            {selecting}
            {onopen}
            ticked={!!photo && selection.has(photo.path)}
            current={index === current}
            ontick={(ticked, isRange) => mark(index, ticked, isRange)}
            onkeydown={(event) => press(event, index)}
            onfocus={() => (cursor = index)}
          />
        {/each}
      </div>
    {/snippet}
  </Windowed>
</section>

<style>
  section {
    margin-top: -1rem;
  }
  .line {
    display: grid;
    height: 100%;
  }
  .line > :global(.tile) {
    grid-row: 2;
  }
  .day {
    --ring: var(--edge);
    --within: transparent;
    display: flex;
    grid-row: 1;
    align-items: center;
    align-self: end;
    height: 2.25rem;
  }
  .day:hover {
    --near: 1;
  }
  h2 {
    overflow: hidden;
    font-size: clamp(0.8rem, 3.5vw, 0.92rem);
    font-weight: 600;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  h2::first-letter {
    text-transform: uppercase;
  }
</style>
