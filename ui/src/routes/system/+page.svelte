<script lang="ts">
  import { t } from 'svelte-i18n';
  import Ups from '#lib/alerts/Ups.svelte';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import { session } from '#lib/session.svelte.ts';
  import Access from '#lib/system/Access.svelte';
  import { askPassword } from '#lib/system/confirm.ts';
  import Install from '#lib/system/Install.svelte';
  import Metrics from '#lib/system/Metrics.svelte';
  import Updates from '#lib/system/Updates.svelte';

  async function saveBundle(): Promise<void> {
    const href = URL.createObjectURL(new Blob([(await call('operator/system/support_bundle')).content]));
    Object.assign(document.createElement('a'), { href, download: `${session.box?.name}-support.txt` }).click();
    URL.revokeObjectURL(href);
  }

  async function reset(): Promise<void> {
    const password = await askPassword({ title: $t('reset'), text: $t('reset.help'), action: $t('reset') });
    await call('operator/system/reset', { password });
    tell($t('box.reboot_done'));
  }
</script>

<Heading title={$t('system')} text={$t('system.help')} />
<Owned>
  {#if session.box?.appliance}
    <section class="card">
      <div>
        <h2>{$t('update')}</h2>
        <p class="soft">{$t('update.help')}</p>
      </div>
      <Updates />
    </section>
    <Ups />
    <Access />
  {:else}<p class="note">{$t('system.needs_appliance')}</p>{/if}
  <section class="card"><Metrics /></section>
  {#if session.box?.appliance}
    <section class="card">
      <div>
        <h2>{$t('hardware')}</h2>
        <p class="soft">{$t('hardware.help')}</p>
      </div>
      <div class="wrap"><a class="button" href="#/system/check">{$t('hardware.open')}</a></div>
    </section>
    <section class="card">
      <div>
        <h2>{$t('support')}</h2>
        <p class="soft">{$t('support.help')}</p>
      </div>
      <div class="wrap">
        <Button onclick={saveBundle}>{$t('support.download')}</Button>
        {#if !session.box.card_only}<Install />{/if}
        <Button kind="danger" onclick={reset}>{$t('reset')}</Button>
      </div>
    </section>
  {/if}
</Owned>
