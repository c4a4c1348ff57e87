<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const PERIODS = ['hourly', 'daily', 'weekly', 'monthly'] as const;
  let counts = $state({ hourly: 0, daily: 0, weekly: 0, monthly: 0 });
  let days = $state(7);
  const saved = new Resource(async () => {
    const [retention, { window }] = await Promise.all([
      call('operator/snapshots/retention'),
      call('operator/trash/window'),
    ]);
    [counts, days] = [{ ...retention }, parseFloat(window)];
    return parseFloat(window);
  });

  async function save(): Promise<void> {
    await call('operator/snapshots/retention', counts);
    if (days !== saved.value) await call('operator/trash/window', { window: `${days}d` });
    tell($t('saved'));
    await saved.reload();
  }
</script>

<Load of={saved}>
  <Form action={$t('save')} onsubmit={save}>
    <fieldset class="columns narrow">
      <legend class="unseen">{$t('retention')}</legend>
      {#each PERIODS as period (period)}<label>
          {$t(`retention.${period}`)}<input type="number" min="0" required bind:value={counts[period]} />
        </label>{/each}
    </fieldset>
    <label>
      {$t('retention.trash')}<input type="number" min="1" max="3650" step="any" required bind:value={days} />
    </label>
  </Form>
</Load>
