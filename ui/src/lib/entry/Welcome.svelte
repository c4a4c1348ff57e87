<script lang="ts">
  import type { Snippet } from 'svelte';
  import ShieldCheckIcon from '@lucide/svelte/icons/shield-check';
  import WithoutStorage from '#lib/alerts/WithoutStorage.svelte';
  import Language from '#lib/parts/Language.svelte';
  import { session } from '#lib/session.svelte.ts';
  import Alerts from '#lib/system/Alerts.svelte';

  const { title, text, children }: { title: string; text?: string; children: Snippet } = $props();
</script>

<main class="stack">
  <p class="row brand"><span class="badge"><ShieldCheckIcon /></span><strong>Agent NAS</strong></p>
  {#if session.isOwner && !session.box?.has_storage}<Alerts />{/if}
  <div class="card">
    <div class="stack tight">
      <h1>{title}</h1>
      {#if text}<p class="soft">{text}</p>{/if}
    </div>
    {@render children()}
  </div>
  {#if session.isOwner && session.box?.appliance && !session.box.has_storage}<WithoutStorage />{/if}
  <div class="language"><Language /></div>
</main>

<style>
  main {
    max-width: 34rem;
    margin: 0 auto;
    padding: clamp(1rem, 7vh, 4rem) 1rem 2rem;
  }
  .brand {
    justify-content: center;
    font-size: 1.2rem;
  }
  .badge {
    background: var(--accent);
    color: var(--on-accent);
  }
  .card {
    gap: 1.1rem;
    padding: clamp(1rem, 5vw, 2rem);
  }
  .language {
    width: 10rem;
    margin: 0 auto;
    font-size: 0.875rem;
  }
</style>
