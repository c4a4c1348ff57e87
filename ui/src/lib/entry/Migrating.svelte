<script lang="ts">
  import { onMount } from 'svelte';
  import { number, t } from 'svelte-i18n';
  import { session } from '#lib/session.svelte.ts';
  import Welcome from './Welcome.svelte';

  const { progress, failed }: { progress: number; failed: boolean } = $props();

  onMount(() => {
    const timer = setInterval(() => void session.refresh(), 2000);
    return () => clearInterval(timer);
  });
</script>

<Welcome title={$t('migration')} text={$t('migration.help')}>
  <div class="stack tight">
    <progress aria-label={$t('working')} value={progress}></progress>
    <p>
      {$t('migration.done', { values: { share: $number(Math.floor(progress * 100) / 100, { style: 'percent' }) } })}
    </p>
  </div>
  {#if failed}<p class="note bad" role="alert">{$t('migration.failed')}</p>{/if}
</Welcome>
