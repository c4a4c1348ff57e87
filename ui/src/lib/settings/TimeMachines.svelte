<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const found = new Resource(() => call('operator/shares/time_machines'));

  async function erase(person: string): Promise<void> {
    const [title, text] = [$t('time_machine.erase'), $t('time_machine.erase_help', { values: { name: person } })];
    await ask({ title, text, action: title, danger: true });
    await call('operator/shares/time_machine', { turn: 'erase', person });
    await found.reload();
  }
</script>

{#if found.value?.time_machines.length}
  <section class="card">
    <h2>Time Machine</h2>
    <ul class="rows">
      {#each found.value.time_machines as { person, used_bytes, quota_bytes, last_backup_at } (person)}
        {const name = $derived(person === 'owner' ? $t('owner') : person)}
        <li class="wrap">
          <p class="grow">
            <strong>{name}</strong><br />
            {$t('time_machine.size', {
              values: { used: $format.bytes(used_bytes), quota: $format.bytes(quota_bytes) },
            })}
            {last_backup_at
              ? $t('time_machine.last', { values: { when: $format.when(last_backup_at) } })
              : $t('time_machine.never')}
          </p>
          <Button kind="danger" onclick={() => erase(person)}>{$t('time_machine.erase')}</Button>
        </li>
      {/each}
    </ul>
  </section>
{/if}
