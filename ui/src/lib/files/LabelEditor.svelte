<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const { path, onchange }: { path: string; onchange: () => void } = $props();
  const KNOWN = ['external', 'quarantine', 'shared'];
  const current = new Resource(() => call('operator/labels/show', { path }));

  async function toggle(own: string[], label: string): Promise<void> {
    await call('operator/labels/set', {
      path,
      labels: own.includes(label) ? own.filter((each) => each !== label) : [...own, label],
    });
    await current.reload();
    onchange();
  }
</script>

<Load of={current}>
  {#snippet children({ own, labels })}
    {#each [...KNOWN, ...labels.filter((label) => !KNOWN.includes(label))] as label (label)}
      {const inherited = $derived(labels.includes(label) && !own.includes(label))}
      <label class="check">
        <input
          type="checkbox"
          checked={labels.includes(label)}
          disabled={inherited}
          onchange={() => attempt(() => toggle(own, label))}
        />
        <span>
          <Text text={$t(`label.${label}`, { default: label })} />
          {#if inherited}<small>{$t('label.inherited')}</small>{:else if KNOWN.includes(label)}<small>
              {$t(`label.${label}.help`)}
            </small>{/if}
        </span>
      </label>
    {/each}
  {/snippet}
</Load>
