<script lang="ts">
  import type { Snippet } from 'svelte';
  import ArrowLeftIcon from '@lucide/svelte/icons/arrow-left';
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';

  const { title, text, back, children }: { title: string; text?: string; back?: string; children?: Snippet } = $props();
</script>

<header class="wrap">
  <div class="row">
    {#if back}<a class="button icon" href={back} aria-label={$t('back')}><ArrowLeftIcon /></a>{/if}
    <div>
      <h1><Text text={title} /></h1>
      {#if text}<p class="soft">{text}</p>{/if}
    </div>
  </div>
  {#if children}<div class="wrap">{@render children()}</div>{/if}
</header>

<style>
  header {
    justify-content: space-between;
    gap: 0.85rem;
    margin-bottom: 0.25rem;
  }
  p {
    margin-top: 0.25rem;
  }
  .icon {
    margin-left: -0.6rem;
  }
</style>
