<script lang="ts">
  import { t } from 'svelte-i18n';
  import Paths from '#lib/parts/Paths.svelte';

  const { reads, tainted }: { reads?: { files: number; paths: string[] }; tainted: string[] } = $props();
  const others = $derived(reads?.paths.filter((path) => !tainted.includes(path)) ?? []);
</script>

<div class="stack tight">
  {#if tainted.length}<div class="note warn"><strong>{$t('reads.external')}</strong><Paths paths={tainted} /></div>{/if}
  {#if reads?.files}<div>
      <Paths paths={others} total={reads.files - reads.paths.length + others.length} />
    </div>{:else if !tainted.length}<p class="soft">
      {$t('reads.none')}
    </p>{/if}
</div>
