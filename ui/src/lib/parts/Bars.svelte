<script lang="ts">
  import { format } from '#lib/format.ts';

  interface Props {
    label: string;
    series: { name: string; tone: string }[];
    days: { date: string; values: number[] }[];
  }

  const { label, series, days }: Props = $props();
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const top = $derived(Math.max(1, ...days.map(({ values }) => sum(values))));
</script>

<div class="stack tight">
  <small>{$format.number(top)}</small>
  <div class="bars" role="img" aria-label={label}>
    {#each days as { date, values } (date)}
      <div title="{$format.day(date)}: {series.map(({ name }, at) => `${name} ${values[at]}`).join(', ')}">
        {#each series as { name, tone }, at (name)}<span class={tone} style:height="{(100 * (values[at] ?? 0)) / top}%"
          ></span>{/each}
      </div>
    {/each}
  </div>
  <div class="row">
    <small class="grow">{$format.day(days[0]?.date ?? '')}</small><small>{$format.day(days.at(-1)?.date ?? '')}</small>
  </div>
  <div class="wrap">
    {#each series as { name, tone }, at (name)}<span class="tag {tone}">
        {name}: {$format.number(sum(days.map(({ values }) => values[at] ?? 0)))}
      </span>{/each}
  </div>
</div>

<style>
  .stack {
    gap: 0.2rem;
  }
  .bars {
    display: flex;
    gap: 2px;
    height: 6rem;
    border-top: 1px dashed var(--line);
    border-bottom: 1px solid var(--edge);
  }
  .bars div {
    display: flex;
    flex: 1;
    flex-direction: column-reverse;
  }
  .bars span {
    background: var(--tone);
  }
</style>
