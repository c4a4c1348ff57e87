<script lang="ts">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { Cancelled } from '#lib/dialogs.svelte.ts';
  import Problem from '#lib/parts/Problem.svelte';

  interface Props {
    onsubmit: () => unknown;
    action: string;
    danger?: boolean;
    disabled?: boolean;
    children: Snippet;
    /** Buttons beside the one that submits. */
    others?: Snippet;
  }

  const { onsubmit, action, danger, disabled, children, others }: Props = $props();
  let busy = $state(false);
  let error = $state.raw<unknown>();

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (busy) return;
    [busy, error] = [true, undefined];
    try {
      await onsubmit();
    } catch (thrown) {
      if (!(thrown instanceof Cancelled)) error = thrown;
    }
    busy = false;
  }
</script>

<form class="stack" onsubmit={submit}>
  {@render children()}
  {#if error}<p class="note bad" role="alert"><Problem {error} /></p>{/if}
  <div class="wrap">
    <button class={['button', danger ? 'danger' : 'primary']} aria-busy={busy} {disabled}>
      {busy ? $t('working') : action}
    </button>
    {@render others?.()}
  </div>
</form>
