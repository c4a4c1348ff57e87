<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import BranchChanges from '#lib/changes/BranchChanges.svelte';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import { merge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';

  type Branch = Reply<'operator/leases/inspect'>['branches'][number];

  const { branches, onchange }: { branches: Branch[]; onchange: () => unknown } = $props();
  /** The attempts at one task stand side by side. */
  const tasks = $derived([
    ...Map.groupBy(
      branches.filter(({ unmerged, task }) => unmerged > 0 || task),
      ({ task, branch }) => task ?? branch,
    ),
  ]);

  async function take({ branch }: Branch): Promise<void> {
    await merge(branch);
    tell($t('conflict.merged'));
    await onchange();
  }

  async function discard({ branch, unmerged, used_at }: Branch): Promise<void> {
    await ask({
      title: $t('branch.discard_title', { values: { name: branch } }),
      text: $t('branch.discard_help', { values: { count: unmerged, date: $format.date(used_at) } }),
      action: $t('branch.discard'),
      danger: true,
      work: () => call('branches/discard', { branch }),
    });
    await onchange();
  }
</script>

{#each tasks as [task, attempts] (task)}
  {#if attempts.length > 1}<p class="note accent">
      {$t('branch.attempts', { values: { count: attempts.length } })}
    </p>{/if}
  <div class="columns">
    {#each attempts as attempt (attempt.branch)}
      <div class="stack tight attempt">
        <div>
          <h3>{attempt.branch}</h3>
          <small>
            {$t('branch.summary', { values: { count: attempt.unmerged, when: $format.when(attempt.expires_at) } })}
          </small>
        </div>
        <BranchChanges branch={attempt.branch} />
        <div class="wrap">
          {#if attempt.waiting}<a class="button" href="#/">{$t('branch.waiting')}</a>
          {:else if attempt.unmerged}<Button kind="primary" onclick={() => take(attempt)}>
              {$t(attempts.length > 1 ? 'branch.choose' : 'branch.take')}
            </Button>{/if}
          <Button kind="danger" onclick={() => discard(attempt)}>{$t('branch.discard')}</Button>
        </div>
      </div>
    {/each}
  </div>
{:else}<p class="soft">{$t('branch.clean')}</p>{/each}

<style>
  .attempt {
    padding: 0.75rem;
    border: 1px solid var(--line);
    border-radius: 0.8rem;
  }
</style>
