<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Heading from '#lib/parts/Heading.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import Retention from '#lib/settings/Retention.svelte';
  import Snapshots from '#lib/settings/Snapshots.svelte';
  import TimeMachines from '#lib/settings/TimeMachines.svelte';
  import Usage from '#lib/settings/Usage.svelte';
  import DiskHealth from '#lib/system/DiskHealth.svelte';
  import Import from '#lib/system/Import.svelte';
  import Pool from '#lib/system/Pool.svelte';

  const usage = new Resource(async () => (session.isOwner ? call('operator/storage/usage') : undefined));
  const onchange = (): Promise<void> => usage.reload();
  let snapshots = $state<ReturnType<typeof Snapshots>>();
</script>

<Heading title={$t('nav.storage')} text={$t('storage.help')} />
<Owned>
  <section class="card">
    <h2>{$t('storage.health')}</h2>
    {#if session.box?.appliance}<DiskHealth />
    {:else if session.box?.engine === 'zfs'}<Pool />{:else}<p class="note">{$t('storage.embedded')}</p>{/if}
  </section>
  <section class="card">
    <h2>{$t('storage.space')}</h2>
    <Usage {usage} />
  </section>
  <TimeMachines {onchange} />
  <section class="card"><Snapshots {onchange} bind:this={snapshots} /></section>
  <section class="card">
    <div>
      <h2>{$t('retention')}</h2>
      <p class="soft">{$t('retention.help')}</p>
    </div>
    <Retention onchange={() => snapshots?.reload()} />
  </section>
  {#if session.box?.appliance}<section class="card">
      <div>
        <h2>{$t('import')}</h2>
        <p class="soft">{$t('import.help')}</p>
      </div>
      <Import />
    </section>{/if}
</Owned>
