<script lang="ts">
  import { t } from 'svelte-i18n';
  import Paths from '#lib/parts/Paths.svelte';

  const { reads, tainted }: { reads?: { files: number; paths: string[] }; tainted: string[] } = $props();
</script>

<div class="stack tight">
  {#if tainted.length}<div class="note warn"><strong>{$t('reads.external')}</strong><Paths paths={tainted} /></div>{/if}
  {#if reads?.files}<div><Paths paths={reads.paths} total={reads.files} /></div>{:else if !tainted.length}<p
      class="soft"
    >
      {$t('reads.none')}
    </p>{/if}
</div>
