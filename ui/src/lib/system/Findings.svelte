<!-- What the check of the hardware found, part by part, and its report. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { valuesOf } from '#lib/problems.ts';

  const { found }: { found: Reply<'operator/system/hardware'> } = $props();
  const { checks, disks, report = '' } = $derived(found);
  const TONES = { failed: 'bad', warning: 'warn', unknown: undefined, ok: 'good' };
  const worst = $derived(
    (['failed', 'warning', 'unknown'] as const).find((each) => checks.some(({ status }) => status === each)) ?? 'ok',
  );
  const sections = $derived(
    checks.filter(({ part, disk }, at) => part !== checks[at - 1]?.part || disk !== checks[at - 1]?.disk),
  );

  function download(): void {
    const href = URL.createObjectURL(new Blob([report]));
    Object.assign(document.createElement('a'), { href, download: 'hardware-report.txt' }).click();
    URL.revokeObjectURL(href);
  }
</script>

<p class={['note', TONES[worst]]} role="status">
  {$t(`hardware.sum.${worst}`, { values: { count: checks.filter(({ status }) => status === worst).length } })}
</p>

{#each sections as { part, disk: number } (`${part} ${number}`)}
  {const disk = $derived(disks[(number ?? 0) - 1])}
  <section class="card">
    <div>
      <h2>{$t(`hardware.part.${part}`, { values: { number } })}</h2>
      {#if disk}
        {const words = $derived([disk.model, disk.serial, $format.bytes(disk.size), $t(`health.role.${disk.role}`)])}
        <p class="soft"><Text text={words.filter(Boolean).join(' · ')} /></p>
      {/if}
    </div>
    <ul class="rows">
      {#each checks.filter((each) => each.part === part && each.disk === number) as finding (finding)}
        <li class="finding">
          <span class={['tag', TONES[finding.status]]}>{$t(`hardware.status.${finding.status}`)}</span>
          <p>
            <Text text={$t(`hardware.found.${finding.check}`, { values: $valuesOf(finding.values) })} />
            {#if finding.fix}<small>{$t(`hardware.fix.${finding.check}`)}</small>{/if}
          </p>
        </li>
      {/each}
    </ul>
  </section>
{/each}

<section class="card">
  <div>
    <h2>{$t('hardware.report')}</h2>
    <p class="soft">{$t('hardware.report_help')}</p>
  </div>
  <details>
    <summary>{$t('hardware.report_show')}</summary>
    <Copy text={report} />
  </details>
  <div class="wrap"><Button onclick={download}>{$t('hardware.download')}</Button></div>
</section>

<style>
  .finding {
    display: grid;
    grid-template-columns: 5.8rem minmax(0, 1fr);
    gap: 0.65rem;
    align-items: baseline;
  }
  .tag {
    padding-inline: 0.2rem;
    text-align: center;
  }
</style>
