<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import Reads from '#lib/changes/Reads.svelte';
  import { format } from '#lib/format.ts';

  const { reads, lease_id }: { reads: Reply<'operator/leases/inspect'>['reads']; lease_id: string } = $props();
</script>

{#each reads as run (run.lease_id)}
  <div class="stack tight">
    <h3>
      {$t(run.lease_id === lease_id ? 'agent.read_itself' : 'agent.read_in_run', {
        values: { count: run.files, when: $format.when(run.started_at) },
      })}
    </h3>
    <Reads reads={run} tainted={run.tainted_by} />
  </div>
{:else}<p class="soft">{$t('reads.none')}</p>{/each}
