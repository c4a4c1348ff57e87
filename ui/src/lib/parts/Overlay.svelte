<script lang="ts">
  import CheckIcon from '@lucide/svelte/icons/check';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { overlay } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Question from '#lib/parts/Question.svelte';
  import Text from '#lib/parts/Text.svelte';
</script>

{#each overlay.questions as question (question)}<Question {question} />{/each}

<div class="toasts" role="status">
  {#if overlay.toast && 'error' in overlay.toast}
    <div class="note bad row">
      <p class="grow"><Problem error={overlay.toast.error} /></p>
      <Button kind="icon" label={$t('close')} onclick={() => (overlay.toast = undefined)}><XIcon /></Button>
    </div>
  {:else if overlay.toast}
    {const { text, undo } = $derived(overlay.toast)}
    <div class="note good row">
      <CheckIcon />
      <p class="grow"><Text {text} /></p>
      {#if undo}<Button onclick={undo}>{$t('undo')}</Button>{/if}
    </div>
  {/if}
</div>

<style>
  .toasts {
    position: fixed;
    z-index: 3;
    inset: auto 0.75rem 9.5rem;
    display: grid;
    justify-items: center;
    pointer-events: none;
  }
  .note {
    max-width: 36rem;
    border: 1px solid;
    box-shadow: 0 6px 28px #0003;
  }
  @media (width >= 50rem) {
    .toasts {
      bottom: 1.5rem;
    }
  }
  .bad,
  .good :global(button) {
    pointer-events: auto;
  }
</style>
