<script lang="ts">
  import { t } from 'svelte-i18n';
  import Loss from '#lib/gates/Loss.svelte';
  import Text from '#lib/parts/Text.svelte';
  import type { Proposal } from './proposal.ts';

  const { proposal }: { proposal: Proposal } = $props();
  const { losses, reveals, status } = $derived(proposal);
  const isPast = $derived(status === 'merged');
  let most = $state(3);
</script>

{#if losses.length}
  <section class="card">
    <h2>{$t(isPast ? 'loss.title_past' : 'loss.title')}</h2>
    <ul class="rows">
      {#each losses.slice(0, most) as loss, at (loss.path)}<li><Loss {loss} {proposal} isOpen={at < 2} /></li>{/each}
    </ul>
    {#if losses.length > most}<button type="button" class="link" onclick={() => (most += 30)}>
        {$t('and_more', { values: { count: losses.length - most } })}
      </button>{/if}
  </section>
{/if}
{#if reveals.length}
  <section class="card">
    <h2>{$t(isPast ? 'reveal.title_past' : 'reveal.title')}</h2>
    <ul class="rows">
      {#each reveals as { path, from, how, to } (path)}
        <li>
          <strong><Text text={from} /></strong>
          <p>{$t(`reveal.${how}`)} <Text text={path} /></p>
          <p class="note bad">{$t('reveal.to')} <Text text={to.join(', ')} /></p>
        </li>
      {/each}
    </ul>
  </section>
{/if}
