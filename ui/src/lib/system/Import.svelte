<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { format, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';
  import Job from '#lib/system/Job.svelte';

  const found = new Resource(() => call('operator/system/sources'));
  let picked = $derived(found.value?.sources[0]?.name ?? '');
  let [share, user, share_password, into] = $state(['', '', '', '/imported']);

  async function start(): Promise<void> {
    const source = found.value?.sources.find(({ name }) => name === picked);
    const from = source ? { [source.kind]: source.name } : { share, user: user.trim() || undefined, share_password };
    await call('operator/system/import', { ...from, into, password: await askPassword() });
  }
</script>

<Job kind="import" />
<Load of={found}>
  {#snippet children({ sources })}
    <Form action={$t('import.start')} onsubmit={start}>
      <div class="columns">
        <label>
          {$t('import.from')}<select name="disk" bind:value={picked}>
            {#each sources as { name, description, size } (name)}<option value={name}>
                {visible(description)} · {$format.bytes(size)}
              </option>{/each}
            <option value="">{$t('import.share')}</option>
          </select>
        </label>
        <label>{$t('import.into')}<input required name="into" bind:value={into} /></label>
      </div>
      {#if !picked}
        <div class="columns">
          <label>
            {$t('notify.address')}<input
              required
              placeholder="//old-nas/photos"
              autocapitalize="none"
              name="share"
              bind:value={share}
            />
          </label>
          <label>
            {$t('import.user')}<input autocomplete="off" autocapitalize="none" name="user" bind:value={user} />
          </label>
          <label>
            {$t('import.password')}<input
              type="password"
              autocomplete="off"
              name="share_password"
              bind:value={share_password}
            />
          </label>
        </div>
      {/if}
      {#snippet others()}<Button onclick={() => found.reload()}>{$t('disks.again')}</Button>{/snippet}
    </Form>
  {/snippet}
</Load>
