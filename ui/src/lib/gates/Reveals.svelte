<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import type { Proposal } from './proposal.ts';

  const { reveals, isPast }: { reveals: Proposal['reveals']; isPast: boolean } = $props();
  let most = $state(5);
</script>

{#if reveals.length}
  <section class="card">
    <h2>{$t(isPast ? 'reveal.title_past' : 'reveal.title')}</h2>
    <ul class="rows">
      {#each reveals.slice(0, most) as { path, from, how, to } (path)}
        <li class="stack tight">
          <div>
            <strong><Text text={from} /></strong>
            <p>{$t(`reveal.${how}`)} <Text text={path} /></p>
          </div>
          <p class="note bad">
            {$t('reveal.to')}
            <strong><Text text={to.map((name) => (name === 'owner' ? $t('owner') : name)).join(', ')} /></strong>
          </p>
        </li>
      {/each}
    </ul>
    {#if reveals.length > most}<button type="button" class="link" onclick={() => (most = reveals.length)}>
        {$t('and_more', { values: { count: reveals.length - most } })}
      </button>{/if}
  </section>
{/if}
