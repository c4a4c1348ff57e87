<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, downloadUrl, MAIN, type Reply } from '#lib/api.ts';
  import Intent from '#lib/changes/Intent.svelte';
  import Reads from '#lib/changes/Reads.svelte';
  import Who from '#lib/changes/Who.svelte';
  import { edits } from '#lib/edits.svelte.ts';
  import { format, nameOf } from '#lib/format.ts';
  import { tellUndoable } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import Preview from '#lib/previews/Preview.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  /** A folder has no versions, though a file may once have stood at its path. */
  const { path, hasVersions }: { path: string; hasVersions: boolean } = $props();
  type Event = Reply<'operator/explain'>['history'][number];

  let unmerged = $state.raw<Reply<'operator/explain'>['unmerged']>([]);
  let viewing = $state.raw<Event>();
  const history = new Paged(async (cursor) => {
    const story = await call('operator/explain', { path, cursor, limit: 10 });
    unmerged = story.unmerged;
    return { items: story.history, next_cursor: story.next_cursor };
  });

  async function restore({ commit, change }: Event): Promise<void> {
    const { head } = await call('operator/folders/compare', { commit, path: change?.path ?? path });
    const made = await call('operator/commits/restore', { commit, path: change?.path ?? path, to: path });
    viewing = undefined;
    edits.count++;
    tellUndoable($t('story.restored'), made.commit === head ? undefined : made.commit);
  }
</script>

{#each unmerged as { branch } (branch)}<p class="note warn">{$t('story.unmerged', { values: { branch } })}</p>{/each}
<List of={history}>
  {#snippet empty()}<p class="soft">{$t('activity.none')}</p>{/snippet}
  {#snippet row(event)}
    <div class="stack tight">
      <div class="row">
        <div class="grow"><Who {...event} /></div>
        {#if event.change}<span class="tag {event.change.kind}">{$t(`change.${event.change.kind}`)}</span>{/if}
      </div>
      {#if event.change?.from}<small>{$t('change.from')} <Text text={event.change.from} /></small>{/if}
      {#if event.intent}<p><Intent of={event} /></p>{/if}
      {#if event.reads?.files || event.tainted_by.length}
        <details>
          <summary class="soft">{$t('reads.title')}</summary>
          <Reads reads={event.reads} tainted={event.tainted_by.map((each) => each.path)} />
        </details>
      {/if}
      {#if hasVersions && event.change && event.change.kind !== 'deleted' && event !== history.value?.items[0]}
        {#if event.kept}<button type="button" class="link" onclick={() => (viewing = event)}>{$t('story.view')}</button>
        {:else}<small>{$t('story.gone')}</small>{/if}
      {/if}
    </div>
  {/snippet}
</List>

{#if viewing}
  {const event = $derived(viewing)}
  <Dialog
    wide
    title={$t('story.version', { values: { name: nameOf(path), date: $format.date(event.time) } })}
    onclose={() => (viewing = undefined)}
  >
    <Preview path={event.change?.path ?? path} source={{ ...MAIN, commit: event.commit }} />
    <div class="wrap">
      <Button kind="primary" onclick={() => restore(event)}>{$t('story.restore')}</Button>
      <a
        class="button"
        download={nameOf(path)}
        href={downloadUrl(event.change?.path ?? path, { ...MAIN, commit: event.commit })}
      >
        {$t('download')}
      </a>
    </div>
  </Dialog>
{/if}
