<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { isPicture } from '#lib/changes/folders.ts';
  import { isLoss, type Change } from '#lib/changes/tree.ts';
  import Text from '#lib/parts/Text.svelte';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';

  const { changes, chosen, source, isPast }: { changes: Change[]; source: Source; chosen: Change[]; isPast: boolean } =
    $props();
  /** Those of which no copy stays come first. */
  const deletions = $derived(changes.filter(isLoss).sort((a, b) => Number(!!a.copy_at) - Number(!!b.copy_at)));
  const taken = $derived(new Map(chosen.filter(isLoss).map((change) => [change.path, change])));
  let most = $state(8);
</script>

{#if deletions.length}
  <section class="card">
    <h2>{$t(isPast ? 'gate.losses_past' : 'gate.losses', { values: { count: taken.size } })}</h2>
    <ul class="stack tight">
      {#each deletions.slice(0, most) as change, at (at)}
        {const { path, copy_at } = $derived(taken.get(change.path) ?? change)}
        <li class={['note', taken.has(path) && (copy_at ? 'good' : 'bad')]}>
          <div class="row">
            {#if isPicture(change)}<span class="picture"><Thumbnail path={change.from ?? path} {source} /></span>{/if}
            <strong class="grow"><Text text={path} /></strong>
            {#if !taken.has(path)}<span class="tag">{$t('gate.left_out')}</span>{/if}
          </div>
          {#if copy_at}<p>{$t('gate.copy_at')} <Text text={copy_at} /></p>{/if}
        </li>
      {/each}
    </ul>
    {#if deletions.length > most}<button type="button" class="link" onclick={() => (most += 200)}>
        {$t('and_more', { values: { count: deletions.length - most } })}
      </button>{/if}
  </section>
{/if}

<style>
  li {
    padding-block: 0.4rem;
  }
  .picture {
    flex: none;
    width: 3rem;
    height: 3rem;
    margin-left: -0.5rem;
    border-radius: 0.5rem;
  }
</style>
