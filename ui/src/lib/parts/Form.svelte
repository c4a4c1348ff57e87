<script lang="ts">
  import { setContext, type Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { Cancelled, overlay } from '#lib/dialogs.svelte.ts';
  import Problem from '#lib/parts/Problem.svelte';
  import { controlOf, FORM, markInvalid, type Claim } from '#lib/placing.ts';
  import { detailsOf } from '#lib/problems.ts';

  interface Props {
    /** What it throws is shown under the control whose `name` is its `details.field`, or else above the buttons. */
    onsubmit: () => unknown;
    action: string;
    danger?: boolean;
    disabled?: boolean;
    children: Snippet;
    /** Buttons beside the one that submits. */
    others?: Snippet;
  }

  const { onsubmit, action, danger, disabled, children, others }: Props = $props();
  const id = $props.id();
  let form = $state<HTMLFormElement>();
  let busy = $state(false);
  let error = $state.raw<unknown>();
  const control = $derived(controlFor(error));

  function controlFor(thrown: unknown): HTMLElement | undefined {
    const { field } = detailsOf(thrown);
    return form && typeof field === 'string' ? controlOf(form, field) : undefined;
  }

  setContext<Claim>(FORM, (thrown) => {
    if (!controlFor(thrown)) throw thrown;
    error = thrown;
  });

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (busy) return;
    [busy, error, overlay.failure] = [true, undefined, undefined];
    try {
      await onsubmit();
    } catch (thrown) {
      if (!(thrown instanceof Cancelled)) error = thrown;
    }
    busy = false;
  }
</script>

<form
  class="stack"
  onsubmit={submit}
  oninput={({ target }) => control?.contains(target as Node) && (error = undefined)}
  bind:this={form}
>
  {@render children()}
  {#if control}
    <div hidden>
      <div {id} class="fault" role="alert" {@attach (note) => control && markInvalid(control, note)}>
        <Problem {error} />
      </div>
    </div>
  {:else if error}<div class="note bad" role="alert"><Problem {error} /></div>{/if}
  <div class="wrap">
    <button class={['button', danger ? 'danger' : 'primary']} aria-busy={busy} {disabled}>
      {busy ? $t('working') : action}
    </button>
    {@render others?.()}
  </div>
</form>

<style>
  .fault {
    flex-basis: 100%;
    color: var(--bad);
    font-size: 0.94rem;
    font-weight: 400;
  }
  form :global(.stack:not(.tight) > .fault),
  form > :global(.fault) {
    margin-top: -0.6rem;
  }
  form :global(:is(input, select, textarea)[aria-invalid='true']) {
    border-color: var(--bad);
    outline-color: var(--bad);
  }
</style>
