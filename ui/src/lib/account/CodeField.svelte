<script lang="ts">
  import { t } from 'svelte-i18n';
  import { format } from '#lib/format.ts';

  /** `boxTime` is what the box's clock said a moment ago. */
  let { value = $bindable(), boxTime, focus }: { value: string; boxTime?: string; focus?: boolean } = $props();
  /** The box takes the codes of the half minutes before and after its own. */
  const SLACK_MS = 45_000;
  const isClockWrong = $derived(!!boxTime && Math.abs(Date.parse(boxTime) - Date.now()) > SLACK_MS);
</script>

<label>
  {$t('factor.code')}<input
    name="one_time_code"
    inputmode="numeric"
    autocomplete="one-time-code"
    maxlength="20"
    required
    bind:value
    {@attach (input) => void (focus && input.focus())}
  />
</label>
{#if boxTime && isClockWrong}
  <p class="note warn" role="alert">{$t('factor.clock', { values: { time: $format.date(boxTime) } })}</p>
{/if}

<style>
  label input {
    max-width: 12rem;
    font-size: 1.25rem;
    font-variant-numeric: tabular-nums;
    letter-spacing: 0.12em;
  }
</style>
