<script lang="ts">
  import { t } from 'svelte-i18n';
  import CodeField from '#lib/account/CodeField.svelte';
  import QrCode from '#lib/account/QrCode.svelte';
  import { call, type Reply } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Form from '#lib/parts/Form.svelte';
  import { detailsOf } from '#lib/problems.ts';

  interface Props {
    offer: Reply<'operator/second_factor/begin'>;
    ondone: () => unknown;
    onclose: () => void;
  }

  const { offer, ondone, onclose }: Props = $props();
  let code = $state('');
  let boxTime = $state<string>();

  async function confirm(): Promise<void> {
    try {
      await call('operator/second_factor/confirm', { one_time_code: code });
    } catch (error) {
      boxTime = detailsOf(error).box_time as string | undefined;
      throw error;
    }
    await ondone();
  }
</script>

<Dialog title={$t('factor.add')} {onclose}>
  <Form action={$t('factor.turn_on')} onsubmit={confirm}>
    <p>{$t('factor.scan')}</p>
    <QrCode text={offer.uri} label={$t('factor.qr')} />
    <a class="button" href={offer.uri}>{$t('factor.open')}</a>
    <div class="stack tight">
      <small>{$t('factor.key')}</small>
      <Copy text={offer.key.replace(/.{4}/g, '$& ')} />
    </div>
    <CodeField bind:value={code} {boxTime} />
    <small>{$t('factor.consequences')}</small>
    {#snippet others()}<Button onclick={onclose}>{$t('cancel')}</Button>{/snippet}
  </Form>
</Dialog>

<style>
  /* A phone cannot scan its own screen. */
  @media (pointer: fine) {
    a.button {
      display: none;
    }
  }
</style>
