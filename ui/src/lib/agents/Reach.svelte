<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Crumbs from '#lib/parts/Crumbs.svelte';
  import EntryIcon from '#lib/parts/EntryIcon.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';
  import { abilityOf } from './terms.ts';

  const { lease_id }: { lease_id: string } = $props();
  let path = $state('/');
  const entries = new Paged(async (cursor) => {
    const page = await call('operator/leases/browse', { lease_id, path, cursor, limit: 50 });
    return { items: page.entries, next_cursor: page.next_cursor };
  });
</script>

<Crumbs {path} onpick={(folder) => (path = folder)} />
<List of={entries}>
  {#snippet empty()}<p class="soft">{$t('agent.sees_nothing')}</p>{/snippet}
  {#snippet row(entry)}
    <div class="row">
      <EntryIcon {...entry} />
      <span class="grow">
        {#if entry.type === 'directory'}<button type="button" class="link" onclick={() => (path = entry.path)}>
            <Text text={entry.name} />
          </button>{:else}<Text text={entry.name} />{/if}
      </span>
      <span class="tag">{$t(`ability.${abilityOf(entry.actions)}`)}</span>
    </div>
  {/snippet}
</List>
