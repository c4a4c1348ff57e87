<!--
  An error in the reader's language: the message `problem.NAME` for its `details.problem`, or else the one for its code.
  The other details are that message's values, and a value's name says how it is shown:

    bytes, *_bytes       a size, as "1.5 GB"
    *_at                 a time, as a date and an hour
    seconds, *_seconds   a length of time, as "2 days"
    output               another program's own words, folded underneath

  A list reads "a, b and c". Any other number stays one, for `{limit, number}` and `{count, plural, …}`.
-->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import { detailsOf, wordsOf } from '#lib/problems.ts';

  const { error }: { error: unknown } = $props();
  const { output } = $derived(detailsOf(error));
</script>

<Text text={$wordsOf(error)} />
{#if typeof output === 'string' && output}
  <details>
    <summary>{$t('error.output')}</summary>
    <pre lang="en"><Text text={output} lines /></pre>
  </details>
{/if}

<style>
  details {
    margin-top: 0.4rem;
    font-size: 0.875rem;
  }
  pre {
    color: var(--ink);
  }
</style>
