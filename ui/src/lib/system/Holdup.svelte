<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import Welcome from '#lib/entry/Welcome.svelte';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { askPassword } from '#lib/system/confirm.ts';

  type Holdup = Reply<'operator/system/holdup'>;
  interface Props extends Pick<Holdup, 'absent' | 'present'> {
    reason: NonNullable<Holdup['reason']>;
    onchange: () => Promise<void>;
    ongiveup: () => Promise<void>;
  }

  const { reason, absent, present, onchange, ongiveup }: Props = $props();
  const action = $derived($t(reason === 'waiting' ? 'holdup.stop_waiting' : 'holdup.start'));

  async function start(): Promise<void> {
    // The page may change under the question, and the answer is only to what was asked.
    const despite = reason;
    const password = await (despite === 'waiting'
      ? askPassword()
      : askPassword({ title: $t('holdup.start_title'), text: $t(`holdup.${despite}.warning`), action }));
    await call('operator/system/start_pool', { despite, password });
    await onchange();
  }
</script>

<Welcome title={$t(`holdup.${reason}`)} text={$t(`holdup.${reason}.help`)}>
  {#if present.length || absent.length}
    <ul class="rows">
      {#each present as { label, written_at, used }, at (at)}
        <li>
          <p class="grow">
            <Text text={label} />
            <span class={['tag', used ? 'good' : 'warn']}>
              {$t(!used ? 'holdup.aside' : reason === 'diverged' ? 'holdup.used' : 'holdup.here')}
            </span>
            {#if written_at && reason !== 'waiting'}<small>
                {$t('holdup.written', { values: { time: $format.date(written_at) } })}
              </small>{/if}
          </p>
        </li>
      {/each}
      {#each absent as label, at (at)}
        <li><p class="grow"><Text text={label} /> <span class="tag bad">{$t('holdup.absent')}</span></p></li>
      {/each}
    </ul>
  {/if}
  {#if reason === 'waiting'}<progress aria-label={$t('holdup.waiting')}></progress>{/if}
  <div class="wrap">
    {#if reason !== 'waiting'}<Button kind="danger" onclick={start}>{action}</Button>
    {:else if present.length}<Button onclick={start}>{action}</Button>{/if}
    {#if reason !== 'waiting' || !present.length}<Button onclick={ongiveup}>{$t('disks.give_up')}</Button>{/if}
  </div>
</Welcome>
