<!-- These settings are on the system disk, and matter most when Settings cannot be opened. -->
<script lang="ts">
  import { t } from 'svelte-i18n';

  let open = $state(false);
</script>

<details bind:open>
  <summary class="soft">{$t('reaching')}</summary>
  {#if open}
    {#await Promise.all( [import('#lib/alerts/Reaching.svelte'), import('#lib/alerts/Ups.svelte')] ) then [{ default: Reaching }, { default: Ups }]}
      <div class="stack"><Reaching /><Ups /></div>
    {/await}
  {/if}
</details>

<style>
  summary {
    text-align: center;
    font-size: 0.94rem;
  }
</style>
