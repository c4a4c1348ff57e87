<!-- @component One filter, kept in the address under `name`. -->
<script lang="ts">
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

<select
  class={['chip', { on: value }]}
  aria-label={label}
  {value}
  onchange={({ currentTarget }) => putInAddress({ ...resets, [name]: currentTarget.value })}
>
  {#each options as [each, words] (each)}<option value={each}>{visible(words)}</option>{/each}
</select>
