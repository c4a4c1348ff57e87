<script lang="ts">
  import { onDestroy, untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call, MAIN, pages, type Request } from '#lib/api.ts';
  import Diff from '#lib/changes/Diff.svelte';
  import Versions from '#lib/changes/Versions.svelte';
  import Hunks from '#lib/gates/Hunks.svelte';
  import { Kept } from '#lib/kept.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled, Resource } from '#lib/resource.svelte.ts';
  import { isOvertaken, type Proposal, type Side } from './proposal.ts';

  const { proposal, at, onresolved }: { proposal: Proposal; at: string; onresolved: () => unknown } = $props();
  /** Read once: a load that followed them would blank the card whenever the proposal is loaded again. */
  const [proposal_id, path] = untrack(() => [proposal.proposal_id, at]);
  const name = `${proposal_id} ${path}`;
  const draft = new Kept<string>(`draft ${name}`);
  const reason = new Kept<string>(`reason ${name}`);
  /** They hold only for the side of main that they were made against. */
  const picked = new Kept<{ against?: string; sides: (Side | null)[] }>(`picks ${name}`);
  let first = $state<string>();
  let isShown = true;
  onDestroy(() => (isShown = false));

  /** Main may change again while the person thinks. */
  const current = new Polled(async () => {
    const { conflicts } = await call('proposals/show', { proposal_id, at: path, patch: true, except: [] });
    const conflict = conflicts?.find((each) => each.path === path);
    first ??= conflict?.against;
    if (!conflict && isShown) void onresolved();
    return conflict;
  });
  const against = $derived(current.value?.against);
  const count = $derived(current.value?.hunks?.length ?? 0);
  const picks = $derived(picked.value?.against === against ? (picked.value?.sides ?? []) : []);
  const hunks = $derived(count > 0 && picks.length === count && picks.every(Boolean) ? (picks as Side[]) : undefined);

  const result = new Resource(async () => {
    if (!hunks) return undefined;
    const { changes } = await call('operator/proposals/resolve', {
      proposal_id,
      path,
      take: 'main',
      hunks,
      dry_run: true,
    });
    return changes?.find((change) => [path, current.value?.main_path].includes(change.path))?.patch ?? '';
  });

  function pick(hunk: number, side: Side): void {
    picked.value = {
      against,
      sides: Array.from({ length: count }, (_, index) => (index === hunk ? side : (picks[index] ?? null))),
    };
  }

  async function take(
    answer: Pick<Request<'operator/proposals/resolve'>, 'take' | 'hunks' | 'content'>,
  ): Promise<void> {
    try {
      await call('operator/proposals/resolve', {
        proposal_id,
        path,
        against,
        reason: reason.value?.trim() || undefined,
        ...answer,
      });
      draft.value = reason.value = picked.value = undefined;
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      return current.reload();
    }
    await onresolved();
  }

  /** It starts with both sides' other changes, so that writing one's own drops none of them. */
  async function edit(): Promise<void> {
    const read = async (request: Request<'files/read'>): Promise<string> =>
      (await pages('files/read', request)).map(({ content }) => content).join('');
    if (!count) return void (draft.value = await read({ path, ...proposal.sides.after }));
    const sides = Array.from({ length: count }, (_, index) => picks[index] ?? 'branch');
    const { text } = await call('operator/proposals/resolve', {
      proposal_id,
      path,
      take: 'branch',
      hunks: sides,
      dry_run: true,
    });
    draft.value = text ?? '';
  }
</script>

<section class="card">
  <h2><Text text={path} /></h2>
  <Load of={current}>
    {#snippet children({ kind, patch, hunks: clashes, main_path })}
      <p class="soft">
        {$t(`conflict.${kind}`)}
        {#if count}{$t('conflict.rest_kept')}{/if}
      </p>
      {#if against !== first}<p class="note warn" role="alert">{$t('conflict.main_changed')}</p>{/if}
      {#if clashes?.length}<Hunks hunks={clashes} {picks} onpick={pick} />
      {:else if patch}<Diff {patch} names={[$t('conflict.yours'), $t('conflict.theirs')]} />
      {:else if kind === 'binary'}
        {#key against}<Versions
            versions={[
              { title: $t('conflict.yours'), path: main_path ?? path, source: MAIN },
              { title: $t('conflict.theirs'), path, source: proposal.sides.after },
            ]}
          />{/key}
      {/if}
      {#if result.value}<div class="stack tight">
          <h3>{$t('conflict.result')}</h3>
          <Diff patch={result.value} />
        </div>{/if}
      <label>{$t('gate.deny_reason')}<input name="reason" maxlength="4000" bind:value={reason.value} /></label>
      {#if draft.value === undefined}
        <div class="wrap">
          {#if picks.length}<Button kind="primary" disabled={!hunks} onclick={() => take({ take: 'main', hunks })}>
              {$t('conflict.take_picks')}
            </Button>
          {:else}
            <Button onclick={() => take({ take: 'main' })}>{$t('conflict.take_main')}</Button>
            <Button onclick={() => take({ take: 'branch' })}>{$t('conflict.take_branch')}</Button>
          {/if}
          <Button onclick={() => take({ take: 'both' })}>{$t('conflict.take_both')}</Button>
          {#if patch && ['content', 'structured', 'added_both'].includes(kind)}<Button onclick={edit}>
              {$t('conflict.edit')}
            </Button>{/if}
        </div>
      {/if}
    {/snippet}
  </Load>
  {#if draft.value !== undefined}
    <Form action={$t('conflict.take_content')} onsubmit={() => take({ take: 'content', content: draft.value })}>
      <label>{$t('conflict.draft')}<textarea name="content" rows="12" bind:value={draft.value}></textarea></label>
      {#snippet others()}<Button onclick={() => (draft.value = undefined)}>{$t('cancel')}</Button>{/snippet}
    </Form>
  {/if}
</section>
