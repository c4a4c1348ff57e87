<script lang="ts">
  import { untrack } from 'svelte';
  import { locale, t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import { LANGUAGES } from '#lib/preferences.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  type Mail = Reply<'operator/mail/show'>;

  const PORTS = { starttls: 587, tls: 465, none: 25 };
  const { saved, ondone }: { saved: Mail; ondone: (now: Mail) => void } = $props();
  const first = untrack(() => saved);
  const fields = $state({
    to: first.to?.join(', ') ?? '',
    server: first.server ?? '',
    // What only followed from the others is left empty, and goes on following them.
    port: first.security && first.port === PORTS[first.security] ? undefined : first.port,
    security: first.security === 'starttls' && first.port !== PORTS.tls ? undefined : first.security,
    user: first.user ?? '',
    mail_password: '',
    from: [first.user, first.to?.[0]].includes(first.from) ? '' : (first.from ?? ''),
    language: first.language ?? ($locale as Mail['language']),
  });
  /** Kept while the form is open, since a provider's settings often take a few tries. */
  let password: string | undefined;

  async function save(): Promise<void> {
    password ??= await askPassword();
    ondone(await call('operator/mail/set', { ...fields, password }));
    tell($t('notify.sent'));
  }
</script>

<Form action={$t('notify.save')} onsubmit={save}>
  <label>
    {$t('mail.to')}<input name="to" required inputmode="email" autocapitalize="off" bind:value={fields.to} />
    <small>{$t('mail.to_help')}</small>
  </label>
  <label>
    {$t('mail.server')}
    <input name="server" required autocapitalize="off" placeholder="smtp.example.com" bind:value={fields.server} />
  </label>
  <div class="columns">
    <label>
      {$t('mail.user')}<input name="user" autocomplete="off" autocapitalize="off" bind:value={fields.user} />
      <small>{$t('mail.user_help')}</small>
    </label>
    <label>
      {$t('mail.password')}
      <input name="mail_password" type="password" autocomplete="new-password" bind:value={fields.mail_password} />
      <small>{$t(first.user ? 'mail.password_kept' : 'mail.password_help')}</small>
    </label>
  </div>
  <details>
    <summary>{$t('mail.more')}</summary>
    <div class="columns">
      <label>
        {$t('mail.security')}
        <select name="security" bind:value={fields.security}>
          <option value={undefined}>{$t('mail.by_port')}</option>
          <option value="starttls">STARTTLS</option>
          <option value="tls">TLS (SSL)</option>
          <option value="none">{$t('mail.unencrypted')}</option>
        </select>
      </label>
      <label>
        {$t('mail.port')}
        <input
          name="port"
          type="number"
          min="1"
          max="65535"
          placeholder={String(PORTS[fields.security ?? 'starttls'])}
          bind:value={fields.port}
        />
      </label>
      <label>
        {$t('mail.from')}
        <input name="from" inputmode="email" autocapitalize="off" placeholder={fields.user} bind:value={fields.from} />
      </label>
      <label>
        {$t('mail.language')}
        <select name="language" bind:value={fields.language}>
          {#each Object.entries(LANGUAGES) as [tag, name] (tag)}<option value={tag} lang={tag}>{name}</option>{/each}
        </select>
      </label>
    </div>
  </details>
  {#snippet others()}<Button onclick={() => ondone(saved)}>{$t('cancel')}</Button>{/snippet}
</Form>
