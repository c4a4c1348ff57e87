<script lang="ts">
  import { t } from 'svelte-i18n';
  import Grants from '#lib/agents/Grants.svelte';
  import { MAIN } from '#lib/api.ts';
  import Preview from '#lib/previews/Preview.svelte';
  import { format } from '#lib/format.ts';
  import { type Gate } from '#lib/inbox.svelte.ts';
  import Paths from '#lib/parts/Paths.svelte';
  import Text from '#lib/parts/Text.svelte';

  const { asks }: { asks: Gate['asks'] } = $props();
</script>

<ul class="rows">
  {#if asks.grants}<li><Grants grants={asks.grants} /></li>{/if}
  {#if asks.ttl_seconds}<li>
      {$t('asks.ttl', { values: { when: $format.when(Date.now() + asks.ttl_seconds * 1000) } })}
    </li>{/if}
  {#each Object.entries(asks.budgets ?? {}) as [name, amount] (name)}
    <li>{$t(`budget.${name}`)}: {name === 'requests' ? $format.number(amount) : $format.bytes(amount)}</li>
  {/each}
  {#if asks.egress}<li><Paths paths={asks.egress} /><small>{$t('asks.egress')}</small></li>{/if}
  {#if asks.forget}<li class="stack tight">
      <Text text={asks.forget} /><Preview path={asks.forget} source={MAIN} />
    </li>{/if}
</ul>
