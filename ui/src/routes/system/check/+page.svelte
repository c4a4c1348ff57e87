<script lang="ts">
  import { onDestroy } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call, client, type Reply } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import { Trouble } from '#lib/problems.ts';
  import { session } from '#lib/session.svelte.ts';
  import Findings from '#lib/system/Findings.svelte';
  import { measure } from '../../../../../services/api/hardware/speed.ts';

  let step = $state<{ text: string; progress: number }>();
  let found = $state.raw<Reply<'operator/system/hardware'>>();
  let isLeft = false;
  onDestroy(() => (isLeft = true));

  const running = async (): Promise<Reply<'operator/system/check_hardware'>['job']> =>
    (await call('operator/system/jobs')).jobs.find(({ kind }) => kind === 'check');

  async function check(): Promise<void> {
    try {
      found = undefined;
      let job = await running();
      if (job?.state !== 'running') ({ job } = await call('operator/system/check_hardware'));
      for (; job?.state === 'running' && !isLeft; job = await running()) {
        step = { text: $t(`stage.${String(job.details.stage)}`), progress: job.progress ?? 0 };
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
      if (isLeft) return;
      if (job?.state !== 'done') throw new Trouble(job?.details ?? { problem: 'keeper_failed' });
      step = { text: $t('hardware.measuring'), progress: 0.8 };
      found = await call('operator/system/hardware', await measure(client, location.hostname));
    } finally {
      step = undefined;
    }
  }
</script>

<Heading title={$t('hardware')} text={$t('hardware.help')} back="#/system" />
<Owned>
  {#if session.box?.appliance}
    <section class="card">
      <p>{$t('hardware.explain')}</p>
      <div class="wrap">
        <Button kind={found ? undefined : 'primary'} onclick={check}>
          {$t(found ? 'hardware.again' : 'hardware.start')}
        </Button>
      </div>
      {#if step}
        <div class="stack tight" role="status">
          <p class="soft">{step.text}</p>
          <progress aria-label={$t('working')} value={step.progress}></progress>
        </div>
      {/if}
    </section>
    {#if found}<Findings {found} />{/if}
  {:else}<p class="note">{$t('system.needs_appliance')}</p>{/if}
</Owned>
