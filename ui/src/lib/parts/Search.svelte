<script lang="ts">
  import { beforeNavigate } from '$app/navigation';
  import { onDestroy, untrack } from 'svelte';
  import SearchIcon from '@lucide/svelte/icons/search';

  interface Props {
    label: string;
    /** It follows the typing after a short pause. */
    query: string;
    busy?: boolean;
  }

  let { label, query = $bindable(), busy = false }: Props = $props();
  const PAUSE_MS = 150;
  let text = $state(untrack(() => query));
  let sent = untrack(() => query);
  let input = $state<HTMLInputElement>();
  let timer: ReturnType<typeof setTimeout> | undefined;

  // What was sent may come back late, when more has been typed.
  $effect(() => {
    if (query !== sent) text = sent = query;
  });

  function send(): void {
    clearTimeout(timer);
    if (text !== sent) query = sent = text;
  }

  function later(): void {
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE_MS);
  }

  function focusOnSlash(event: KeyboardEvent): void {
    const isTyping = (event.target as Element).matches('textarea, input:not([type=checkbox], [type=radio])');
    if (event.key !== '/' || event.ctrlKey || event.metaKey || isTyping || document.querySelector('dialog')) return;
    event.preventDefault();
    input?.focus();
    input?.select();
  }

  beforeNavigate(({ type }) => {
    if (type === 'goto') return;
    clearTimeout(timer);
    text = sent;
  });
  onDestroy(() => clearTimeout(timer));
</script>

<svelte:window onkeydown={focusOnSlash} />

<div class={{ busy }}>
  <SearchIcon size={18} />
  <input
    type="search"
    aria-label={label}
    aria-keyshortcuts="/"
    placeholder={label}
    maxlength="1000"
    autocomplete="off"
    autocapitalize="off"
    spellcheck="false"
    bind:this={input}
    bind:value={text}
    oninput={later}
    onkeydown={({ key }) => key === 'Enter' && send()}
  />
</div>

<style>
  div {
    position: relative;
    flex: 1;
  }
  div > :global(svg) {
    position: absolute;
    top: 50%;
    left: 0.8rem;
    color: var(--soft);
    translate: 0 -50%;
    pointer-events: none;
  }
  input[type='search'] {
    padding-left: 2.4rem;
    text-overflow: ellipsis;
  }
  @media not (prefers-reduced-motion) {
    .busy > :global(svg) {
      animation: seek 0.5s 0.2s ease-in-out infinite alternate;
    }
  }
  @keyframes seek {
    to {
      opacity: 0.2;
    }
  }
</style>
