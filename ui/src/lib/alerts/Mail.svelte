<script lang="ts">
  import { t } from 'svelte-i18n';
  import MailForm from '#lib/alerts/MailForm.svelte';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Trouble } from '#lib/problems.ts';
  import { Resource } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  const found = new Resource(() => call('operator/mail/show'));
  let editing = $state(false);

  async function test(): Promise<void> {
    found.value = await call('operator/mail/test');
    tell($t('mail.sent'));
  }

  async function turnOff(): Promise<void> {
    const password = await askPassword({ title: $t('mail'), text: $t('mail.off_help'), action: $t('notify.off') });
    found.value = await call('operator/mail/off', { password });
  }
</script>

<section class="card">
  <div>
    <h2>{$t('mail')}</h2>
    <p class="soft">{$t('mail.help')}</p>
  </div>
  <Load of={found}>
    {#snippet children(mail)}
      {#if editing}
        <MailForm saved={mail} ondone={(now) => ((found.value = now), (editing = false))} />
      {:else if mail.enabled}
        <p><Text text={$t('mail.goes_to', { values: { to: mail.to?.join(', '), server: mail.server } })} /></p>
        {#if mail.failure_details}
          <div class="note bad">{$t('mail.failed')} <Problem error={new Trouble(mail.failure_details)} /></div>
        {/if}
        <div class="wrap">
          <Button onclick={test}>{$t('mail.test')}</Button>
          <Button onclick={() => (editing = true)}>{$t('edit')}</Button>
          <Button onclick={turnOff}>{$t('notify.off')}</Button>
        </div>
      {:else}
        <div class="wrap"><Button onclick={() => (editing = true)}>{$t('mail.set_up')}</Button></div>
      {/if}
    {/snippet}
  </Load>
</section>
