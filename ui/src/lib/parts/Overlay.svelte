<script lang="ts">
  import CheckIcon from '@lucide/svelte/icons/check';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { overlay } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';

  function answer(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    overlay.question?.settle((new FormData(event.currentTarget).get('answer') as string | null) ?? '');
  }
</script>

{#if overlay.question}
  {#key overlay.question}
    {const { title, text, action, danger, input } = $derived(overlay.question)}
    <Dialog {title} onclose={() => overlay.question?.settle(undefined)}>
      <form class="stack" onsubmit={answer}>
        {#if text}<p><Text {text} lines /></p>{/if}
        {#if input}
          <label>
            {input.label}
            {#if input.type === 'long'}<textarea
                name="answer"
                rows="3"
                maxlength="4000"
                required={!input.optional}
                value={input.value ?? ''}
                oninput={({ currentTarget }) => input.oninput?.(currentTarget.value)}></textarea>
            {:else}<input
                name="answer"
                type={input.type ?? 'text'}
                value={input.value ?? ''}
                required={!input.optional}
                autocomplete={input.type ? 'current-password' : 'off'}
              />{/if}
          </label>
        {/if}
        <div class="wrap">
          <button class={['button', danger ? 'danger' : 'primary']}>{action}</button>
          <Button onclick={() => overlay.question?.settle(undefined)}>{$t('cancel')}</Button>
        </div>
      </form>
    </Dialog>
  {/key}
{/if}

<div class="toasts" role="status">
  {#if overlay.toast && 'error' in overlay.toast}
    <div class="note bad row">
      <p class="grow"><Problem error={overlay.toast.error} /></p>
      <Button kind="icon" label={$t('close')} onclick={() => (overlay.toast = undefined)}><XIcon /></Button>
    </div>
  {:else if overlay.toast}
    <p class="note good row"><CheckIcon /><Text text={overlay.toast.text} /></p>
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
  .bad {
    pointer-events: auto;
  }
</style>
