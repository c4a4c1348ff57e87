<!-- The pool, with what each of its disks says of itself; then the other disks, and standby. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { attempt, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled } from '#lib/resource.svelte.ts';
  import DiskFacts from '#lib/system/DiskFacts.svelte';
  import Pool from '#lib/system/Pool.svelte';

  type Disk = Reply<'operator/system/disk_health'>['disks'][number];

  const found = new Polled(() => call('operator/system/disk_health'), 10_000);
  let tested = $state.raw<Disk>();
  let kind = $state<'short' | 'long'>('short');

  const titleOf = ({ model, name }: Disk): string => model || name;

  function timeOf(after: string): string {
    const minutes = parseFloat(after);
    if (after === 'off') return $t('health.standby_off');
    if (minutes % 60) return $t('health.standby_minutes', { values: { count: minutes } });
    return $t('health.standby_hours', { values: { count: minutes / 60 } });
  }

  /** However the call ends, the list shows what the box has. */
  async function setStandby(list: HTMLSelectElement): Promise<void> {
    await attempt(() => call('operator/system/standby', { after: list.value }).then(() => found.reload()), list);
    list.value = found.value?.standby ?? '';
  }

  async function startTest(): Promise<void> {
    await call('operator/system/self_test', { disk: tested?.name ?? '', kind });
    tested = undefined;
    tell($t('health.test_begun'));
    await found.reload();
  }
</script>

{#snippet factsOf(disk: Disk)}<DiskFacts {disk} ontest={() => ([tested, kind] = [disk, 'short'])} />{/snippet}

<Pool>
  {#snippet facts(guid)}
    {const disk = $derived(found.value?.disks.find(({ member }) => member === guid))}
    {#if disk}{@render factsOf(disk)}{/if}
  {/snippet}
</Pool>

<Load of={found}>
  {#snippet children({ disks, standby })}
    {const others = $derived(disks.filter(({ member }) => !member))}
    {#if standby !== 'off' || disks.some(({ spins, role }) => spins && role !== 'system')}
      <label>
        {$t('health.standby')}<select value={standby} onchange={({ currentTarget }) => setStandby(currentTarget)}>
          {#each new Set(['off', '20m', '60m', '180m', standby]) as after (after)}
            <option value={after}>{timeOf(after)}</option>
          {/each}
        </select>
        <small>{$t('health.standby_help')}</small>
      </label>
    {/if}
    {#if others.length}
      <h3>{$t('health.others')}</h3>
      <ul class="rows">
        {#each others as disk (disk.name)}
          <li class="stack tight">
            <p>
              <Text text={titleOf(disk)} />
              <small>{$format.bytes(disk.size)} · {$t(`health.role.${disk.role}`)}</small>
            </p>
            {@render factsOf(disk)}
          </li>
        {/each}
      </ul>
    {/if}
  {/snippet}
</Load>

{#if tested}
  <Dialog title={$t('health.test')} onclose={() => (tested = undefined)}>
    <p><Text text={$t('health.test_help', { values: { disk: `${titleOf(tested)} ${tested.serial}`.trim() } })} /></p>
    <Form action={$t('health.test_start')} onsubmit={startTest}>
      <div class="stack tight">
        {#each ['short', 'long'] as each (each)}
          <label class="option">
            <input type="radio" name="kind" value={each} bind:group={kind} />
            <span>{$t(`health.test_kind.${each}`)}<small>{$t(`health.test_kind.${each}_help`)}</small></span>
          </label>
        {/each}
      </div>
    </Form>
  </Dialog>
{/if}
