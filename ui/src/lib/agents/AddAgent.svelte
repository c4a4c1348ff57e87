<script lang="ts">
  import type { Snippet } from 'svelte';
  import { t } from 'svelte-i18n';
  import TermsForm from '#lib/agents/TermsForm.svelte';
  import { call } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Form from '#lib/parts/Form.svelte';
  import {
    CLIENT_NAMES,
    CLIENTS,
    settingsText,
    type ClientName,
  } from '../../../../services/gateways/discovery/clients.ts';
  import { defaultTerms, leaseOf, roleOf } from './terms.ts';

  const { ondone, others }: { ondone: () => unknown; others?: Snippet } = $props();
  const url = location.origin;
  let name = $state('');
  let terms = $state(defaultTerms());
  let token = $state<string>();
  let app = $state<ClientName>('claude-code');
  const kind = $derived(CLIENTS[app]);

  async function create(): Promise<void> {
    ({ token } = await call('operator/leases/create', { role: roleOf(name), ...leaseOf(terms) }));
  }
</script>

{#if token === undefined}
  <Form action={$t('agents.add')} disabled={terms.folders.length === 0} onsubmit={create} {others}>
    <label>
      {$t('agents.name')}<input
        name="role"
        required
        maxlength="32"
        autocomplete="off"
        placeholder={$t('agents.name_example')}
        bind:value={name}
      />
    </label>
    <TermsForm bind:terms />
  </Form>
{:else}
  <p class="note good">{$t('connect.ready')}</p>
  <label>
    {$t('connect.app')}<select bind:value={app}>
      {#each CLIENT_NAMES as each (each)}<option value={each}>{CLIENTS[each].title}</option>{/each}
    </select>
  </label>
  {#if !kind.headers}
    <p>{$t('connect.install')}</p>
    <Copy text="curl -fsSL {url}/install.sh | sh" />
    <Copy text="irm {url}/install.ps1 | iex" />
  {/if}
  <p>{$t('connect.paste', { values: { file: (kind.base === 'home' ? '~/' : '') + kind.file } })}</p>
  <Copy
    text={settingsText(
      kind,
      kind.headers ? { url, token } : { command: 'nas', args: ['mcp'], env: { NAS_URL: url, NAS_TOKEN: token } },
    )}
  />
  <details>
    <summary>{$t('connect.other')}</summary>
    <div class="stack tight">
      <small>{$t('connect.other_help')}</small><Copy text="{url}/mcp" /><Copy text={token} />
    </div>
  </details>
  <div class="wrap"><Button kind="primary" onclick={ondone}>{$t('done')}</Button></div>
{/if}
