<!-- @component A file's words, which are only ever text, with some stretches marked. -->
<script lang="ts">
  import { visible } from '#lib/format.ts';

  const { text, marks }: { text: string; marks: [number, number][] } = $props();
  const cuts = $derived([0, ...marks.flat()]);
  const pieces = $derived(cuts.map((from, at) => visible(text.slice(from, cuts[at + 1]))));
</script>

<!-- prettier-ignore -->
<bdi>{#each pieces as piece, at (at)}{#if at % 2}<mark>{piece}</mark>{:else}{piece}{/if}{/each}</bdi>

<style>
  mark {
    border-radius: 0.2rem;
    background: light-dark(#ffe9a8, #5a4612);
    color: var(--ink);
  }
</style>
