<script lang="ts">
  import { goto } from '$app/navigation';
  import { t } from 'svelte-i18n';
  import AddAgent from '#lib/agents/AddAgent.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Heading from '#lib/parts/Heading.svelte';
</script>

<Heading title={$t('agents.add')} back="#/agents" />
<section class="card"><AddAgent ondone={() => goto('#/agents')} /></section>
<section class="card">
  <div>
    <h2>{$t('connect.pair')}</h2>
    <p class="soft">{$t('connect.pair_help')}</p>
  </div>
  <Copy text="curl -fsSL {location.origin}/install.sh | sh" />
  <Copy text="nas connect --url {location.origin}" />
</section>
