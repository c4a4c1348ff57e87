<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';

  const { labels }: { labels: string[] } = $props();
</script>

{#each labels as label (label)}<span class="tag warn">
    <Text text={$t(`label.${label}`, { default: label })} />
  </span>{/each}
