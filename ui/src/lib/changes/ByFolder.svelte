<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import { locale, t } from 'svelte-i18n';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Text from '#lib/parts/Text.svelte';
  import ChangeTree from './ChangeTree.svelte';
  import ChangeView from './ChangeView.svelte';
  import FolderChanges from './FolderChanges.svelte';
  import { foldersOf } from './folders.ts';
  import type { Change, Sides } from './tree.ts';

  interface Props {
    changes: Change[];
    sides: Sides;
    declined?: SvelteSet<string>;
    folded?: Set<string>;
  }

  const { changes, sides, declined, folded }: Props = $props();
  const folders = $derived(foldersOf(changes, $locale ?? 'en'));
  const most = $state({ before: 8, after: 8, retouched: 8 });
  let viewed = $state.raw<Change>();
</script>

{#snippet part(name: 'before' | 'after' | 'retouched')}
  {const all = $derived(folders[name])}
  {#if all.length}
    <div class="stack tight" role="group" aria-label={$t(`folders.${name}`)}>
      <h3>
        {$t(`folders.${name}`)}
        <span class="soft">{$t(`folders.${name}.count`, { values: { count: all.length } })}</span>
      </h3>
      <ul class="stack tight">
        {#each all.slice(0, most[name]) as folder (folder.path)}
          <FolderChanges
            {folder}
            part={name}
            {sides}
            {declined}
            startsOpen={all.length === 1 && (name === 'retouched' || folder.changes.length <= 12)}
            onview={(change) => (viewed = change)}
          />
        {/each}
      </ul>
      {#if all.length > most[name]}<button type="button" class="link" onclick={() => (most[name] += 100)}>
          {$t('and_more', { values: { count: all.length - most[name] } })}
        </button>{/if}
    </div>
  {/if}
{/snippet}

{#if folders.before.length || folders.after.length}
  <div class="columns">{@render part('before')}{@render part('after')}</div>
{/if}
{@render part('retouched')}
{#if folders.others.length}
  <div role="group" aria-label={$t('folders.others')}>
    <h3>{$t('folders.others')}</h3>
    <ChangeTree changes={folders.others} {sides} {declined} {folded} />
  </div>
{/if}

{#if viewed}
  {const change = $derived(viewed)}
  <Dialog wide title={change.path} onclose={() => (viewed = undefined)}>
    <p>
      <span class="tag {change.kind}">{$t(`change.${change.kind}`)}</span>
      {#if change.from}{$t('change.from')} <Text text={change.from} />{/if}
    </p>
    <ChangeView {change} {sides} />
  </Dialog>
{/if}

<style>
  .columns {
    --column: 20rem;
  }
  h3 span {
    margin-left: 0.3rem;
    font-size: 0.875rem;
    font-weight: 400;
  }
</style>
