<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import { Trouble } from '#lib/problems.ts';
  import { Polled } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  const found = new Polled(() => call('operator/ping/show'), 30_000);
  let secret_url = $state('');

  async function save(): Promise<void> {
    await call('operator/ping/set', { secret_url, password: await askPassword() });
    secret_url = '';
    await found.reload();
  }

  async function turnOff(): Promise<void> {
    const password = await askPassword({ title: $t('ping'), text: $t('ping.off_help'), action: $t('notify.off') });
    await call('operator/ping/off', { password });
    await found.reload();
  }
</script>

<section class="card">
  <div>
    <h2>{$t('ping')}</h2>
    <p class="soft">{$t('ping.help')}</p>
  </div>
  <Load of={found}>
    {#snippet children({ enabled, host, reached_at, withheld, failure_details })}
      {#if enabled}
        <p>
          {$t(reached_at ? 'ping.reached' : 'ping.not_yet', {
            values: { host, when: reached_at && $format.when(reached_at) },
          })}
        </p>
        {#if failure_details}
          <div class="note bad">{$t('ping.failed')} <Problem error={new Trouble(failure_details)} /></div>
        {/if}
        {#if withheld}<p class="note warn">{$t('ping.withheld')}</p>{/if}
        <div class="wrap"><Button onclick={turnOff}>{$t('notify.off')}</Button></div>
      {:else}
        <Form action={$t('ping.save')} onsubmit={save}>
          <label>
            {$t('ping.address')}
            <input
              name="secret_url"
              type="url"
              required
              autocomplete="off"
              placeholder="https://"
              bind:value={secret_url}
            />
            <small>{$t('ping.address_help')}</small>
          </label>
        </Form>
      {/if}
    {/snippet}
  </Load>
</section>
