<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import { session } from '#lib/session.svelte.ts';

  interface Props {
    person: string;
    backups: Reply<'operator/shares/list'>['shares'][number]['time_machine'];
    onchange: () => Promise<void>;
  }

  const { person, backups, onchange }: Props = $props();

  async function turnOn(): Promise<void> {
    const value = backups && `${backups.quota_bytes / 1e9} GB`;
    await ask({
      title: 'Time Machine',
      action: $t('shares.on'),
      input: { label: $t('time_machine.quota'), name: 'quota_bytes', value },
      work: (quota_bytes) => call('operator/shares/time_machine', { turn: 'on', person, quota_bytes }),
    });
    await onchange();
  }

  const turnOff = (): Promise<void> => call('operator/shares/time_machine', { turn: 'off', person }).then(onchange);
</script>

<div class="wrap" role="group" aria-label="Time Machine">
  <span class="grow">
    Time Machine
    <span class={['tag', backups && 'good']}>{backups ? $format.bytes(backups.quota_bytes) : $t('shares.is_off')}</span>
  </span>
  {#if session.isOwner}
    <Button onclick={turnOn}>{$t(backups ? 'time_machine.resize' : 'shares.on')}</Button>
    {#if backups}<Button onclick={turnOff}>{$t('shares.off')}</Button>{/if}
  {/if}
</div>
{#if backups}<p class="soft">{$t('time_machine.help', { values: { name: backups.name } })}</p>{/if}
