<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import { t } from 'svelte-i18n';
  import ChangeView from '#lib/changes/ChangeView.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import { visible } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import ChangeTree from './ChangeTree.svelte';
  import { nodesOf, type Change, type Node, type Sides } from './tree.ts';

  interface Props {
    changes: Change[];
    sides: Sides;
    /** With this, each row has a box to untick. */
    declined?: SvelteSet<string>;
    /** The files that start closed, however few there are. */
    folded?: Set<string>;
    depth?: number;
    total?: number;
  }

  const { changes, sides, declined, folded, depth = 1, total = changes.length }: Props = $props();
  const nodes = $derived(nodesOf(changes, depth));
  let most = $state(100);
  let toggled = $state<Record<number, boolean>>({});

  function startsOpen(change: Change | undefined): boolean {
    return total <= 5 && !!change && change.kind !== 'deleted' && !folded?.has(change.path);
  }

  function choose(node: Node, wanted: boolean): void {
    for (const change of node.changes) declined?.[wanted ? 'delete' : 'add'](change.path);
  }
</script>

<ul class={{ inner: depth > 1 }}>
  {#each nodes.slice(0, most) as node, at (node)}
    {const [change] = $derived(node.changes)}
    {const open = $derived(toggled[at] ?? (node.depth ? total <= 60 || nodes.length === 1 : startsOpen(change)))}
    {const left = $derived(declined?.size ? node.changes.filter((each) => declined.has(each.path)).length : 0)}
    <li>
      <div class="row">
        {#if declined}
          <input
            type="checkbox"
            aria-label={$t('gate.include', { values: { name: visible(node.name) } })}
            checked={left === 0}
            indeterminate={left > 0 && left < node.changes.length}
            onchange={({ currentTarget }) => choose(node, currentTarget.checked)}
          />
        {/if}
        <button type="button" class="plain row grow" aria-expanded={open} onclick={() => (toggled[at] = !open)}>
          {#if open}<ChevronDownIcon size={18} class="soft" />{:else}<ChevronRightIcon size={18} class="soft" />{/if}
          <span class="grow">
            <strong><Text text={node.name} />{node.depth || change?.type === 'directory' ? '/' : ''}</strong>
            {#if !node.depth && change?.from}<small>{$t('change.from')} <Text text={change.from} /></small>{/if}
            {#if node.depth && !open}<Totals changes={node.changes} />{/if}
          </span>
          {#if !node.depth && change}{const kind = $derived(
              change.emptied ? 'emptied' : change.stays ? 'stays' : change.kind,
            )}<span class="tag {kind}">
              {$t(`change.${kind}`)}
            </span>{/if}
        </button>
      </div>
      {#if open && node.depth}<ChangeTree
          changes={node.changes}
          depth={node.depth}
          {sides}
          {declined}
          {folded}
          {total}
        />
      {:else if open && change}<div class="stack tight view"><ChangeView {change} {sides} /></div>{/if}
    </li>
  {/each}
</ul>
{#if nodes.length > most}<button type="button" class="link" onclick={() => (most += 300)}>
    {$t('and_more', { values: { count: nodes.length - most } })}
  </button>{/if}

<style>
  .inner {
    margin-left: 0.55rem;
    padding-left: clamp(0.35rem, 1.5vw, 0.9rem);
    border-left: 1px solid var(--line);
  }
  .plain {
    min-height: 2.6rem;
    gap: 0.3rem;
  }
  .view {
    margin-bottom: 0.6rem;
  }
</style>
