<!-- Rows that scroll with the window, of which only those near the screen are drawn. -->
<script lang="ts">
  import { untrack, type Snippet } from 'svelte';
  import type { HTMLAttributes } from 'svelte/elements';

  interface Props extends HTMLAttributes<HTMLDivElement> {
    count: number;
    /** In pixels: of every row, or of each. */
    height: number | ((index: number) => number);
    row: Snippet<[index: number]>;
    /** The rows that are drawn, without `end`, and the first that is on the screen. */
    onrange?: (start: number, end: number, top: number) => void;
    /** To bind: how wide a row is. */
    width?: number;
  }

  let { count, height, row, onrange, width = $bindable(), ...rest }: Props = $props();
  const MARGIN = 400;
  let list = $state<HTMLDivElement>();
  /** How much of the list is above the screen. */
  let passed = $state(0);
  let screen = $state(innerHeight);

  const tops = $derived.by(() => {
    if (typeof height === 'number') return undefined;
    const sums = new Float64Array(count + 1);
    for (let at = 0, sum = 0; at < count; at++) sums[at + 1] = sum += height(at);
    return sums;
  });
  const start = $derived(indexAt(passed - MARGIN));
  const end = $derived(Math.min(count, indexAt(passed + screen + MARGIN) + 1));
  const top = $derived(indexAt(passed));
  const drawn = $derived(Array.from({ length: end - start }, (_, at) => start + at));

  /** From the top of the list. That of `count` is the whole height. */
  export function offsetOf(index: number): number {
    return typeof height === 'number' ? index * height : (tops?.[index] ?? 0);
  }

  export function indexAt(offset: number): number {
    let [low, high] = [0, count - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (offsetOf(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Puts a row at the top of the screen, or `inset` pixels below it. */
  export function scrollToRow(index: number, inset = 0): void {
    measure();
    scrollBy(0, offsetOf(index) - passed - inset);
    measure();
  }

  /** Scrolls no further than it takes to bring a row clear of what covers the screen's edges. */
  export function reveal(index: number, above = 80, below = 160): void {
    measure();
    const [from, to] = [offsetOf(index) - passed, offsetOf(index + 1) - passed];
    scrollBy(0, from < above ? from - above : Math.max(0, to - screen + below));
    measure();
  }

  function measure(): void {
    if (list) [passed, screen] = [-list.getBoundingClientRect().top, innerHeight];
  }

  // What stands above the list may grow or go, which moves it without a scroll.
  $effect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(document.body);
    return () => observer.disconnect();
  });
  $effect(() => {
    const range = [start, end, top] as const;
    untrack(() => onrange?.(...range));
  });
</script>

<svelte:window onscroll={measure} onresize={measure} />

<div
  {...rest}
  class={['windowed', rest.class]}
  style:height="{offsetOf(count)}px"
  bind:this={list}
  bind:clientWidth={width}
>
  {#each drawn as index (index)}
    <div class="slot" style:top="{offsetOf(index)}px" style:height="{offsetOf(index + 1) - offsetOf(index)}px">
      {@render row(index)}
    </div>
  {/each}
</div>

<style>
  .windowed {
    position: relative;
    overflow-anchor: none;
  }
  .slot {
    position: absolute;
    inset-inline: 0;
    contain: layout size;
  }
</style>
