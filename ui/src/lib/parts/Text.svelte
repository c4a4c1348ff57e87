<script lang="ts">
  import { visible } from '#lib/format.ts';

  /** Words of an agent or of a file, which are only ever text. */
  const { text, lines = false }: { text: string; lines?: boolean } = $props();
</script>

<bdi class={{ prose: lines }}>{lines ? visible(text.replaceAll('\r\n', '\n'), '\n\t') : visible(text)}</bdi>
