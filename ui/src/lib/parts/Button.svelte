<script lang="ts">
  import type { Snippet } from 'svelte';
  import { attempt } from '#lib/dialogs.svelte.ts';

  interface Props {
    /** While it runs the button is busy, and what it throws is shown under it. */
    onclick: () => unknown;
    kind?: 'primary' | 'danger' | 'icon';
    label?: string;
    disabled?: boolean;
    children: Snippet;
  }

  const { onclick, kind, label, disabled, children }: Props = $props();
  let busy = $state(false);

  async function run({ currentTarget }: MouseEvent): Promise<void> {
    if (busy) return;
    busy = true;
    await attempt(onclick, currentTarget as Element);
    busy = false;
  }
</script>

<button
  type="button"
  class={['button', kind]}
  aria-label={label}
  title={label}
  aria-busy={busy}
  {disabled}
  onclick={run}
>
  {@render children()}
</button>

<style>
  [aria-busy='true'] {
    cursor: progress;
    opacity: 0.8;
  }
</style>
