<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import Retention from '#lib/settings/Retention.svelte';
  import Snapshots from '#lib/settings/Snapshots.svelte';
  import Usage from '#lib/settings/Usage.svelte';

  const pool = new Resource(async () =>
    session.isOwner && session.box?.engine === 'zfs' ? call('operator/system/pool') : null,
  );
</script>

<Heading title={$t('nav.storage')} text={$t('storage.help')} />
<Owned>
  <section class="card">
    <h2>{$t('storage.health')}</h2>
    <Load of={pool}>
      {#snippet children(found)}
        {#if !found}<p class="note">{$t('storage.embedded')}</p>
        {:else if found.health === 'ONLINE'}<p class="note good">{$t('storage.healthy')}</p>
        {:else}<p class="note bad">{$t('storage.unhealthy', { values: { health: found.health } })}</p>{/if}
      {/snippet}
    </Load>
  </section>
  <section class="card">
    <h2>{$t('storage.space')}</h2>
    <Usage />
  </section>
  <section class="card"><Snapshots /></section>
  <section class="card">
    <div>
      <h2>{$t('retention')}</h2>
      <p class="soft">{$t('retention.help')}</p>
    </div>
    <Retention />
  </section>
</Owned>
