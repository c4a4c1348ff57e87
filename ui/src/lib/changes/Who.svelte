<script lang="ts">
  import { t } from 'svelte-i18n';
  import { format } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';

  interface Props {
    time: string;
    role?: string;
    principal?: string;
    approved_by?: string;
  }

  const { time, role, principal, approved_by }: Props = $props();
  const person = (name = 'owner'): string => (name === 'owner' ? $t('owner') : name);
</script>

<strong><Text text={role && role !== 'operator' ? role : person(principal)} /></strong>
<small>
  <time datetime={time} title={$format.date(time)}>{$format.when(time)}</time>
  {#if role !== 'operator'}· {approved_by
      ? $t('review.approved_by', { values: { name: approved_by } })
      : $t('review.auto_merged')}{/if}
</small>
