<!-- One file on the whole screen. The caller knows which come before and after it. -->
<script lang="ts">
  import ChevronLeftIcon from '@lucide/svelte/icons/chevron-left';
  import ChevronRightIcon from '@lucide/svelte/icons/chevron-right';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import InfoIcon from '@lucide/svelte/icons/info';
  import XIcon from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { downloadUrl, type Source } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { nameOf } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import { PHOTO_NAME, VIDEO_NAME } from '#lib/photos/thumbnails.ts';
  import { frontDialog } from '#lib/placing.ts';
  import Details from './Details.svelte';
  import { directionOf, swipes, type Direction } from './gestures.ts';
  import Preview from './Preview.svelte';

  interface Props {
    path: string;
    source: Source;
    onclose: () => void;
    onprevious?: () => void;
    onnext?: () => void;
    /** The caller's own buttons, beside the download. */
    actions?: Snippet;
  }

  const { path, source, onclose, onprevious, onnext, actions }: Props = $props();
  const id = $props.id();
  const shown = $derived(path);
  const name = $derived(nameOf(shown));
  let dialog = $state<HTMLDialogElement>();
  let stage = $state<HTMLElement>();
  let preview = $state<ReturnType<typeof Preview>>();
  let hasDetails = $state(false);
  const isEditing = $derived(preview?.isEditing() ?? false);

  /** When it goes, the focus returns to where it was, unless the caller has put it somewhere. */
  function show(element: HTMLDialogElement): () => void {
    const opener = document.activeElement as HTMLElement | null;
    element.showModal();
    element.querySelector<HTMLElement>('.stage')?.focus();
    return () => setTimeout(() => document.activeElement === document.body && opener?.focus({ preventScroll: true }));
  }

  // What had the focus may have gone with the last file, or with the editor.
  $effect(() => {
    void [shown, isEditing, onprevious, onnext];
    if (frontDialog() === dialog && !dialog?.contains(document.activeElement)) stage?.focus();
  });

  $effect(() => {
    void shown;
    stage?.scrollTo(0, 0);
  });

  function step(direction: Direction): void {
    if (!isEditing) (direction === 'next' ? onnext : onprevious)?.();
  }

  function close(): void {
    if (!isEditing) return onclose();
    void attempt(async () => {
      await preview?.stopEditing();
      onclose();
    });
  }

  /** Escape is taken here, since a browser lets a dialog refuse to close only once. */
  function onkeydown(event: KeyboardEvent): void {
    if (frontDialog() !== dialog || event.defaultPrevented || event.isComposing || document.fullscreenElement) return;
    const direction = directionOf(event);
    if (!direction && event.key !== 'Escape') return;
    event.preventDefault();
    if (direction) step(direction);
    else close();
  }

  function oncancel(event: Event): void {
    if (!event.cancelable) return;
    event.preventDefault();
    close();
  }
</script>

<svelte:window {onkeydown} />

<dialog
  class={['viewer', { dark: PHOTO_NAME.test(name) || VIDEO_NAME.test(name) }]}
  aria-labelledby={id}
  {oncancel}
  {onclose}
  bind:this={dialog}
  {@attach show}
>
  <header class="row">
    <button type="button" class="button icon" aria-label={$t('close')} title={$t('close')} onclick={close}>
      <XIcon />
    </button>
    <h2 {id} class="grow" aria-live="polite"><Text text={name} /></h2>
    {#if !isEditing}
      {#if onprevious}
        <button type="button" class="button icon step previous" aria-label={$t('viewer.previous')} onclick={onprevious}>
          <ChevronLeftIcon />
        </button>
      {/if}
      {#if onnext}
        <button type="button" class="button icon step next" aria-label={$t('viewer.next')} onclick={onnext}>
          <ChevronRightIcon />
        </button>
      {/if}
    {/if}
    {@render actions?.()}
    <a
      class="button icon"
      download={name}
      href={downloadUrl(shown, source)}
      aria-label={$t('download')}
      title={$t('download')}
    >
      <DownloadIcon size={21} />
    </a>
    <button
      type="button"
      class="button icon"
      aria-label={$t('viewer.details')}
      title={$t('viewer.details')}
      aria-expanded={hasDetails}
      onclick={() => (hasDetails = !hasDetails)}
    >
      <InfoIcon size={21} />
    </button>
  </header>
  <div class={['body', { hasDetails }]}>
    <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
    <div class="stage" tabindex="0" role="group" aria-labelledby={id} bind:this={stage} {@attach swipes(step)}>
      {#key shown}<Preview path={shown} {source} editable full bind:this={preview} />{/key}
    </div>
    {#if hasDetails}<Details path={shown} {source} />{/if}
  </div>
</dialog>

<style>
  :global(html:has(dialog.viewer)) {
    overflow: hidden;
  }
  dialog {
    --side: 0px;
    width: 100%;
    max-width: none;
    height: 100%;
    max-height: none;
    padding: env(safe-area-inset-top) env(safe-area-inset-right) env(safe-area-inset-bottom) env(safe-area-inset-left);
    overflow: hidden;
    border: 0;
    background: var(--page);
    color: var(--ink);
  }
  dialog[open] {
    display: flex;
    flex-direction: column;
  }
  header {
    gap: 0.15rem;
    padding: 0.4rem 0.5rem;
  }
  dialog:not(.dark) header {
    border-bottom: 1px solid var(--line);
    background: var(--card);
  }
  h2 {
    padding-inline: 0.35rem;
    overflow: hidden;
    font-size: 1rem;
    font-weight: 600;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  header :global(.button) {
    color: var(--ink);
  }
  header [aria-expanded='true'] {
    background: var(--accent-wash);
    color: var(--accent);
  }
  .body {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-height: 0;
  }
  .stage {
    position: relative;
    display: flex;
    flex: 1;
    flex-direction: column;
    min-height: 0;
    overflow: hidden auto;
    overscroll-behavior: none;
    outline: none;
    scroll-padding: 1rem;
  }
  dialog:has(.stage:focus-visible) h2 {
    text-decoration: underline var(--accent) 2px;
    text-underline-offset: 0.25rem;
  }
  header .step {
    position: absolute;
    z-index: 2;
  }
  @media (width < 50rem) {
    dialog:has(.step) .body {
      margin-bottom: 3.1rem;
      border-bottom: 1px solid var(--line);
    }
    header .step {
      bottom: calc(env(safe-area-inset-bottom) + 0.25rem);
      width: 5rem;
    }
    .previous {
      right: 52%;
    }
    .next {
      left: 52%;
    }
  }
  @media (width >= 50rem) {
    .body {
      flex-direction: row;
    }
    dialog:has(.hasDetails) {
      --side: 20rem;
    }
    .stage {
      --margin: 4.25rem;
    }
    header .step {
      top: 50%;
      width: 2.9rem;
      height: 2.9rem;
      border: 1px solid var(--line);
      border-radius: 50%;
      background: var(--card);
      box-shadow: var(--shadow);
    }
    .previous {
      left: 0.7rem;
    }
    .next {
      right: calc(var(--side) + 1.1rem);
    }
  }
</style>
