<script lang="ts">
  import CameraIcon from '@lucide/svelte/icons/camera';
  import PlusIcon from '@lucide/svelte/icons/plus';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { placeOfSnapshot } from '#lib/files/places.ts';
  import { filesUrl, format, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  type Snapshot = Reply<'operator/snapshots/list'>['snapshots'][number];

  const { onchange }: { onchange: () => unknown } = $props();
  const snapshots = new Paged(async (cursor) => {
    const page = await call('operator/snapshots/list', { cursor, limit: 10 });
    return { items: page.snapshots, next_cursor: page.next_cursor };
  });

  export async function reload(): Promise<void> {
    await Promise.all([snapshots.reload(), onchange()]);
  }

  function titleOf({ name, kind, created_at }: Snapshot): string {
    return kind === 'named' ? name : `${$t(`snapshots.kind.${kind}`)}, ${$format.date(created_at)}`;
  }

  async function create(): Promise<void> {
    await ask({
      title: $t('snapshots.create'),
      action: $t('create'),
      input: { label: $t('name'), name: 'name' },
      work: (name) => call('operator/snapshots/create', { name }),
    });
    await reload();
  }

  async function destroy(snapshot: Snapshot): Promise<void> {
    const { name, created_at } = snapshot;
    const { lost } = await call('operator/snapshots/delete', { name, dry_run: true });
    const values = { date: $format.date(created_at), count: lost?.files ?? 0, size: $format.bytes(lost?.bytes ?? 0) };
    await ask({
      title: $t('snapshots.delete_title', { values: { name: titleOf(snapshot) } }),
      text: $t('snapshots.delete_help', { values }),
      action: $t('delete'),
      danger: true,
      work: () => call('operator/snapshots/delete', { name }),
    });
    await reload();
  }
</script>

<div class="wrap">
  <h2 class="grow">{$t('snapshots')}</h2>
  <Button onclick={create}><PlusIcon size={18} />{$t('snapshots.create')}</Button>
</div>
<p class="soft">{$t('snapshots.help')}</p>
<List of={snapshots}>
  {#snippet empty()}<Empty icon={CameraIcon} title={$t('snapshots.none')} />{/snippet}
  {#snippet row(snapshot)}
    {const { name, kind, created_at } = $derived(snapshot)}
    <div class="row">
      <a class="grow plain" href={filesUrl('/', placeOfSnapshot(snapshot))}>
        <strong><Text text={kind === 'named' ? name : $t(`snapshots.kind.${kind}`)} /></strong>
        <small>{$format.date(created_at)}</small>
      </a>
      <Button
        kind="icon"
        label={$t('snapshots.delete', { values: { name: visible(titleOf(snapshot)) } })}
        onclick={() => destroy(snapshot)}
      >
        <TrashIcon size={20} />
      </Button>
    </div>
  {/snippet}
</List>
