<script lang="ts">
  import type { Snippet } from 'svelte';
  import LockIcon from '@lucide/svelte/icons/lock';
  import { t } from 'svelte-i18n';
  import Empty from '#lib/parts/Empty.svelte';
  import { session } from '#lib/session.svelte.ts';

  const { children }: { children: Snippet } = $props();
</script>

{#if session.isOwner}{@render children()}{:else}<div class="card">
    <Empty icon={LockIcon} title={$t('owner_only')} />
  </div>{/if}
