<script lang="ts">
  import { afterNavigate } from '$app/navigation';
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import ChevronUpIcon from '@lucide/svelte/icons/chevron-up';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Report from './Report.svelte';
  import { tray } from './tray.svelte.ts';

  const id = $props.id();
  const { uploads } = $derived(tray);
  const going = $derived(uploads.filter(({ hasEnded }) => !hasEnded));
  const title = $derived.by(() => {
    if (going.length === 0) return $t('upload.tray');
    if (going.every(({ error }) => error)) return $t('upload.tray.held');
    const [sent, total] = going.reduce(([a, b], each) => [a + each.sentBytes, b + each.tally.bytes], [0, 0]);
    return $t('upload.tray.going', { values: { share: $format.percent(Math.min(0.99, sent / (total || 1))) } });
  });
  let height = $state(0);

  /** The page keeps this much of its foot clear. */
  $effect(() => {
    const { style } = document.documentElement;
    if (uploads.length) style.setProperty('--tray', `${height + 8}px`);
    return () => style.removeProperty('--tray');
  });

  /** On a phone it takes much of the page that the person has gone to see. */
  afterNavigate(() => void (tray.isOpen &&= matchMedia('(width >= 50rem)').matches));

  function close(): void {
    tray.uploads = [];
    document.querySelector('main')?.focus({ preventScroll: true });
  }
</script>

<svelte:window onbeforeunload={(event) => going.some(({ phase }) => phase !== 'failed') && event.preventDefault()} />

{#if uploads.length}
  <aside aria-label={$t('upload.tray')} bind:offsetHeight={height}>
    <div class="row">
      <button
        type="button"
        class="plain row grow"
        aria-expanded={tray.isOpen}
        aria-controls={id}
        onclick={() => (tray.isOpen = !tray.isOpen)}
      >
        <strong class="grow">{title}</strong>
        {#if tray.isOpen}<ChevronDownIcon size={20} class="soft" />{:else}<ChevronUpIcon size={20} class="soft" />{/if}
      </button>
      {#if going.length === 0}<Button kind="icon" label={$t('upload.tray.close')} onclick={close}>
          <XIcon size={20} />
        </Button>{/if}
    </div>
    <ul {id} hidden={!tray.isOpen}>
      {#each uploads as upload (upload)}<Report {upload} />{/each}
    </ul>
  </aside>
{/if}

<style>
  aside {
    position: fixed;
    z-index: 1;
    inset: auto 0.5rem calc(4.5rem + env(safe-area-inset-bottom));
    border: 1px solid var(--line);
    border-radius: 1.1rem;
    background: var(--card);
    box-shadow: 0 6px 28px #0003;
  }
  div {
    gap: 0;
    padding-right: 0.4rem;
  }
  .plain {
    min-height: 2.9rem;
    padding: 0 0.7rem 0 1rem;
    border-radius: 1.1rem;
    outline-offset: -3px;
  }
  ul {
    max-height: min(24rem, 42dvh);
    overflow-y: auto;
  }
  @media (width >= 50rem) {
    aside {
      inset: auto 1rem 0.75rem auto;
      width: 24rem;
    }
  }
</style>
