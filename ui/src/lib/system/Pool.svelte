<script lang="ts">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { attempt, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import NewPassword from '#lib/parts/NewPassword.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import { confirmErasing, type Disk } from '#lib/system/confirm.ts';
  import FreeDisks from '#lib/system/FreeDisks.svelte';

  /** Shown under the member that has this guid. */
  const { facts }: { facts?: Snippet<[string]> } = $props();
  const pool = new Polled(() => call('operator/system/pool'), 5000);
  /** Without a member, disks are being added. */
  let change = $state<{ member?: { guid: string; label: string } }>();
  let chosen = $state.raw<Disk[]>([]);
  let rekey = $state<{ passphrase: string; new_passphrase: string }>();

  async function changeDisks(): Promise<void> {
    const [member, erasing] = [change?.member?.guid, await confirmErasing(chosen)];
    if (member) await call('operator/system/replace_disk', { member, ...erasing });
    else await call('operator/system/add_disks', { as: chosen.length > 1 ? 'mirror' : 'copy', ...erasing });
    [change, chosen] = [undefined, []];
    await pool.reload();
  }

  async function changePassphrase(): Promise<void> {
    await call('operator/system/passphrase', rekey);
    rekey = undefined;
    tell($t('saved'));
  }

  const scrub = (every?: string): Promise<void> => call('operator/system/scrub', { every }).then(() => pool.reload());

  /** However the call ends, the list shows what the box has. */
  async function setScrubEvery(list: HTMLSelectElement): Promise<void> {
    await attempt(() => scrub(list.value), list);
    list.value = pool.value?.scrub_every ?? '';
  }
</script>

<Load of={pool}>
  {#snippet children({ health, members, scan, scrub_every, encrypted })}
    {#if health !== 'ONLINE'}<p class="note bad">{$t('storage.unhealthy', { values: { health } })}</p>
    {:else if members.every(({ condition }) => condition === 'working')}<p class="note good">
        {$t('storage.healthy')}
      </p>{/if}
    <ul class="rows">
      {#each members as member (member.guid)}
        {const state = $derived(member.condition === 'working' && member.behind ? 'behind' : member.condition)}
        <li class="wrap">
          <p class="grow">
            <Text text={member.label} />
            <span class={['tag', state === 'working' ? 'good' : state === 'behind' ? 'warn' : 'bad']}>
              {$t(`pool.disk.${state}`)}
            </span>
          </p>
          {#if session.box?.appliance}<Button
              kind={state === 'failed' ? 'primary' : undefined}
              onclick={() => ([change, chosen] = [{ member }, []])}
            >
              {$t('pool.replace')}
            </Button>{/if}
          {#if member.condition !== 'working' || member.drops}
            <small class="advice">
              {#if member.drops}{$t('pool.drops', { values: { count: member.drops } })}{/if}
              {#if member.condition !== 'working'}{$t(`pool.advice.${member.condition}`)}{/if}
            </small>
          {/if}
          {@render facts?.(member.guid)}
        </li>
      {/each}
    </ul>
    {#if scan?.running}
      <label>
        {$t(`pool.scan.${scan.kind}`)}
        {$format.percent(scan.progress)}<progress value={scan.progress}></progress>
      </label>
    {:else if scan?.ended_at}
      <p class="soft">{$t(`pool.scanned.${scan.kind}`, { values: { when: $format.when(scan.ended_at) } })}</p>
    {/if}
    {#if scrub_every}
      <label>
        {$t('pool.scrub_every')}<select
          value={scrub_every}
          onchange={({ currentTarget }) => setScrubEvery(currentTarget)}
        >
          {#each new Set(['7d', '14d', '30d', '90d', scrub_every]) as every (every)}<option value={every}>
              {$t('every.days', { values: { count: parseFloat(every) } })}
            </option>{/each}
        </select>
      </label>
      <div class="wrap">
        <Button disabled={scan?.running} onclick={() => scrub()}>{$t('pool.scrub')}</Button>
        {#if members.some(({ condition, drops }) => drops || ['errors', 'failed'].includes(condition))}
          <Button onclick={() => call('operator/system/clear_errors').then(() => pool.reload())}>
            {$t('pool.clear')}
          </Button>
        {/if}
        <Button onclick={() => ([change, chosen] = [{}, []])}>{$t('pool.add')}</Button>
        {#if encrypted}<Button onclick={() => (rekey = { passphrase: '', new_passphrase: '' })}>
            {$t('encryption.change')}
          </Button>{/if}
      </div>
    {/if}
  {/snippet}
</Load>

{#if change}
  <Dialog title={$t(change.member ? 'pool.replace' : 'pool.add')} onclose={() => (change = undefined)}>
    <p>
      <Text
        text={change.member ? $t('pool.replace_help', { values: { disk: change.member.label } }) : $t('pool.add_help')}
      />
    </p>
    <Form action={$t('continue')} disabled={chosen.length === 0} onsubmit={changeDisks}>
      <FreeDisks one={change.member !== undefined} bind:chosen />
    </Form>
  </Dialog>
{:else if rekey}
  <Dialog title={$t('encryption.change')} onclose={() => (rekey = undefined)}>
    <Form action={$t('save')} onsubmit={changePassphrase}>
      <label>
        {$t('encryption.secret')}<input name="passphrase" type="password" required bind:value={rekey.passphrase} />
      </label>
      <NewPassword label={$t('encryption.passphrase')} name="new_passphrase" long bind:value={rekey.new_passphrase} />
    </Form>
  </Dialog>
{/if}

<style>
  .advice {
    flex-basis: 100%;
  }
</style>
