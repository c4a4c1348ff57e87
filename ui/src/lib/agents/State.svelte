<script lang="ts">
  import { t } from 'svelte-i18n';
  import { format } from '#lib/format.ts';

  const { state: stage, expires_at }: { state: string; expires_at: string } = $props();
</script>

<span class={['tag', stage === 'active' && 'good']}>
  {$t(`agent.${stage}`, { values: { when: $format.when(expires_at) } })}
</span>
