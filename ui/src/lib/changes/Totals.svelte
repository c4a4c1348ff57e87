<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Change } from './tree.ts';

  const { changes }: { changes: Change[] } = $props();
  const totals = $derived(
    ['deleted', 'emptied', 'modified', 'renamed', 'added']
      .map((kind) => ({
        kind,
        count: changes.filter((change) => !change.stays && (change.emptied ? 'emptied' : change.kind) === kind).length,
      }))
      .filter(({ count }) => count > 0),
  );
</script>

<span class="wrap">
  {#each totals as { kind, count } (kind)}<span class="tag {kind}">
      {$t(`total.${kind}`, { values: { count } })}
    </span>{/each}
</span>
