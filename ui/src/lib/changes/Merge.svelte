<script lang="ts">
  import BotIcon from '@lucide/svelte/icons/bot';
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import UndoIcon from '@lucide/svelte/icons/undo';
  import UserIcon from '@lucide/svelte/icons/user';
  import { t } from 'svelte-i18n';
  import { call, MAIN, type Reply } from '#lib/api.ts';
  import Changes from '#lib/changes/Changes.svelte';
  import Intent from '#lib/changes/Intent.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import Undo from '#lib/changes/Undo.svelte';
  import Who from '#lib/changes/Who.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const { merge, onundone }: { merge: Reply<'operator/commits/list'>['commits'][number]; onundone: () => unknown } =
    $props();
  let open = $state(false);
  let undoing = $state<'run' | 'merge'>();
  const commit = $derived(merge.commit);
  const details = new Resource(async () =>
    open ? call('operator/commits/show', { commit, limit: 10_000 }) : undefined,
  );

  const diffAt = async (at: string): Promise<Reply<'operator/commits/show'>['changes']> =>
    (await call('operator/commits/show', { commit: merge.commit, at, patch: true })).changes;
</script>

<div class="stack tight">
  <button type="button" class="plain row" aria-expanded={open} onclick={() => (open = !open)}>
    {#if merge.role === 'operator'}<span class="badge"><UserIcon size={20} /></span>{:else}<span class="badge accent">
        <BotIcon size={20} />
      </span>{/if}
    <span class="grow">
      <Who {...merge} />{#if merge.intent}<span class={{ clamp: !open }}><Intent of={merge} /></span>{/if}
    </span>
    {#if merge.undone_by}<span class="tag">{$t('undo.undone')}</span>{/if}
    {#if open}<ChevronDownIcon class="soft" />{:else}<ChevronRightIcon class="soft" />{/if}
  </button>
  {#if open}
    <Load of={details}>
      {#snippet children({ changes, run_merges, next_cursor, before_commit })}
        <Totals {changes} />
        {const sides = $derived({
          before: { ...MAIN, commit: before_commit },
          after: { ...MAIN, commit: merge.commit },
          diffAt,
        })}
        <Changes {changes} {sides} />
        {#if next_cursor}<small>{$t('activity.cut')}</small>{/if}
        {#if !merge.undone_by}<div class="wrap">
            <Button onclick={() => (undoing = 'run')}><UndoIcon size={18} />{$t('undo.run')}</Button>
            {#if run_merges > 1}<Button onclick={() => (undoing = 'merge')}>{$t('undo.merge')}</Button>{/if}
          </div>{/if}
      {/snippet}
    </Load>
  {/if}
</div>

{#if undoing}<Undo
    commit={merge.commit}
    whole_run={undoing === 'run'}
    onclose={() => (undoing = undefined)}
    {onundone}
  />{/if}
