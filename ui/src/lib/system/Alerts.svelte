<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { valuesOf } from '#lib/problems.ts';
  import { Polled } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const found = new Polled(() => call('operator/alerts/list'), 10_000);
  const PAGES = {
    address: '#/system',
    name: '#/settings',
    backup: '#/backups',
    update: '#/system',
    service: '#/system',
    ups: '#/system',
    share_scrambled: '#/',
    share_stuck: '#/shares',
  };
  const pageOf = (kind: string): string =>
    Object.entries(PAGES).find(([start]) => kind.startsWith(start))?.[1] ?? '#/storage';
  /** With no storage, the page itself says these. */
  const OF_THE_PAGE = /^pool_(suspended|missing|locked|held)$/;
  const shown = $derived(found.value?.alerts.filter(({ kind }) => session.box?.has_storage || !OF_THE_PAGE.test(kind)));
</script>

{#each shown ?? [] as { alert_id, kind, subject, values } (alert_id)}
  <div class="note bad wrap" role="alert">
    <p class="grow">
      <Text text={$t(`alert.${kind}`, { values: $valuesOf({ ...values, subject }) })} />
    </p>
    <div class="row">
      {#if session.box?.has_storage}<a class="button" href={pageOf(kind)}>{$t('alerts.look')}</a>{/if}
      {#if session.isOwner}<Button
          onclick={() => call('operator/alerts/dismiss', { alert_id }).then(() => found.reload())}
        >
          {$t('alerts.dismiss')}
        </Button>{/if}
    </div>
  </div>
{/each}
