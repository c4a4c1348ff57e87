<script lang="ts">
  import { untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Form from '#lib/parts/Form.svelte';
  import { askPassword } from '#lib/system/confirm.ts';

  const { saved, ondone }: { saved: Reply<'operator/ups/show'>; ondone: () => Promise<void> } = $props();
  // The state is polled, which must not undo what is being typed.
  const first = untrack(() => saved);
  let mode = $state(first.mode);
  let driver = $state(first.driver ?? '');
  let port = $state(first.port ?? 'auto');
  let lines = $state(first.options?.join('\n') ?? '');

  async function save(): Promise<void> {
    const manual = mode === 'manual' ? { driver, port, options: lines.split('\n').filter((line) => line.trim()) } : {};
    await call('operator/ups/set', { mode, ...manual, password: await askPassword() });
    tell($t('saved'));
    await ondone();
  }
</script>

<Form action={$t('save')} onsubmit={save}>
  <label>
    {$t('ups.mode')}
    <select name="mode" bind:value={mode}>
      {#each ['auto', 'manual', 'off'] as each (each)}<option value={each}>{$t(`ups.mode.${each}`)}</option>{/each}
    </select>
  </label>
  {#if mode === 'manual'}
    <div class="columns">
      <label>
        {$t('ups.driver')}<input
          name="driver"
          required
          autocapitalize="off"
          placeholder="nutdrv_qx"
          bind:value={driver}
        />
        <small>{$t('ups.driver_help')}</small>
      </label>
      <label>{$t('mail.port')}<input name="port" required autocapitalize="off" bind:value={port} /></label>
    </div>
    <label>
      {$t('ups.options')}
      <textarea name="options" rows="3" autocapitalize="off" placeholder="offdelay=60" bind:value={lines}></textarea>
    </label>
  {/if}
</Form>
