<script lang="ts">
  import DownloadIcon from '@lucide/svelte/icons/download';
  import PowerIcon from '@lucide/svelte/icons/power';
  import RotateCwIcon from '@lucide/svelte/icons/rotate-cw';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask, attempt, tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  let name = $derived(session.box?.name ?? '');
  const https = new Resource(async () => {
    const setting = await call('operator/system/https_only');
    const certificate = setting.port ? (await call('system/certificate')).content : undefined;
    return { ...setting, certificate };
  });
  const isSecure = location.protocol === 'https:';

  async function rename(): Promise<void> {
    await call('operator/system/rename', { name });
    tell($t('box.renamed'));
    await session.refresh();
  }

  async function power(action: 'reboot' | 'poweroff'): Promise<void> {
    await ask({
      title: $t(`box.${action}`),
      text: $t(`box.${action}_help`),
      action: $t(`box.${action}`),
      danger: true,
    });
    await call('operator/system/power', { action });
    tell($t(`box.${action}_done`));
  }
</script>

{#if session.box?.appliance}
  <Form action={$t('files.rename')} onsubmit={rename}>
    <label>
      {$t('box.name')}<input required maxlength="63" bind:value={name} /><small>{$t('box.name_help')}</small>
    </label>
  </Form>
{/if}
<Load of={https}>
  {#snippet children({ enabled, certificate })}
    {#if certificate}
      <h3>HTTPS</h3>
      <p class="soft">{$t('box.certificate_help')}</p>
      <div class="wrap">
        <a
          class="button"
          download="{name}.crt"
          href="data:application/x-x509-ca-cert,{encodeURIComponent(certificate)}"
        >
          <DownloadIcon size={18} />{$t('box.certificate')}
        </a>
      </div>
      <label class="check">
        <input
          type="checkbox"
          checked={enabled}
          disabled={!isSecure}
          onchange={({ currentTarget: { checked } }) =>
            attempt(() => call('operator/system/https_only', { enabled: checked }).finally(() => https.reload()))}
        />
        <span>{$t('box.https_only')}<small>{$t(isSecure ? 'box.https_only_help' : 'box.https_first')}</small></span>
      </label>
    {/if}
  {/snippet}
</Load>
{#if session.box?.appliance}
  <div class="wrap">
    <Button onclick={() => power('reboot')}><RotateCwIcon size={18} />{$t('box.reboot')}</Button>
    <Button kind="danger" onclick={() => power('poweroff')}><PowerIcon size={18} />{$t('box.poweroff')}</Button>
  </div>
{:else}<p class="note">{$t('box.needs_appliance')}</p>{/if}
