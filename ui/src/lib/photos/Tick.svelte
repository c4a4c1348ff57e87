<!-- @component A round checkbox that keeps out of sight until it is `shown`, or its parent sets `--near`. -->
<script lang="ts">
  import CheckIcon from '@lucide/svelte/icons/check';

  interface Props {
    label: string;
    checked: boolean;
    shown: boolean;
    tabindex: number;
    onclick: (event: MouseEvent) => void;
  }

  const { label, checked, shown, tabindex, onclick }: Props = $props();
</script>

<button
  type="button"
  role="checkbox"
  class={['plain tick', { shown }]}
  aria-label={label}
  aria-checked={checked}
  {tabindex}
  {onclick}
>
  <span>
    {#if checked}<CheckIcon size={15} strokeWidth={3.5} />{/if}
  </span>
</button>

<style>
  button {
    display: grid;
    flex: none;
    place-items: center;
    width: 2.25rem;
    height: 2.25rem;
    border-radius: 50%;
    outline-offset: -4px;
    opacity: var(--near, 0);
  }
  .shown,
  button:focus-visible {
    opacity: 1;
  }
  /* A finger would hit what it cannot see. */
  @media (hover: none) {
    button:not(.shown, :focus-visible) {
      opacity: 0;
      pointer-events: none;
    }
  }
  span {
    display: grid;
    place-items: center;
    width: 1.35rem;
    height: 1.35rem;
    border: 2px solid var(--ring, #fff);
    border-radius: 50%;
    background: var(--within, #0004);
    box-shadow: 0 0 3px var(--within, #0008);
  }
  [aria-checked='true'] span {
    border: 0;
    background: var(--accent);
    color: var(--on-accent);
  }
</style>
