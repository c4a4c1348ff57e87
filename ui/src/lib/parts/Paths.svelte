<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';

  const { paths, total = paths.length }: { paths: string[]; total?: number } = $props();
  let most = $state(8);
</script>

<ul>
  {#each paths.slice(0, most) as path, at (at)}<li><Text text={path} /></li>{/each}
</ul>
{#if total > Math.min(most, paths.length)}
  {const rest = $derived($t('and_more', { values: { count: total - Math.min(most, paths.length) } }))}
  {#if paths.length > most}<button type="button" class="link" onclick={() => (most += 200)}>{rest}</button>{:else}<p>
      {rest}
    </p>{/if}
{/if}
