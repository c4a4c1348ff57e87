<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import type { Disk } from '#lib/system/confirm.ts';
  import DiskPicker from '#lib/system/DiskPicker.svelte';

  let { chosen = $bindable(), one = false }: { chosen: Disk[]; one?: boolean } = $props();
  const found = new Resource(() => call('operator/system/disks'));
</script>

<Load of={found}>
  {#snippet children({ disks })}
    <DiskPicker disks={disks.filter(({ unusable }) => !unusable)} {one} bind:chosen />
    <div class="wrap"><Button onclick={() => ((chosen = []), found.reload())}>{$t('disks.again')}</Button></div>
  {/snippet}
</Load>
