<!-- @component Some changes: as before and after, by folder, where they are many moves or pictures, and else as a list. -->
<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import { t } from 'svelte-i18n';
  import ByFolder from './ByFolder.svelte';
  import ChangeTree from './ChangeTree.svelte';
  import { suitsFolders } from './folders.ts';
  import type { Change, Sides } from './tree.ts';

  interface Props {
    changes: Change[];
    sides: Sides;
    /** With this, each change has a box to untick. */
    declined?: SvelteSet<string>;
    /** The files that start closed, however few there are. */
    folded?: Set<string>;
  }

  const props: Props = $props();
  const isMany = $derived(suitsFolders(props.changes));
  let view = $state('folders');
</script>

{#if isMany}
  <div class="views" role="group" aria-label={$t('view')}>
    {#each ['folders', 'list'] as name (name)}
      <button type="button" aria-pressed={view === name} onclick={() => (view = name)}>{$t(`view.${name}`)}</button>
    {/each}
  </div>
{/if}
{#if isMany && view === 'folders'}<ByFolder {...props} />{:else}<div><ChangeTree {...props} /></div>{/if}

<style>
  .views {
    display: flex;
    justify-self: start;
    padding: 0.2rem;
    border-radius: 1.2rem;
    background: var(--sunken);
  }
  button {
    min-height: 2rem;
    padding: 0 0.9rem;
    border: 0;
    border-radius: 1rem;
    background: none;
    color: var(--soft);
    font-size: 0.9rem;
    font-weight: 600;
  }
  [aria-pressed='true'] {
    background: var(--card);
    color: var(--ink);
    box-shadow: var(--shadow);
  }
</style>
