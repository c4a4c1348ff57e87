<script lang="ts">
  import { t } from 'svelte-i18n';
  import { ApiError } from '#lib/api.ts';
  import Text from '#lib/parts/Text.svelte';

  const { error }: { error: unknown } = $props();
  const code = $derived(
    error instanceof ApiError ? error.body.code : error instanceof TypeError ? 'offline' : 'internal',
  );
  const values = $derived((error instanceof ApiError ? error.body.details : {}) as Record<string, string>);
</script>

{#if values.problem}<Text text={$t(`problem.${values.problem}`, { values })} />
{:else}
  <strong>{$t(`error.${code}`, { default: $t('error.internal') })}</strong>
  {#if code !== 'offline' && error instanceof Error}<span lang="en"><Text text={error.message} /></span>{/if}
{/if}
