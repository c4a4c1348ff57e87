<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const found = new Resource(() => call('operator/system/metrics'));

  async function turn(to: 'on' | 'off'): Promise<void> {
    const action = $t(to === 'on' ? 'metrics.token' : 'notify.off');
    if (found.value?.enabled) await ask({ title: action, text: $t('metrics.ends'), action, danger: true });
    found.value = await call('operator/system/metrics', { turn: to });
  }
</script>

<div>
  <h2>{$t('metrics')}</h2>
  <p class="soft">{$t('metrics.help', { values: { address: `${location.origin}/metrics` } })}</p>
</div>
<Load of={found}>
  {#snippet children({ enabled, token })}
    {#if token}<Copy text={token} />{/if}
    <div class="wrap">
      <Button onclick={() => turn('on')}>{$t('metrics.token')}</Button>
      {#if enabled}<Button onclick={() => turn('off')}>{$t('notify.off')}</Button>{/if}
    </div>
  {/snippet}
</Load>
