<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply, type Request } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import Welcome from '#lib/entry/Welcome.svelte';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  type Disk = Reply<'operator/system/disks'>['disks'][number];
  type Layout = Request<'operator/system/create_pool'>['layout'];

  const { ondone }: { ondone: () => unknown } = $props();
  const found = new Resource(async () => {
    const [{ pool }, { disks }] = await Promise.all([call('system/setup'), call('operator/system/disks')]);
    if (pool === 'online') await ondone();
    const pools = disks
      .flatMap((disk) => disk.pool ?? [])
      .filter(({ guid }, at, all) => all.findIndex((each) => each.guid === guid) === at);
    return { missing: pool === 'missing', disks, pools };
  });
  let names = $state<string[]>([]);
  const chosen = $derived(found.value?.disks.filter(({ name }) => names.includes(name)) ?? []);
  const layouts: Layout[] = $derived(
    names.length < 2
      ? ['single']
      : names.length === 2
        ? ['mirror']
        : names.length === 3
          ? ['raidz', 'mirror']
          : ['raidz2', 'raidz', 'mirror'],
  );
  let layout = $derived(layouts[0] ?? 'single');

  const title = ({ model, serial, name, size }: Disk): string => `${model || name} ${serial} · ${$format.bytes(size)}`;
  const room = (kind: Layout): number =>
    Math.min(...chosen.map(({ size }) => size)) *
    { single: 1, mirror: 1, raidz: chosen.length - 1, raidz2: chosen.length - 2 }[kind];

  function confirm(heading: string, text: string, action: string): Promise<string> {
    return ask({ title: heading, text, action, danger: true, input: { label: $t('password'), type: 'password' } });
  }

  async function create(): Promise<void> {
    const lines = chosen.map((disk) => `${title(disk)}: ${disk.contents.join(', ') || $t('disks.blank')}`);
    const password = await confirm(
      $t('disks.erase_title'),
      [$t('disks.erase_help'), '', ...lines].join('\n'),
      $t('disks.erase'),
    );
    await call('operator/system/create_pool', {
      layout,
      disks: names,
      confirm: chosen.map(({ confirmation }) => confirmation),
      password,
    });
    await ondone();
  }

  async function use(guid: string): Promise<void> {
    const password = await ask({
      title: $t('password.title'),
      action: $t('continue'),
      input: { label: $t('password'), type: 'password' },
    });
    await call('operator/system/import_pool', { guid, password });
    await ondone();
  }

  async function giveUp(): Promise<void> {
    await call('operator/system/forget_pool', {
      password: await confirm($t('disks.give_up'), $t('disks.give_up_help'), $t('disks.give_up')),
    });
    await found.reload();
  }
</script>

<Welcome
  title={$t(found.value?.missing ? 'disks.missing' : 'disks.title')}
  text={$t(found.value?.missing ? 'disks.missing_help' : 'disks.help')}
>
  <Load of={found}>
    {#snippet children({ missing, disks, pools })}
      {#if missing}
        <div class="wrap">
          <Button kind="primary" onclick={() => found.reload()}>{$t('disks.again')}</Button><Button
            kind="danger"
            onclick={giveUp}
          >
            {$t('disks.give_up')}
          </Button>
        </div>
      {:else}
        {#each pools as { name, guid } (guid)}
          <div class="note good stack tight">
            <p><Text text={$t('disks.pool', { values: { name } })} /></p>
            <Button kind="primary" onclick={() => use(guid)}>{$t('disks.use')}</Button>
          </div>
        {/each}
        <Form action={$t('disks.create')} disabled={names.length === 0} onsubmit={create}>
          <fieldset class="stack tight">
            <legend>{$t('disks')}</legend>
            {#each disks as disk (disk.name)}
              <label class="option">
                <input type="checkbox" value={disk.name} disabled={disk.unusable !== undefined} bind:group={names} />
                <span>
                  <strong><Text text={title(disk)} /></strong>
                  {#if disk.unusable}<small>{$t('disks.unusable')} <span lang="en">{disk.unusable}</span></small>
                  {:else if disk.contents.length}<br /><span class="tag bad">
                      <Text text={$t('disks.holds', { values: { contents: disk.contents.join(', ') } })} />
                    </span>
                  {:else}<small>{$t('disks.blank')}</small>{/if}
                </span>
              </label>
            {/each}
          </fieldset>
          {#if names.length}
            <fieldset class="stack tight">
              <legend>{$t('layout')}</legend>
              {#each layouts as kind (kind)}
                <label class="option">
                  <input type="radio" name="layout" value={kind} bind:group={layout} /><span>
                    <strong>{$t(`layout.${kind}`)} · {$format.bytes(room(kind))}</strong><small>
                      {$t(`layout.${kind}.help`)}
                    </small>
                  </span>
                </label>
              {/each}
            </fieldset>
          {/if}
          {#snippet others()}<Button onclick={() => found.reload()}>{$t('disks.again')}</Button>{/snippet}
        </Form>
      {/if}
    {/snippet}
  </Load>
</Welcome>
