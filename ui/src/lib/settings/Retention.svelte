<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Request } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const { onchange }: { onchange: () => unknown } = $props();
  const PERIODS = ['hourly', 'daily', 'weekly', 'monthly'] as const;
  let wish = $state({ hourly: 0, daily: 0, weekly: 0, monthly: 0, trash: 7 });
  const saved = new Resource(async () => {
    const { hourly, daily, weekly, monthly, trash_window } = await call('operator/snapshots/retention');
    const kept = { hourly, daily, weekly, monthly, trash: parseFloat(trash_window) };
    wish = { ...kept };
    return kept;
  });

  /** What is lowered, and what that ends. */
  async function warningOf(request: Request<'operator/snapshots/retention'>): Promise<string | undefined> {
    const lowered = [...PERIODS, 'trash' as const].filter((name) => wish[name] < (saved.value?.[name] ?? 0));
    if (lowered.length === 0) return undefined;
    const { at_stake } = await call('operator/snapshots/retention', { ...request, dry_run: true });
    const { snapshots = 0, oldest_at, newest_at, lost, expired } = at_stake ?? {};
    const [from, to] = [oldest_at, newest_at].map((time) => time && $format.date(time));
    const ends = [
      snapshots && $t('retention.drops', { values: { count: snapshots, from, to } }),
      lost?.files && $t('retention.loses', { values: { count: lost.files, size: $format.bytes(lost.bytes) } }),
      expired?.files &&
        $t('retention.expires', { values: { count: expired.files, size: $format.bytes(expired.bytes) } }),
    ].filter(Boolean);
    const changes = lowered.map((name) =>
      $t('retention.lowered', { values: { name: $t(`retention.${name}`), from: saved.value?.[name], to: wish[name] } }),
    );
    return [...changes, '', ends.join(' ') || $t('retention.harmless')].join('\n');
  }

  async function save(): Promise<void> {
    const { trash, ...counts } = wish;
    const request = { ...counts, trash_window: trash === saved.value?.trash ? undefined : `${trash}d` };
    const work = (): Promise<unknown> => call('operator/snapshots/retention', request);
    const text = await warningOf(request);
    await (text
      ? ask({ title: $t('retention.less_title'), text, action: $t('retention.less'), danger: true, work })
      : work());
    tell($t('saved'));
    await Promise.all([saved.reload(), onchange()]);
  }
</script>

<Load of={saved}>
  <Form action={$t('save')} onsubmit={save}>
    <fieldset class="columns narrow">
      <legend class="unseen">{$t('retention')}</legend>
      {#each PERIODS as period (period)}<label>
          {$t(`retention.${period}`)}<input name={period} type="number" min="0" required bind:value={wish[period]} />
        </label>{/each}
    </fieldset>
    <label>
      {$t('retention.trash')}
      <input name="trash_window" type="number" min="1" max="3650" step="any" required bind:value={wish.trash} />
      <small>{$t('retention.trash_help')}</small>
    </label>
  </Form>
</Load>
