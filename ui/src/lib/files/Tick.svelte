<!-- A tick box that shows a state and keeps none, since a click with Shift may leave it as it was. -->
<script lang="ts">
  import CheckIcon from '@lucide/svelte/icons/check';
  import MinusIcon from '@lucide/svelte/icons/minus';
  import type { HTMLButtonAttributes } from 'svelte/elements';

  const { checked, ...rest }: HTMLButtonAttributes & { checked: boolean | 'mixed' } = $props();
</script>

<button type="button" role="checkbox" aria-checked={checked} {...rest} class="plain tick">
  <span>
    {#if checked === 'mixed'}<MinusIcon size={15} strokeWidth={3.5} />
    {:else if checked}<CheckIcon size={15} strokeWidth={3.5} />{/if}
  </span>
</button>

<style>
  button {
    display: grid;
    flex: none;
    place-items: center;
    width: 2.5rem;
    height: 2.75rem;
    border-radius: 0.6rem;
    outline-offset: -4px;
  }
  span {
    display: grid;
    place-items: center;
    width: 1.2rem;
    height: 1.2rem;
    border: 1.5px solid var(--edge);
    border-radius: 0.35rem;
    background: var(--card);
  }
  button:not([aria-checked='false']) span {
    border-color: var(--accent);
    background: var(--accent);
    color: var(--on-accent);
  }
</style>
