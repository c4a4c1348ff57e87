<script lang="ts" generics="Item">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const { of, empty, row }: { of: Paged<Item>; empty: Snippet; row: Snippet<[Item]> } = $props();
</script>

<Load {of}>
  {#snippet children({ items, next_cursor })}
    {#if items.length}
      <ul class="rows">
        {#each items as item (item)}<li>{@render row(item)}</li>{/each}
      </ul>
      {#if next_cursor}<Button onclick={() => of.more()}>{$t('more')}</Button>{/if}
    {:else}{@render empty()}{/if}
  {/snippet}
</Load>
