<script lang="ts">
  import { encode } from 'uqr';

  const { text, label }: { text: string; label: string } = $props();
  const { size, data } = $derived(encode(text, { ecc: 'M', border: 4 }));
  const squares = $derived(data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : ''))));
</script>

<!-- Dark on light in either theme, since some apps read nothing else. -->
<svg viewBox="0 0 {size} {size}" role="img" aria-label={label} shape-rendering="crispEdges">
  <rect width={size} height={size} fill="#fff" />
  <path d={squares.join('')} fill="#000" />
</svg>

<style>
  svg {
    width: 13rem;
    justify-self: center;
    border-radius: 0.7rem;
  }
</style>
