<script lang="ts">
  import DownloadIcon from '@lucide/svelte/icons/download';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Switch from '#lib/parts/Switch.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import Power from '#lib/system/Power.svelte';

  let name = $derived(session.box?.name ?? '');
  const https = new Resource(() => call('operator/system/https_only'));
  const isSecure = location.protocol === 'https:';

  async function setHttpsOnly(enabled: boolean): Promise<void> {
    await call('operator/system/https_only', { enabled });
    await https.reload();
  }

  /** Fetched only now, since it changes with the box's names. */
  async function saveCertificate(): Promise<void> {
    const href = `data:application/x-x509-ca-cert,${encodeURIComponent((await call('system/certificate')).content)}`;
    Object.assign(document.createElement('a'), { href, download: `${session.box?.name}.crt` }).click();
  }

  async function rename(): Promise<void> {
    await call('operator/system/rename', { name });
    tell($t('box.renamed'));
    await session.refresh();
  }
</script>

{#if session.box?.appliance}
  <Form action={$t('files.rename')} onsubmit={rename}>
    <label>
      {$t('box.name')}<input name="name" required maxlength="63" bind:value={name} /><small>
        {$t('box.name_help')}
      </small>
    </label>
  </Form>
{/if}
<Load of={https}>
  {#snippet children({ enabled, port })}
    {#if port}
      <h3>HTTPS</h3>
      <p class="soft">{$t('box.certificate_help')} {$t('names.certificate_again')}</p>
      <div class="wrap">
        <Button onclick={saveCertificate}><DownloadIcon size={18} />{$t('box.certificate')}</Button>
      </div>
      {#if isSecure}
        <Switch checked={enabled} onchange={setHttpsOnly}>
          {$t('box.https_only')}<small>{$t('box.https_only_help')}</small>
        </Switch>
      {:else}<p>{$t('box.https_only')}<small>{$t('box.https_first')}</small></p>{/if}
    {/if}
  {/snippet}
</Load>
{#if session.box?.appliance}
  <div class="wrap">
    <a class="button" href="#/system">{$t('system')}</a>
    <Power action="reboot" /><Power action="poweroff" />
  </div>
{:else}<p class="note">{$t('box.needs_appliance')}</p>{/if}
