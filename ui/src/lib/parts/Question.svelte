<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Asked } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Text from '#lib/parts/Text.svelte';

  const { question }: { question: Asked } = $props();
  const { title, text, action, danger, input } = $derived(question);
  let answer = $derived(input?.value ?? '');

  async function submit(): Promise<void> {
    const { work, settle } = question;
    const given = answer;
    await work?.(given);
    settle(given);
  }
</script>

<Dialog {title} onclose={() => question.settle(undefined)}>
  <Form {action} {danger} onsubmit={submit}>
    {#if text}<p><Text {text} lines /></p>{/if}
    {#if input}
      <label>
        {input.label}
        {#if input.type === 'long'}<textarea
            name={input.name}
            rows="3"
            maxlength="4000"
            required={!input.optional}
            bind:value={answer}
            oninput={({ currentTarget }) => input.oninput?.(currentTarget.value)}></textarea>
        {:else}<input
            name={input.name}
            type={input.type ?? 'text'}
            required={!input.optional}
            autocomplete={input.type ? 'current-password' : 'off'}
            bind:value={answer}
          />{/if}
      </label>
    {/if}
    {#snippet others()}<Button onclick={() => question.settle(undefined)}>{$t('cancel')}</Button>{/snippet}
  </Form>
</Dialog>
