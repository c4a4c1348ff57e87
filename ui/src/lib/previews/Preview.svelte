<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Source } from '#lib/api.ts';
  import { nameOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const { path, source }: { path: string; source: Source; editable?: boolean } = $props();
  const reading = new Paged(async (cursor) => {
    const page = await call('files/read', {
      path,
      ...source,
      cursor,
      images: true,
      recognise: false,
      budget_tokens: 6000,
    });
    return { items: [page], next_cursor: page.next_cursor };
  });
</script>

<Load of={reading}>
  {#snippet children({ items, next_cursor })}
    {#each items as { images, view, content }, at (at)}
      {#if images?.[0]}
        <img src="data:{images[0].media_type};base64,{images[0].data}" alt={visible(nameOf(path))} />
      {:else if view === 'meta' || content === ''}
        <p class="note">{$t(content ? 'files.no_preview' : 'files.is_empty')}</p>
      {:else}<pre><Text text={content} lines /></pre>{/if}
    {/each}
    {#if next_cursor}<Button onclick={() => reading.more()}>{$t('more')}</Button>{/if}
  {/snippet}
</Load>

<style>
  img {
    justify-self: center;
    max-height: 70vh;
    border-radius: 0.7rem;
  }
</style>
