<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, put } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';
  import Job from '#lib/system/Job.svelte';

  const found = new Resource(() => call('operator/updates/show'));
  let endpoint = $derived(found.value?.url ?? '');
  let files = $state<FileList>();
  let sent = $state<number>();

  async function fromFile(): Promise<void> {
    const [file, password] = [files?.[0], await askPassword()];
    if (!file) return;
    await put('/update', file, (bytes) => (sent = bytes / file.size)).finally(() => (sent = undefined));
    await call('operator/updates/install', { from: 'upload', password });
  }

  async function fromAddress(): Promise<void> {
    await call('operator/updates/install', { from: 'url', endpoint, password: await askPassword() });
  }
</script>

<Load of={found}>
  {#snippet children({ version, board, last })}
    <p>{$t('update.running', { values: { version, board } })}</p>
    {#if last}<p class={['note', last.kept ? 'good' : 'warn']}>
        {$t(last.kept ? 'update.kept' : 'alert.update_undone', {
          values: { subject: last.version, when: $format.when(last.time) },
        })}
      </p>{/if}
    <Job kind="update" />
    <div class="columns">
      <Form action={$t('update.upload')} onsubmit={fromFile}>
        <label>{$t('update.file')}<input type="file" accept=".raucb" required bind:files /></label>
        {#if sent !== undefined}<progress aria-label={$t('working')} value={sent}></progress>{/if}
      </Form>
      <Form action={$t('update.fetch')} onsubmit={fromAddress}>
        <label>
          {$t('update.address')}<input
            name="endpoint"
            type="url"
            required
            placeholder="https://"
            bind:value={endpoint}
          />
        </label>
      </Form>
    </div>
  {/snippet}
</Load>
