<script lang="ts">
  import ArchiveIcon from '@lucide/svelte/icons/archive';
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Trouble } from '#lib/problems.ts';
  import { Polled } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import AddBackup from '#lib/system/AddBackup.svelte';
  import BackupProof from '#lib/system/BackupProof.svelte';
  import BrowseBackup from '#lib/system/BrowseBackup.svelte';
  import { askPassword } from '#lib/system/confirm.ts';
  import Job from '#lib/system/Job.svelte';
  import RestoreBackup from '#lib/system/RestoreBackup.svelte';

  type Backup = Reply<'operator/backups/list'>['backups'][number];

  const found = new Polled(
    async () => (session.isOwner && session.box?.appliance ? call('operator/backups/list') : null),
    5000,
  );
  let adding = $state(false);
  let restoring = $state.raw<Backup>();
  let browsing = $state.raw<Backup>();

  async function remove({ backup_id, where, last_good, found: earlier }: Backup): Promise<void> {
    const made = last_good ?? earlier;
    const values = { where, date: made ? $format.date(made) : 'none', count: (found.value?.backups.length ?? 1) - 1 };
    await askPassword({
      title: $t('backup.remove_title', { values }),
      text: $t('backup.remove_help', { values }),
      action: $t('backup.remove'),
      work: (password) => call('operator/backups/remove', { backup_id, password }),
    });
    await found.reload();
  }
</script>

<Heading title={$t('nav.backups')} text={$t('backup.help')}>
  {#if found.value}<Button kind="primary" onclick={() => (adding = true)}>{$t('backup.add')}</Button>{/if}
</Heading>
<Owned>
  {#if session.box?.appliance}<Job kind="backup" /><Job kind="restore" />{/if}
  <Load of={found}>
    {#snippet children(list)}
      {#if !list}<p class="note">{$t('backup.needs_appliance')}</p>
      {:else}
        {#each list.backups as backup (backup.backup_id)}
          {const {
            backup_id,
            kind,
            where,
            every,
            last_good,
            failure,
            failure_details,
            found: earlier,
          } = $derived(backup)}
          <section class="card">
            <div>
              <h2><Text text={where} /></h2>
              <p class="soft">
                {$t(`backup.kind.${kind}`)} · {$t(every.endsWith('h') ? 'every.hours' : 'every.days', {
                  values: { count: parseFloat(every) },
                })}
              </p>
            </div>
            {#if earlier}<p class="note accent">{$t('backup.found', { values: { time: $format.date(earlier) } })}</p>
            {:else if last_good && backup.proof_failure_details}<p class="note">
                {$t('backup.made', { values: { when: $format.when(last_good) } })}
              </p>
            {:else if last_good}<p class="note good">
                {$t('backup.good', { values: { when: $format.when(last_good) } })}
              </p>
            {:else}<p class="note">{$t('backup.never')}</p>{/if}
            {#if failure}<div class="note bad">
                {$t('job.backup.failed')}
                <Problem error={new Trouble(failure_details ?? { problem: 'work_failed', output: failure })} />
              </div>{/if}
            {#if last_good}<BackupProof {backup} />{/if}
            <div class="wrap">
              <Button onclick={() => call('operator/backups/run', { backup_id })}>{$t('backup.run')}</Button>
              <Button disabled={!last_good} onclick={() => call('operator/backups/prove', { backup_id })}>
                {$t('backup.prove')}
              </Button>
              <Button disabled={!earlier && !last_good} onclick={() => (browsing = backup)}>
                {$t('backup.browse')}
              </Button>
              <Button disabled={!earlier && !last_good} onclick={() => (restoring = backup)}>
                {$t('backup.restore')}
              </Button>
              <Button kind="danger" onclick={() => remove(backup)}>{$t('backup.remove')}</Button>
            </div>
          </section>
        {:else}<div class="card">
            <Empty icon={ArchiveIcon} title={$t('backup.none')} text={$t('backup.none_help')} />
          </div>{/each}
      {/if}
    {/snippet}
  </Load>
</Owned>

{#if adding}
  <Dialog title={$t('backup.add')} onclose={() => (adding = false)}>
    <AddBackup publicKey={found.value?.public_key ?? ''} ondone={() => ((adding = false), found.reload())} />
  </Dialog>
{/if}
{#if browsing}<BrowseBackup backup={browsing} onclose={() => (browsing = undefined)} />{/if}
{#if restoring}<RestoreBackup backup={restoring} onclose={() => (restoring = undefined)} />{/if}
