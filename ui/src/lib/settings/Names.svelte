<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  const found = new Resource(() => call('operator/names/list'));
  let name = $state('');

  async function add(): Promise<void> {
    await call('operator/names/add', { name, password: await askPassword() });
    name = '';
    tell($t('names.added'));
    await found.reload();
  }

  async function remove(host: string): Promise<void> {
    await call('operator/names/remove', { name: host, password: await askPassword() });
    await found.reload();
  }
</script>

<div>
  <h2>{$t('names')}</h2>
  <p class="soft">{$t('names.help')}</p>
</div>
<Load of={found}>
  {#snippet children({ names })}
    <ul class="rows">
      {#each names as { name: shown, host, source, https } (source + host)}
        <li class="wrap">
          <p class="grow">
            <strong>{shown}</strong>
            <small>{$t(`names.from.${source}`)}{https ? '' : ` · ${$t('names.no_https')}`}</small>
          </p>
          {#if source === 'owner'}
            <Button label={$t('names.remove_one', { values: { name: shown } })} onclick={() => remove(host)}>
              {$t('names.remove')}
            </Button>
          {/if}
        </li>
      {/each}
    </ul>
  {/snippet}
</Load>
<Form action={$t('names.add')} onsubmit={add}>
  <label>
    {$t('names.another')}
    <input
      name="name"
      required
      placeholder="nas.example.org"
      autocapitalize="none"
      spellcheck="false"
      bind:value={name}
    />
    <small>{$t('names.another_help')}</small>
  </label>
</Form>
