<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { session } from '#lib/session.svelte.ts';

  interface Props {
    share: Reply<'operator/shares/list'>['shares'][number];
    onchange: () => Promise<void>;
  }

  const { share, onchange }: Props = $props();
  const {
    state: stage = 'filling',
    to_main = 0,
    to_share = 0,
    open = 0,
    stuck = [],
    stuck_count = 0,
  } = $derived(share);
  const TONES = { filling: 'warn', in_step: 'good', on_its_way: 'accent', stuck: 'bad' };
  const shown = $derived(stuck.slice(0, 5));
  const more = $derived(shown.reduce((rest, { count }) => rest - count, stuck_count));
</script>

<p role="status">
  <span class="tag {TONES[stage]}">
    {$t(`shares.state.${stage}`, { values: { count: stage === 'stuck' ? stuck_count : to_main + to_share } })}
  </span>
  {#if open}<span class="soft">{$t('shares.open', { values: { count: open } })}</span>{/if}
</p>
{#each shown as { path, cause, count, gate_id, proposal_id }, at (at)}
  <div class="note wrap">
    <p class="grow">
      {#if path !== '/'}<strong><Text text={path} /></strong><br />{/if}{$t(`shares.cause.${cause}`, {
        values: { count },
      })}
    </p>
    {#if proposal_id}
      <a class="button" href={gate_id ? `#/gates/${gate_id}` : `#/proposals/${proposal_id}`}>{$t('alerts.look')}</a>
    {:else if cause === 'missing' && session.isOwner}
      <Button onclick={() => call('operator/shares/rebuild', { person: share.person }).then(onchange)}>
        {$t('shares.rebuild')}
      </Button>
    {/if}
  </div>
{/each}
{#if more}<p class="soft">{$t('and_more', { values: { count: more } })}</p>{/if}
