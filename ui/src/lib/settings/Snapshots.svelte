<script lang="ts">
  import CameraIcon from '@lucide/svelte/icons/camera';
  import PlusIcon from '@lucide/svelte/icons/plus';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { placeOfSnapshot } from '#lib/files/places.ts';
  import { filesUrl, format, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const snapshots = new Paged(async (cursor) => {
    const page = await call('operator/snapshots/list', { cursor, limit: 10 });
    return { items: page.snapshots, next_cursor: page.next_cursor };
  });

  async function create(): Promise<void> {
    const name = await ask({ title: $t('snapshots.create'), action: $t('create'), input: { label: $t('name') } });
    await call('operator/snapshots/create', { name });
    await snapshots.reload();
  }

  async function destroy(name: string): Promise<void> {
    await ask({
      title: $t('files.delete_title', { values: { name } }),
      text: $t('snapshots.delete_help'),
      action: $t('delete'),
      danger: true,
    });
    await call('operator/snapshots/delete', { name });
    await snapshots.reload();
  }
</script>

<div class="wrap">
  <h2 class="grow">{$t('snapshots')}</h2>
  <Button onclick={create}><PlusIcon size={18} />{$t('snapshots.create')}</Button>
</div>
<p class="soft">{$t('snapshots.help')}</p>
<List of={snapshots}>
  {#snippet empty()}<Empty icon={CameraIcon} title={$t('snapshots.none')} />{/snippet}
  {#snippet row({ name, kind, commit, created_at })}
    <div class="row">
      <a class="grow plain" href={filesUrl('/', placeOfSnapshot({ commit, name }))}>
        <strong><Text text={kind === 'named' ? name : $t(`retention.${kind}`)} /></strong><small>
          {$format.date(created_at)}
        </small>
      </a>
      <Button
        kind="icon"
        label={$t('files.delete_title', { values: { name: visible(name) } })}
        onclick={() => destroy(name)}
      >
        <TrashIcon size={20} />
      </Button>
    </div>
  {/snippet}
</List>
