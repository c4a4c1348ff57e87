<script lang="ts">
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import type { Attachment } from 'svelte/attachments';
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';

  interface Props {
    path: string;
    href?: (path: string) => string;
    onpick?: (path: string) => void;
    /** For each link, such as to make it take what is dropped. */
    attach?: (path: string) => Attachment<HTMLElement>;
  }

  const { path, href, onpick, attach }: Props = $props();
  const names = $derived(['', ...path.split('/').filter(Boolean)]);
</script>

<div class="wrap">
  {#each names as name, at (at)}
    {const target = $derived(names.slice(0, at + 1).join('/') || '/')}
    {const text = $derived(name || $t('files.top'))}
    {#if at > 0}<ChevronRightIcon size={16} class="soft" />{/if}
    {#if at === names.length - 1}<strong><Text {text} /></strong>
    {:else if href}<a class="link" href={href(target)} {@attach attach?.(target)}><Text {text} /></a>
    {:else}<button type="button" class="link" onclick={() => onpick?.(target)}><Text {text} /></button>{/if}
  {/each}
</div>

<style>
  div {
    gap: 0 0.3rem;
    min-height: 2rem;
  }
  a {
    border-radius: 0.3rem;
    text-decoration: none;
  }
  a:global([data-over]) {
    background: var(--accent-wash);
    outline: 2px solid var(--accent);
    outline-offset: 2px;
  }
</style>
