<script lang="ts">
  import type { LucideIcon } from '@lucide/svelte';

  const { icon: Icon, title, text }: { icon: LucideIcon; title: string; text?: string } = $props();
</script>

<div class="stack tight">
  <span class="badge accent"><Icon size={26} /></span>
  <strong>{title}</strong>
  {#if text}<p class="soft">{text}</p>{/if}
</div>

<style>
  div {
    justify-items: center;
    max-width: 28rem;
    margin: 1.75rem auto;
    text-align: center;
  }
  .badge {
    width: 3.5rem;
    height: 3.5rem;
    border-radius: 50%;
  }
</style>
