<script lang="ts">
  import { t } from 'svelte-i18n';
  import { type Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Paths from '#lib/parts/Paths.svelte';

  const { forgotten, onclose }: { forgotten: Reply<'operator/memory/forget'>; onclose: () => void } = $props();
  const names = $derived(forgotten.snapshots.filter(({ until }) => !until).flatMap((snapshot) => snapshot.names));
</script>

<Dialog title={$t('memory.forgotten')} {onclose}>
  <p>{$t('memory.held', { values: { count: forgotten.snapshot_count } })}</p>
  {#if forgotten.held_until}<p>
      {$t('memory.held_until', { values: { date: $format.date(forgotten.held_until) } })}
    </p>{/if}
  {#if names.length}<div>
      <p>{$t('memory.held_by')}</p>
      <Paths paths={names} />
    </div>{/if}
  <Button kind="primary" onclick={onclose}>{$t('done')}</Button>
</Dialog>
