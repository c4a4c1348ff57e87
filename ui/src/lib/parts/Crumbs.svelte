<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';

  const { path, href, onpick }: { path: string; href?: (path: string) => string; onpick?: (path: string) => void } =
    $props();
  const names = $derived(['', ...path.split('/').filter(Boolean)]);
</script>

<div class="wrap">
  {#each names as name, at (at)}
    {const target = $derived(names.slice(0, at + 1).join('/') || '/')}
    {const text = $derived(name || $t('files.top'))}
    {#if at > 0}<ChevronRightIcon size={16} class="soft" />{/if}
    {#if at === names.length - 1}<strong><Text {text} /></strong>
    {:else if href}<a class="link" href={href(target)}><Text {text} /></a>
    {:else}<button type="button" class="link" onclick={() => onpick?.(target)}><Text {text} /></button>{/if}
  {/each}
</div>

<style>
  div {
    gap: 0 0.3rem;
    min-height: 2rem;
  }
  a {
    text-decoration: none;
  }
</style>
