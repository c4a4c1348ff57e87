<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Problem from '#lib/parts/Problem.svelte';
  import { Trouble } from '#lib/problems.ts';

  const { backup }: { backup: Reply<'operator/backups/list'>['backups'][number] } = $props();
  const { last_proof, proof_files: files, proof_bytes = 0, proof_as, proof_failure_details } = $derived(backup);
</script>

{#if proof_failure_details}
  <div class="note bad">
    <strong>{$t('backup.proof_failed')}</strong>
    <Problem error={new Trouble(proof_failure_details)} />
    {#if last_proof}<p>{$t('backup.proof_last', { values: { date: $format.date(last_proof) } })}</p>{/if}
  </div>
{:else if last_proof}
  <p class="soft">
    {$t(proof_as === 'blocks' ? 'backup.proved_blocks' : 'backup.proved', {
      values: { when: $format.when(last_proof), files, size: $format.bytes(proof_bytes) },
    })}
  </p>
{:else}<p class="soft">{$t('backup.unproved')}</p>{/if}
