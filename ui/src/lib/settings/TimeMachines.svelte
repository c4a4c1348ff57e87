<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  type Machine = Reply<'operator/shares/time_machines'>['time_machines'][number];

  const { onchange }: { onchange: () => unknown } = $props();
  const found = new Resource(() => call('operator/shares/time_machines'));

  async function erase({ person, used_bytes, last_backup_at }: Machine): Promise<void> {
    const action = $t('time_machine.erase');
    const values = {
      name: person,
      size: $format.bytes(used_bytes),
      date: last_backup_at ? $format.date(last_backup_at) : 'none',
    };
    await ask({
      title: action,
      text: $t('time_machine.erase_help', { values }),
      action,
      danger: true,
      work: () => call('operator/shares/time_machine', { turn: 'erase', person }),
    });
    await Promise.all([found.reload(), onchange()]);
  }
</script>

{#if found.value?.time_machines.length}
  <section class="card">
    <h2>Time Machine</h2>
    <ul class="rows">
      {#each found.value.time_machines as machine (machine.person)}
        {const { person, used_bytes, quota_bytes, last_backup_at } = $derived(machine)}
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
          <Button kind="danger" onclick={() => erase(machine)}>{$t('time_machine.erase')}</Button>
        </li>
      {/each}
    </ul>
  </section>
{/if}
