<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  let endpoint = $state('');
  let kind = $state<'ntfy' | 'webhook'>('ntfy');
  const current = new Resource(async () => {
    const found = await call('operator/notifications/show');
    [endpoint, kind] = [found.channel?.endpoint ?? '', found.channel?.format ?? 'ntfy'];
    return found;
  });

  async function save(): Promise<void> {
    await call('operator/notifications/set', { endpoint, format: kind, link: location.origin });
    tell($t('notify.sent'));
    await current.reload();
  }
</script>

<Load of={current}>
  {#snippet children({ channel, failure, failure_status: status })}
    {#if failure}<p class="note bad">
        {$t('notify.failed')}
        {$t(status ? 'problem.trial_refused' : 'problem.trial_unanswered', { values: { status } })}
      </p>{/if}
    <Form action={$t('notify.save')} onsubmit={save}>
      <label>
        {$t('notify.kind')}<select bind:value={kind}>
          <option value="ntfy">ntfy</option><option value="webhook">Webhook (JSON)</option>
        </select>
      </label>
      <label>
        {$t('notify.address')}<input name="endpoint" type="url" required placeholder="https://" bind:value={endpoint} />
      </label>
      {#snippet others()}{#if channel}<Button
            onclick={() => call('operator/notifications/off').then(() => current.reload())}
          >
            {$t('notify.off')}
          </Button>{/if}{/snippet}
    </Form>
  {/snippet}
</Load>
