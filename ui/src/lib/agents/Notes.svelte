<script lang="ts">
  import { t } from 'svelte-i18n';
  import Forgotten from '#lib/agents/Forgotten.svelte';
  import { call, MAIN, type Reply } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { filesUrl, nameOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import List from '#lib/parts/List.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged } from '#lib/resource.svelte.ts';

  const { role }: { role: string } = $props();
  let forgotten = $state.raw<Reply<'operator/memory/forget'>>();
  const notes = new Paged(async (cursor) => {
    const page = await call('memory/recall', { role, cursor, ...MAIN });
    return { items: page.notes, next_cursor: page.next_cursor };
  });

  async function forget(path: string): Promise<void> {
    await ask({
      title: $t('memory.forget_title', { values: { path } }),
      text: $t('memory.forget_help'),
      action: $t('memory.forget'),
      danger: true,
    });
    forgotten = await call('operator/memory/forget', { path });
    await notes.reload();
  }
</script>

<List of={notes}>
  {#snippet empty()}<p class="soft">{$t('memory.none')}</p>{/snippet}
  {#snippet row({ path, title, content, kind, review_status, changed_sources })}
    <div class="stack tight">
      <div class="wrap">
        <a class="grow" href={filesUrl(path)}><strong><Text text={title ?? nameOf(path)} /></strong></a>
        <Button kind="danger" onclick={() => forget(path)}>{$t('memory.forget')}</Button>
      </div>
      <p class="clamp"><Text text={content} lines /></p>
      <div class="wrap">
        <span class="tag"><Text text={kind} /></span><span class="tag">{$t(`review.${review_status}`)}</span>
        {#if changed_sources.length}<span class="tag warn">{$t('memory.stale')}</span>{/if}
      </div>
    </div>
  {/snippet}
</List>
{#if forgotten}<Forgotten {forgotten} onclose={() => (forgotten = undefined)} />{/if}
