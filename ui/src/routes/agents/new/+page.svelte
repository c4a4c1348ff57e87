<script lang="ts">
  import { goto } from '$app/navigation';
  import { t } from 'svelte-i18n';
  import AddAgent from '#lib/agents/AddAgent.svelte';
  import { call } from '#lib/api.ts';
  import { inbox } from '#lib/inbox.svelte.ts';
  import Copy from '#lib/parts/Copy.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import { session } from '#lib/session.svelte.ts';

  const mine = $derived(session.isOwner ? '' : ` --for ${session.box?.person?.name}`);
  let code = $state('');

  async function claim(): Promise<void> {
    const { gate_id } = await call('operator/gates/claim', { code });
    await inbox.reload();
    await goto(`#/gates/${gate_id}`);
  }
</script>

<Heading title={$t('agents.add')} back="#/agents" />
<section class="card"><AddAgent ondone={() => goto('#/agents')} /></section>
<section class="card">
  <div>
    <h2>{$t('connect.pair')}</h2>
    <p class="soft">{$t('connect.pair_help')}</p>
  </div>
  <Copy text="curl -fsSL {location.origin}/install.sh | sh" />
  <Copy text="nas connect --url {location.origin}{mine}" />
  {#if !session.isOwner}
    <Form action={$t('connect.claim')} onsubmit={claim}>
      <label>
        {$t('connect.code')}<input
          name="code"
          required
          inputmode="numeric"
          autocomplete="off"
          maxlength="20"
          placeholder="123-456"
          bind:value={code}
        />
      </label>
    </Form>
  {/if}
</section>
