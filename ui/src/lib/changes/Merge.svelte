<script lang="ts">
  import BotIcon from '@lucide/svelte/icons/bot';
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import UndoIcon from '@lucide/svelte/icons/undo';
  import UserIcon from '@lucide/svelte/icons/user';
  import { t } from 'svelte-i18n';
  import { ApiError, call, type Reply } from '#lib/api.ts';
  import Totals from '#lib/changes/Totals.svelte';
  import Who from '#lib/changes/Who.svelte';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { filesUrl, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const { merge, onundone }: { merge: Reply<'operator/commits/list'>['commits'][number]; onundone: () => unknown } =
    $props();
  let open = $state(false);
  let most = $state(20);
  const details = new Resource(async () =>
    open ? call('operator/commits/show', { commit: merge.commit, limit: 10_000 }) : undefined,
  );

  /** What was changed again since is kept, if the person agrees. */
  async function undo(whole_run: boolean, count: number): Promise<void> {
    await ask({
      title: $t(whole_run ? 'undo.run' : 'undo.merge'),
      text: $t('undo.help', { values: { count } }),
      action: $t('undo'),
    });
    const resolve: { path: string; take: 'main' }[] = [];
    for (;;) {
      try {
        await call('operator/commits/revert', { commit: merge.commit, whole_run, resolve });
        break;
      } catch (error) {
        if (!(error instanceof ApiError) || error.body.code !== 'merge_conflict') throw error;
        const paths = (error.body.details.conflicts as { path: string }[]).map(({ path }) => path);
        const text = [
          $t('undo.conflict', { values: { count: paths.length } }),
          ...paths.slice(0, 10).map((path) => visible(path)),
        ].join('\n');
        await ask({ title: $t('error.merge_conflict'), text, action: $t('undo.rest') });
        resolve.push(...paths.map((path) => ({ path, take: 'main' as const })));
      }
    }
    tell($t('undo.done'));
    await onundone();
  }
</script>

<div class="stack tight">
  <button type="button" class="plain row" aria-expanded={open} onclick={() => (open = !open)}>
    {#if merge.role === 'operator'}<span class="badge"><UserIcon size={20} /></span>{:else}<span class="badge accent">
        <BotIcon size={20} />
      </span>{/if}
    <span class="grow">
      <Who {...merge} />{#if merge.intent}<span class={{ clamp: !open }}><Text text={merge.intent} lines /></span>{/if}
    </span>
    {#if open}<ChevronDownIcon class="soft" />{:else}<ChevronRightIcon class="soft" />{/if}
  </button>
  {#if open}
    <Load of={details}>
      {#snippet children({ changes, run_merges, next_cursor })}
        <Totals {changes} />
        <ul class="stack tight">
          {#each changes.slice(0, most) as change (change)}
            <li class="row">
              <span class="tag {change.kind}">{$t(`change.${change.kind}`)}</span>
              {#if change.kind === 'deleted'}<Text text={change.path} />{:else}<a href={filesUrl(change.path)}>
                  <Text text={change.path} />
                </a>{/if}
            </li>
          {/each}
        </ul>
        {#if changes.length > most}<button type="button" class="link" onclick={() => (most += 200)}>
            {$t('more')}
          </button>{/if}
        {#if next_cursor}<small>{$t('activity.cut')}</small>{/if}
        <div class="wrap">
          <Button onclick={() => undo(true, run_merges)}><UndoIcon size={18} />{$t('undo.run')}</Button>
          {#if run_merges > 1}<Button onclick={() => undo(false, 1)}>{$t('undo.merge')}</Button>{/if}
        </div>
      {/snippet}
    </Load>
  {/if}
</div>
