<!-- @component One filter, kept in the address under `name`. -->
<script lang="ts">
  import ChevronDownIcon from '@lucide/svelte/icons/chevron-down';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import { visible } from '#lib/format.ts';

  interface Props {
    name: string;
    label: string;
    /** Value and words. The first, whose value is '', filters nothing. */
    options: [string, string][];
    /** What else in the address changes with it. */
    resets?: Record<string, string>;
  }

  const { name, label, options, resets }: Props = $props();
  const value = $derived(options.find(([each]) => each === inAddress(name))?.[0] ?? '');
</script>

<span>
  <select
    class={['chip', { on: value }]}
    aria-label={label}
    {value}
    onchange={({ currentTarget }) => putInAddress({ ...resets, [name]: currentTarget.value })}
  >
    {#each options as [each, words] (each)}<option value={each}>{visible(words)}</option>{/each}
  </select><ChevronDownIcon size={16} />
</span>

<style>
  span {
    display: grid;
    align-items: center;
  }
  span > :global(*) {
    grid-area: 1 / 1;
  }
  span > :global(svg) {
    justify-self: end;
    margin-right: 0.6rem;
    color: var(--soft);
    pointer-events: none;
  }
  select {
    appearance: none;
    text-overflow: ellipsis;
    cursor: pointer;
    --end: 1.8rem;
  }
</style>
