<script lang="ts">
  import CopyIcon from '@lucide/svelte/icons/copy';
  import { t } from 'svelte-i18n';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';

  const { text }: { text: string } = $props();
  let block = $state<HTMLElement>();

  /** The clipboard API is missing over plain HTTP, which is how a box is first reached. */
  function copy(): void {
    if (block) getSelection()?.selectAllChildren(block);
    if (document.execCommand('copy')) tell($t('copied'));
  }
</script>

<div class="row">
  <pre class="grow" bind:this={block}>{text.trimEnd()}</pre>
  <Button kind="icon" label={$t('copy')} onclick={copy}><CopyIcon size={20} /></Button>
</div>

<style>
  div {
    align-items: start;
    gap: 0.15rem;
  }
</style>
