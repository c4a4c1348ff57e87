<script lang="ts">
  import { t } from 'svelte-i18n';
  import FolderPicker from '#lib/files/FolderPicker.svelte';
  import { DURATIONS, PRESETS, type Terms } from './terms.ts';

  let { terms = $bindable() }: { terms: Terms } = $props();
  let hiding = $state(false);
</script>

<FolderPicker legend={$t('terms.folders')} bind:chosen={terms.folders} />
<fieldset class="stack tight">
  <legend>{$t('terms.preset')}</legend>
  {#each Object.keys(PRESETS) as preset (preset)}
    <label class="option">
      <input type="radio" name="preset" value={preset} bind:group={terms.preset} /><span>
        <strong>{$t(`ability.${preset}`)}</strong><small>{$t(`ability.${preset}.help`)}</small>
      </span>
    </label>
  {/each}
</fieldset>
<label>
  {$t('terms.days')}
  <select bind:value={terms.days}>
    {#each DURATIONS as count (count)}<option value={count}>{$t('days', { values: { count } })}</option>{/each}
  </select>
</label>
<label class="check"><input type="checkbox" bind:checked={terms.memory} />{$t('terms.memory')}</label>
{#if hiding}<FolderPicker legend={$t('terms.hidden')} bind:chosen={terms.hidden} />
{:else}<button type="button" class="link" onclick={() => (hiding = true)}>{$t('terms.hide')}</button>{/if}
