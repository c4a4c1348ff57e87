<script lang="ts">
  import { t } from 'svelte-i18n';
  import UpsForm from '#lib/alerts/UpsForm.svelte';
  import { call } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { valuesOf } from '#lib/problems.ts';
  import { Polled } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  const found = new Polled(() => call('operator/ups/show'), 5000);
  const TONES: Record<string, string> = { mains: 'good', battery: 'warn', lost: 'bad', silent: 'warn' };
  /** Rounded down, since it is a promise. */
  const minutes = (seconds: number): number => (seconds < 120 ? seconds : seconds - (seconds % 60));

  async function forget(): Promise<void> {
    await call('operator/ups/forget', { password: await askPassword() });
    await found.reload();
  }
</script>

<section class="card">
  <div>
    <h2>{$t('ups')}</h2>
    <p class="soft">{$t('ups.help')}</p>
  </div>
  <Load of={found}>
    {#snippet children(ups)}
      {@const { state, model, charge_percent: charge, runtime_seconds: runtime, load_percent: load } = ups}
      {#if state === 'mains' || state === 'battery'}
        <div class="wrap">
          <strong><Text text={model ?? ''} /></strong>
          <span class={['tag', TONES[state]]}>{$t(`ups.state.${state}`)}</span>
          {#if ups.battery_low}<span class="tag bad">{$t('ups.low')}</span>{/if}
          {#if ups.battery_worn}<span class="tag bad">{$t('ups.worn')}</span>{/if}
        </div>
        <dl class="columns narrow">
          {#if charge !== undefined}
            <div>
              <dt class="soft">{$t('ups.charge')}</dt>
              <dd>{$format.percent(charge / 100)}</dd>
            </div>
          {/if}
          {#if runtime !== undefined}
            <div>
              <dt class="soft">{$t('ups.runtime')}</dt>
              <dd>{$valuesOf({ seconds: minutes(runtime) }).seconds}</dd>
            </div>
          {/if}
          {#if load !== undefined}
            <div>
              <dt class="soft">{$t('ups.load')}</dt>
              <dd>{$format.percent(load / 100)}</dd>
            </div>
          {/if}
        </dl>
      {:else}
        <p class={TONES[state] && ['note', TONES[state]]}>
          <Text text={$t(`ups.state.${state}`, { values: { model } })} />
        </p>
        {#if state === 'lost'}<div class="wrap"><Button onclick={forget}>{$t('ups.forget')}</Button></div>{/if}
      {/if}
      <details>
        <summary>{$t('ups.unusual')}</summary>
        <UpsForm saved={ups} ondone={() => found.reload()} />
      </details>
    {/snippet}
  </Load>
</section>

<style>
  dd {
    font-size: 1.2rem;
    font-weight: 600;
  }
</style>
