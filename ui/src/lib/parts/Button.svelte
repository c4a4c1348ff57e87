<script lang="ts">
  import { getContext, type Snippet } from 'svelte';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { FORM, type Claim } from '#lib/placing.ts';

  interface Props {
    /** While it runs the button is busy, and what it throws is shown under it. */
    onclick: () => unknown;
    kind?: 'primary' | 'danger' | 'icon';
    label?: string;
    disabled?: boolean;
    children: Snippet;
  }

  const { onclick, kind, label, disabled, children }: Props = $props();
  const claim = getContext<Claim | undefined>(FORM);
  let busy = $state(false);

  async function run({ currentTarget }: MouseEvent): Promise<void> {
    if (busy) return;
    busy = true;
    const work = async (): Promise<unknown> => await onclick();
    await attempt(() => work().catch(claim), currentTarget as Element);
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
