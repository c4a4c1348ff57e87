<script lang="ts" generics="Value">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import { type Loadable } from '#lib/resource.svelte.ts';

  const { of, children }: { of: Loadable<Value>; children: Snippet<[Value]> } = $props();
</script>

{#if of.error}
  <div class="note bad wrap" role="alert">
    <div class="grow"><Problem error={of.error} /></div>
    <Button onclick={() => of.reload()}>{$t('retry')}</Button>
  </div>
{/if}
{#if of.value !== undefined}
  {@render children(of.value)}
{:else if !of.error}
  <div class="waiting" role="status"><span class="unseen">{$t('loading')}</span></div>
{/if}

<style>
  .waiting {
    height: 4.5rem;
    border-radius: 1rem;
    background: var(--line);
    animation: breathe 1s ease-in-out infinite alternate;
  }
  @keyframes breathe {
    from {
      opacity: 0.25;
    }
  }
  @media (prefers-reduced-motion) {
    .waiting {
      animation: none;
    }
  }
</style>
