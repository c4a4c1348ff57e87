<script lang="ts">
  import { t } from 'svelte-i18n';
  import { ApiError, call, MAIN, pages, type Reply } from '#lib/api.ts';
  import Changes from '#lib/changes/Changes.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  interface Props {
    commit: string;
    whole_run: boolean;
    onclose: () => void;
    onundone: () => unknown;
  }

  const { commit, whole_run, onclose, onundone }: Props = $props();
  let wasOvertaken = $state(false);

  /** Where later work changed the same thing, that work stays. */
  const plan = new Resource(async () => {
    for (const resolve: { path: string; take: 'main' }[] = []; ;) {
      const request = { commit, whole_run, resolve };
      const all = await pages('operator/commits/preview_revert', { ...request, limit: 10_000 }).catch(unlessUndone);
      if (!all) return undefined;
      const first = all[0] as Reply<'operator/commits/preview_revert'>;
      const fresh = first.conflicts.filter(({ path }) => !resolve.some((each) => each.path === path));
      resolve.push(...fresh.map(({ path }) => ({ path, take: 'main' as const })));
      if (fresh.length) continue;
      const sides = {
        before: { ...MAIN, commit: first.before_commit },
        after: { ...MAIN, commit: first.after_commit },
        diffAt: async (at: string) =>
          (await call('operator/commits/preview_revert', { ...request, at, patch: true })).changes,
      };
      return { ...first, request, sides, changes: all.flatMap(({ changes }) => changes) };
    }
  });

  async function undo({ request, preview }: NonNullable<typeof plan.value>): Promise<void> {
    try {
      await call('operator/commits/revert', { ...request, preview });
    } catch (error) {
      if (!(error instanceof ApiError) || !['stale_read', 'merge_conflict'].includes(error.body.code))
        return unlessUndone(error);
      wasOvertaken = true;
      return plan.reload();
    }
    await finish($t('undo.done'));
  }

  /** Somebody may have undone it from another page. */
  async function unlessUndone(error: unknown): Promise<void> {
    if (!(error instanceof ApiError) || error.body.details.problem !== 'undone_already') throw error;
    await finish($t('undo.already'));
  }

  async function finish(message: string): Promise<void> {
    tell(message);
    await onundone();
    onclose();
  }
</script>

<Dialog wide title={$t(whole_run ? 'undo.run' : 'undo.merge')} {onclose}>
  <Load of={plan}>
    {#snippet children(shown)}
      {const { merges, changes, sides, request } = $derived(shown)}
      <Form action={$t('undo')} disabled={changes.length === 0} onsubmit={() => undo(shown)}>
        {#if wasOvertaken}<p class="note warn" role="alert">{$t('gate.overtaken')}</p>{/if}
        <p>{$t(changes.length ? 'undo.help' : 'undo.nothing', { values: { count: merges } })}</p>
        {#if request.resolve.length}<div class="note warn">
            <strong>{$t('undo.conflict', { values: { count: request.resolve.length } })}</strong>
            <Paths paths={request.resolve.map(({ path }) => path)} />
          </div>{/if}
        <Totals {changes} />
        <Changes {changes} {sides} />
      </Form>
    {/snippet}
  </Load>
</Dialog>
