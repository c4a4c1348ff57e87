<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, pages } from '#lib/api.ts';
  import Diff from '#lib/changes/Diff.svelte';
  import Versions from '#lib/changes/Versions.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import type { Proposal } from './proposal.ts';

  const {
    proposal,
    path,
    kind,
    onresolved,
  }: { proposal: Proposal; path: string; kind: string; onresolved: () => unknown } = $props();
  const patch = new Resource(async () => {
    const { conflicts } = await call('proposals/show', { proposal_id: proposal.proposal_id, at: path, patch: true });
    return conflicts?.find((each) => each.path === path)?.patch ?? '';
  });
  const versions = $derived([
    { title: $t('conflict.yours'), path, source: proposal.sides.before },
    { title: $t('conflict.theirs'), path, source: proposal.sides.after },
  ]);
  let draft = $state<string>();

  async function take(side: 'main' | 'branch' | 'both' | 'content'): Promise<void> {
    await call('operator/proposals/resolve', {
      proposal_id: proposal.proposal_id,
      path,
      take: side,
      content: side === 'content' ? draft : undefined,
    });
    await onresolved();
  }

  async function edit(): Promise<void> {
    draft = (await pages('files/read', { path, ...proposal.sides.after })).map(({ content }) => content).join('');
  }
</script>

<section class="card">
  <div>
    <h2><Text text={path} /></h2>
    <p class="soft">{$t(`conflict.${kind}`)}</p>
  </div>
  <Load of={patch}>
    {#snippet children(text)}
      {#if text}<Diff
          patch={text}
          names={[$t('conflict.yours'), $t('conflict.theirs')]}
        />{:else if kind === 'binary'}<Versions {versions} />{/if}
    {/snippet}
  </Load>
  {#if draft === undefined}
    <div class="wrap">
      <Button onclick={() => take('main')}>{$t('conflict.take_main')}</Button>
      <Button onclick={() => take('branch')}>{$t('conflict.take_branch')}</Button>
      <Button onclick={() => take('both')}>{$t('conflict.take_both')}</Button>
      {#if patch.value && ['content', 'structured', 'added_both'].includes(kind)}<Button onclick={edit}>
          {$t('conflict.edit')}
        </Button>{/if}
    </div>
  {:else}
    <Form action={$t('conflict.take_content')} onsubmit={() => take('content')}>
      <label>{$t('conflict.draft')}<textarea rows="12" bind:value={draft}></textarea></label>
      {#snippet others()}<Button onclick={() => (draft = undefined)}>{$t('cancel')}</Button>{/snippet}
    </Form>
  {/if}
</section>
