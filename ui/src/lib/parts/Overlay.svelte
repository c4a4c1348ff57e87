<script lang="ts">
  import { beforeNavigate } from '$app/navigation';
  import CheckIcon from '@lucide/svelte/icons/check';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { overlay } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Question from '#lib/parts/Question.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { float, frontDialog, kept, putUnder } from '#lib/placing.ts';

  let toasts = $state<HTMLElement>();

  beforeNavigate(() => (overlay.failure = undefined));

  /** One that was shown in a dialog is closed with it. */
  function place(cause: Element | null): (note: HTMLElement) => void {
    let dialog: Element | undefined;
    return (note) => {
      if (dialog && !dialog.isConnected) overlay.failure = undefined;
      else putUnder(note, cause);
      dialog = frontDialog();
    };
  }

  function close(): void {
    const cause = overlay.failure?.cause;
    overlay.failure = undefined;
    if (cause instanceof HTMLElement) cause.focus();
  }
</script>

{#each overlay.questions as question (question)}<Question {question} />{/each}

{#each overlay.failure ? [overlay.failure] : [] as failure (failure)}
  <div hidden>
    <div class="note bad row failure" role="alert" {@attach kept(place(failure.cause))}>
      <div class="grow"><Problem error={failure.error} /></div>
      <button type="button" class="button icon" aria-label={$t('close')} onclick={close}><XIcon /></button>
    </div>
  </div>
{/each}

<div role="status" bind:this={toasts}>
  {#each overlay.toast ? [overlay.toast] : [] as toast (toast)}
    <div>
      <div class="note good row toast" {@attach kept((element) => float(element, toasts))}>
        <CheckIcon />
        <p class="grow"><Text text={toast.text} /></p>
        {#if toast.undo}<Button onclick={toast.undo}>{$t('undo')}</Button>{/if}
      </div>
    </div>
  {/each}
</div>

<style>
  .failure {
    flex-basis: 100%;
    grid-column: 1 / -1;
    padding-block: 0.3rem;
    padding-right: 0.3rem;
    text-align: start;
  }
  .failure > div {
    padding-block: 0.45rem;
  }
  :global(li > .failure),
  :global(dialog > .failure) {
    margin-block: 0.5rem;
  }
  :global(.actions > .failure) {
    border-radius: 1.3rem;
  }
  .failure:global(.pinned) {
    position: sticky;
    z-index: 3;
    top: 0.5rem;
    border: 1px solid;
  }
  .toast {
    position: fixed;
    z-index: 3;
    inset: auto 0.75rem 9.5rem;
    width: fit-content;
    max-width: 36rem;
    margin: 0 auto;
    pointer-events: none;
    border: 1px solid;
    box-shadow: 0 6px 28px #0003;
  }
  @media (width >= 50rem) {
    .toast {
      bottom: 1.5rem;
    }
    :global(body:has(.actions) .toast) {
      bottom: 5.5rem;
    }
  }
  :global(body) .toast:global(.high) {
    inset-block: 0.75rem auto;
  }
  .toast :global(button) {
    pointer-events: auto;
  }
</style>
