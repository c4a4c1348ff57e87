<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';

  type Disk = Reply<'operator/system/disk_health'>['disks'][number];

  const { disk, ontest }: { disk: Disk; ontest: () => void } = $props();
  const { health, causes, unreadable, temperature, hours, serial, last_test, testing, read_at, power } = $derived(disk);
  const TONES = { good: 'good', warning: 'warn', failing: 'bad', unknown: undefined };
</script>

<div class="facts stack tight">
  <dl>
    <div>
      <dt>{$t('health.title')}</dt>
      <dd><span class={['tag', TONES[health]]}>{$t(`health.verdict.${health}`)}</span></dd>
    </div>
    {#if temperature !== undefined}<div>
        <dt>{$t('health.temperature')}</dt>
        <dd>{$t('health.degrees', { values: { degrees: temperature } })}</dd>
      </div>{/if}
    {#if hours !== undefined}<div>
        <dt>{$t('health.hours')}</dt>
        <dd>{$format.number(hours)}</dd>
      </div>{/if}
    {#if serial}<div>
        <dt>{$t('health.serial')}</dt>
        <dd><Text text={serial} /></dd>
      </div>{/if}
    {#if last_test || disk.can_test}<div>
        <dt>{$t('health.last_test')}</dt>
        <dd>
          {last_test
            ? $t(`health.result.${last_test.result}`, { values: { kind: last_test.kind } })
            : $t('health.never_tested')}
          {#if last_test?.at}<small>{$format.when(last_test.at)}</small>{/if}
        </dd>
      </div>{/if}
  </dl>
  {#each causes as cause (cause)}
    <p class={['note', TONES[health]]}>{$t(`health.cause.${cause}`, { values: { count: disk.bad_sectors ?? 0 } })}</p>
  {/each}
  {#if unreadable}<small>{$t(`health.unreadable.${unreadable}`)}</small>{/if}
  {#if power === 'refused'}<small>{$t('health.sleepless')}</small>{/if}
  {#if testing}
    <label>
      <small>{$t('health.testing')} {testing.progress === undefined ? '' : $format.percent(testing.progress)}</small>
      <progress value={testing.progress ?? 0}></progress>
    </label>
  {/if}
  {#if read_at || power === 'asleep'}
    <div class="wrap">
      {#if power === 'asleep'}<span class="tag accent">{$t('health.asleep')}</span>{/if}
      {#if read_at}<small class="grow">{$t('health.read', { values: { when: $format.when(read_at) } })}</small>{/if}
      {#if disk.can_test && !testing}<button type="button" class="link" onclick={ontest}>
          {$t('health.test')}
        </button>{/if}
    </div>
  {/if}
</div>

<style>
  .facts {
    flex-basis: 100%;
    padding: 0.7rem 0.85rem;
    border: 1px solid var(--line);
    border-radius: 0.8rem;
  }
  dl {
    display: flex;
    flex-wrap: wrap;
    gap: 0.5rem clamp(1.25rem, 3vw, 2.5rem);
  }
  dt {
    color: var(--soft);
    font-size: 0.83rem;
  }
  .link {
    font-size: 0.94rem;
  }
</style>
