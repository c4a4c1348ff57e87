<script lang="ts">
  import type { Snippet } from 'svelte';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';

  const { title, onclose, wide, children }: { title: string; onclose: () => void; wide?: boolean; children: Snippet } =
    $props();
  const id = $props.id();

  /** When it goes, the focus returns to where it was. */
  function show(dialog: HTMLDialogElement): () => void {
    const opener = document.activeElement as HTMLElement | null;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('input, textarea')?.focus();
    return () => setTimeout(() => !document.querySelector('dialog') && opener?.focus());
  }
</script>

<dialog class={{ wide }} aria-labelledby={id} {onclose} {@attach show}>
  <div class="stack">
    <div class="row">
      <h2 {id} class="grow"><Text text={title} /></h2>
      <Button kind="icon" label={$t('close')} onclick={onclose}><XIcon /></Button>
    </div>
    {@render children()}
  </div>
</dialog>

<style>
  dialog {
    width: 30rem;
    max-width: calc(100vw - 1.5rem);
    padding: 0.85rem 1.25rem 1.25rem;
    border: 1px solid var(--line);
    border-radius: 1.25rem;
    background: var(--card);
    color: inherit;
  }
  .wide {
    width: 48rem;
  }
  dialog::backdrop {
    background: #0b0d1499;
    backdrop-filter: blur(3px);
  }
</style>
