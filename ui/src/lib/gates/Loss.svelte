<script lang="ts">
  import { t } from 'svelte-i18n';
  import { MAIN } from '#lib/api.ts';
  import Versions from '#lib/changes/Versions.svelte';
  import { format } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import type { Proposal } from './proposal.ts';

  interface Props {
    loss: Proposal['losses'][number];
    proposal: Proposal;
    isOpen: boolean;
    isLeftOut: boolean;
  }

  const { loss, proposal, isOpen, isLeftOut }: Props = $props();
  const isShare = $derived(loss.cause === 'cut' || loss.cause === 'replaced');
  let toggled = $state<boolean>();
  const open = $derived(toggled ?? (isOpen && !loss.removed?.length));
  const versions = $derived([
    { title: $t('diff.before'), path: loss.before.path, source: { ...MAIN, commit: loss.before.commit } },
    { title: $t('diff.after'), path: loss.path, source: proposal.sides.after },
  ]);
</script>

<div class="stack tight">
  <div>
    <div class="row">
      <strong class="grow"><Text text={loss.path} /></strong>
      {#if isLeftOut}<span class="tag">{$t('gate.left_out')}</span>{/if}
    </div>
    <p class={{ struck: isLeftOut }}>
      {$t(`loss.${loss.cause}`, { values: { share: $format.percent(1 - loss.kept) } })}
    </p>
    <small>
      {$t('loss.sizes', { values: { before: $format.bytes(loss.size_before), after: $format.bytes(loss.size_after) } })}
      {#if loss.in_steps}{$t('loss.in_steps')}{/if}
      {#if loss.sampled}{$t('loss.sampled')}{/if}
    </small>
  </div>
  {#if isShare}<div class={['bar', !isLeftOut && 'bad']} aria-hidden="true">
      <span style:width="{100 * loss.kept}%"></span>
    </div>{/if}
  {#if loss.removed?.length}
    <div class={['note', !isLeftOut && 'bad']}>
      <strong>{$t('loss.removed')}</strong>
      <ul class="removed">
        {#each loss.removed as line, at (at)}<li><Text text={line} /></li>{/each}
      </ul>
    </div>
  {/if}
  {#if open}<Versions {versions} />{:else}<button type="button" class="link" onclick={() => (toggled = true)}>
      {$t('loss.compare')}
    </button>{/if}
</div>

<style>
  .struck {
    text-decoration: line-through;
  }
  .bar {
    overflow: hidden;
    height: 0.5rem;
    border-radius: 0.25rem;
    background: var(--tone, var(--edge));
  }
  .bar span {
    display: block;
    height: 100%;
    background: var(--line);
  }
  .removed {
    font:
      0.82rem/1.65 ui-monospace,
      monospace;
    overflow-wrap: anywhere;
  }
</style>
