<script lang="ts">
  import type { Snippet } from 'svelte';
  import { Cancelled } from '#lib/dialogs.svelte.ts';
  import Problem from '#lib/parts/Problem.svelte';

  interface Props {
    /** The box's own state. The switch moves only when this does. */
    checked: boolean;
    onchange: (wanted: boolean) => Promise<unknown>;
    children: Snippet;
  }

  const { checked, onchange, children }: Props = $props();
  const id = $props.id();
  let busy = $state(false);
  let error = $state.raw<unknown>();

  async function flip(): Promise<void> {
    if (busy) return;
    [busy, error] = [true, undefined];
    await onchange(!checked).catch((thrown: unknown) => (error = thrown instanceof Cancelled ? undefined : thrown));
    busy = false;
  }
</script>

<label class="check">
  <span {id} class="grow">{@render children()}</span>
  <button
    type="button"
    role="switch"
    aria-labelledby={id}
    aria-checked={checked}
    aria-busy={busy}
    aria-disabled={busy}
    onclick={flip}
  >
    <span></span>
  </button>
</label>
{#if error}<div class="note bad" role="alert"><Problem {error} /></div>{/if}

<style>
  button {
    flex: none;
    width: 3rem;
    height: 1.75rem;
    padding: 0.25rem;
    border: 0;
    border-radius: 1rem;
    background: var(--edge);
    cursor: pointer;
  }
  button span {
    display: block;
    width: 1.25rem;
    height: 1.25rem;
    border-radius: 50%;
    background: var(--card);
    transition: translate 0.15s;
  }
  [aria-checked='true'] {
    background: var(--accent);
  }
  [aria-checked='true'] span {
    translate: 1.25rem;
  }
  [aria-busy='true'] {
    cursor: progress;
    opacity: 0.7;
  }
</style>
