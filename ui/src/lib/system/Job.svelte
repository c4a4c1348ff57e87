<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Trouble, valuesOf } from '#lib/problems.ts';
  import { Polled } from '#lib/resource.svelte.ts';

  const { kind }: { kind: Reply<'operator/system/jobs'>['jobs'][number]['kind'] } = $props();
  const all = new Polled(() => call('operator/system/jobs'), 2000);
  const job = $derived(all.value?.jobs.find((each) => each.kind === kind));
</script>

{#if job}
  <div class={['note stack tight', { good: job.state === 'done', bad: job.state === 'failed' }]} role="status">
    <div>
      <strong>{$t(`job.${kind}.${job.state}`)}</strong>
      {#if job.state === 'failed'}<Problem error={new Trouble(job.details)} />{:else}<Text
          text={$t(`stage.${String(job.details.stage)}`, { values: $valuesOf(job.details) })}
        />{/if}
    </div>
    {#if job.state === 'running'}<progress aria-label={$t('working')} value={job.progress ?? 0}></progress>{/if}
  </div>
{/if}
