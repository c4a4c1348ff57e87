<!-- @component The whole timeline along the screen's edge, each month as long as its photos are. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import { dates } from './dates.ts';
  import { lastAtMost, type Layout } from './layout.ts';

  interface Props {
    layout: Layout;
    /** The first photo on the screen. */
    top: number;
    onseek: (index: number) => void;
  }

  const { layout, top, onseek }: Props = $props();
  const APART = { year: 22, month: 7 };
  const { months, rows } = $derived(layout);
  let length = $state(0);
  let scrollY = $state(0);
  /** Where the pointer is, as a photo. */
  let pointed = $state<number>();
  let isDragging = $state(false);
  /** The last months cannot reach the screen's top, and several may share a row, so a choice holds until the page moves. */
  let chosen = $state.raw<{ index: number; scrollY: number }>();

  const here = $derived(chosen?.scrollY === scrollY ? chosen.index : top);
  const month = $derived(lastAtMost(months, 'first', here));
  const labelOf = (index: number): string => $dates.month(months[lastAtMost(months, 'first', index)]?.month ?? '1970');
  const heightOf = (index: number): number =>
    ((rows[lastAtMost(rows, 'first', index)]?.top ?? 0) / layout.height) * length;

  /** Years where there is room for their names, and between them a dot for each month. */
  const marks = $derived.by(() => {
    const years: { y: number; year: string }[] = [];
    const dots: number[] = [];
    for (const [at, each] of months.entries()) {
      const [y, year] = [(each.top / layout.height) * length, each.month.slice(0, 4)];
      const startsYear = !months[at - 1]?.month.startsWith(year);
      if (startsYear && y - (years.at(-1)?.y ?? -Infinity) >= APART.year) years.push({ y, year });
      else if (y - (dots.at(-1) ?? -Infinity) >= APART.month) dots.push(y);
    }
    return { years, dots: dots.filter((y) => years.every((year) => Math.abs(year.y - y) > APART.year / 2)) };
  });

  function seek(index: number): void {
    onseek(index);
    scrollY = window.scrollY;
    chosen = { index, scrollY };
  }

  function point(event: PointerEvent & { currentTarget: HTMLElement }): void {
    const share = (event.clientY - event.currentTarget.getBoundingClientRect().top) / length;
    const row = rows[lastAtMost(rows, 'top', share * layout.height)];
    if (!row) return;
    // A year's name stands astride its first row, and all of it leads there.
    const year = marks.years.find(({ y }) => Math.abs(y - share * length) < APART.year / 3)?.year;
    const start =
      event.type !== 'pointermove' || !isDragging
        ? months.find((each) => each.month.startsWith(year ?? '-'))
        : undefined;
    pointed = start?.first ?? (share >= 1 ? row.first + row.count - 1 : row.first);
    if (isDragging) seek(pointed);
  }

  function grab(event: PointerEvent & { currentTarget: HTMLElement }): void {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    isDragging = true;
    point(event);
  }

  function press(event: KeyboardEvent): void {
    const year = Number(months[month]?.month.slice(0, 4));
    const yearOf = (each: { month: string }): number => Number(each.month.slice(0, 4));
    const newer = months.findLast((each) => yearOf(each) > year) ?? months[0];
    const to = {
      ArrowDown: months[month + 1],
      ArrowLeft: months[month + 1],
      ArrowUp: months[Math.max(0, month - 1)],
      ArrowRight: months[Math.max(0, month - 1)],
      PageDown: months.find((each) => yearOf(each) < year) ?? months.at(-1),
      PageUp: newer && months.find((each) => yearOf(each) === yearOf(newer)),
      Home: months[0],
      End: months.at(-1),
    };
    if (!(event.key in to) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const target = to[event.key as keyof typeof to];
    pointed = undefined;
    if (target) seek(target.first);
  }
</script>

<svelte:window onscroll={() => (scrollY = window.scrollY)} />

<div
  class={['scrubber', { pointed: pointed !== undefined }]}
  role="slider"
  tabindex="0"
  aria-label={$t('photos.scrubber')}
  aria-orientation="vertical"
  aria-valuemin={1}
  aria-valuemax={months.length}
  aria-valuenow={months.length - month}
  aria-valuetext={labelOf(here)}
  bind:clientHeight={length}
  onkeydown={press}
  onpointerdown={grab}
  onpointermove={point}
  onlostpointercapture={() => (isDragging = false)}
  onpointerleave={() => (pointed = undefined)}
>
  {#each marks.dots as y (y)}<i style:top="{y}px"></i>{/each}
  {#each marks.years as { y, year } (year)}<span class="year" style:top="{y}px">{year}</span>{/each}
  <span class="here" style:top="{heightOf(here)}px"></span>
  <span class="label" style:top="{heightOf(pointed ?? here)}px">{labelOf(pointed ?? here)}</span>
</div>

<style>
  .scrubber {
    position: fixed;
    z-index: 1;
    inset: 1.75rem 0.15rem calc(var(--bar, 0px) + 1.75rem) auto;
    width: var(--rail);
    border-radius: 0.5rem;
    outline-offset: -1px;
    cursor: row-resize;
    touch-action: none;
    user-select: none;
  }
  .scrubber > * {
    position: absolute;
    left: 50%;
    translate: -50% -50%;
  }
  i {
    width: 3px;
    height: 3px;
    border-radius: 50%;
    background: var(--edge);
  }
  .year {
    color: var(--soft);
    font-size: 0.7rem;
    font-weight: 600;
    white-space: nowrap;
  }
  .scrubber > .here {
    left: 100%;
    width: 4px;
    height: 1.4rem;
    border-radius: 2px;
    background: var(--accent);
  }
  .scrubber > .label {
    display: none;
    left: -0.75rem;
    padding: 0.3rem 0.8rem;
    translate: -100% -50%;
    border-radius: 1rem;
    background: var(--accent);
    color: var(--on-accent);
    font-size: 0.9rem;
    font-weight: 600;
    white-space: nowrap;
    box-shadow: 0 2px 10px #0004;
    pointer-events: none;
  }
  .scrubber:is(.pointed, :focus-visible) > .label {
    display: block;
  }
</style>
