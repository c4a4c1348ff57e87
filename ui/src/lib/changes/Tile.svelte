<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import { t } from 'svelte-i18n';
  import { nameOf, parentOf, visible } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import Thumbnail from '#lib/photos/Thumbnail.svelte';
  import { pathOn, type Side } from './folders.ts';
  import type { Change, Sides } from './tree.ts';

  interface Props {
    change: Change;
    /** One side, or before beside after. */
    shown: [Side] | [Side, Side];
    sides: Sides;
    declined?: SvelteSet<string>;
    onview: (change: Change) => void;
  }

  const { change, shown, sides, declined, onview }: Props = $props();
  const isPair = $derived(shown.length > 1);
  const side = $derived(shown[1] ?? shown[0]);
  const here = $derived(pathOn(side, change));
  const there = $derived(pathOn(side === 'before' ? 'after' : 'before', change));
  /** Only as much of the other path as differs. */
  const whither = $derived(
    parentOf(here) === parentOf(there) ? nameOf(there) : nameOf(here) === nameOf(there) ? parentOf(there) : there,
  );
  const isOut = $derived(declined?.has(change.path) ?? false);
</script>

<li>
  <button type="button" class="plain" onclick={() => onview(change)}>
    <span class={['pictures', { pair: isPair, out: isOut }]}>
      {#each shown as each (each)}
        <span class={['picture', change.type === 'directory' && 'badge accent']}>
          {#if change.type === 'directory'}<FolderIcon size={30} />
          {:else}<Thumbnail path={pathOn(each, change)} source={sides[each]} large={isPair} />{/if}
          {#if isPair}<span class="tag">{$t(`diff.${each}`)}</span>{/if}
        </span>
      {/each}
    </span>
    <strong class={{ struck: isOut }}><Text text={nameOf(here)} /></strong>
    {#if change.kind === 'renamed'}<small>
        {$t(side === 'before' ? 'folders.to' : 'folders.from')}
        <Text text={whither} />
      </small>
    {:else if !isPair}<small class={change.kind}>{$t(`change.${change.kind}`)}</small>{/if}
  </button>
  {#if declined}
    <label>
      <input
        type="checkbox"
        aria-label={$t('gate.include', { values: { name: visible(nameOf(here)) } })}
        checked={!isOut}
        onchange={({ currentTarget }) => declined[currentTarget.checked ? 'delete' : 'add'](change.path)}
      />
    </label>
  {/if}
</li>

<style>
  li {
    position: relative;
  }
  button {
    display: grid;
    width: 100%;
    border-radius: 0.6rem;
    line-height: 1.3;
    overflow-wrap: anywhere;
  }
  .pictures {
    display: flex;
    gap: 0.25rem;
    margin-bottom: 0.3rem;
  }
  .picture {
    position: relative;
    flex: 1;
    width: auto;
    height: auto;
    aspect-ratio: 1;
    border-radius: 0.6rem;
  }
  .pair .picture {
    aspect-ratio: 4 / 3;
  }
  .out :global(:is(.thumbnail, svg)) {
    opacity: 0.3;
  }
  .struck {
    text-decoration: line-through;
  }
  .tag {
    position: absolute;
    bottom: 0.25rem;
    left: 0.25rem;
    font-size: 0.72rem;
  }
  strong,
  small {
    font-size: 0.8rem;
  }
  small {
    color: var(--tone, var(--soft));
  }
  label {
    position: absolute;
    top: 0;
    left: 0;
    padding: 0.4rem 0.8rem 0.8rem 0.4rem;
    cursor: pointer;
  }
</style>
