<script lang="ts">
  import { onMount } from 'svelte';
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { session } from '#lib/session.svelte.ts';
  import Power from '#lib/system/Power.svelte';
  import SignIn from './SignIn.svelte';
  import Welcome from './Welcome.svelte';

  const { since, absent = [] }: NonNullable<Reply<'session/show'>['suspension']> = $props();
  let isSigningIn = $state(false);

  onMount(() => {
    const timer = setInterval(() => void session.refresh(), 2000);
    return () => clearInterval(timer);
  });
</script>

{#if isSigningIn && !session.isOwner}<SignIn />
{:else}
  <Welcome title={$t('suspended')} text={$t('suspended.since', { values: { time: $format.date(since) } })}>
    {#if absent.length}
      <div class="note warn stack tight">
        <strong>{$t('suspended.absent', { values: { count: absent.length } })}</strong>
        <ul>
          {#each absent as label, at (at)}<li><Text text={label} /></li>{/each}
        </ul>
      </div>
    {/if}
    <p class="note good">{$t('suspended.safe')}</p>
    <div class="stack tight">
      <h2>{$t('suspended.do')}</h2>
      <p>{$t('suspended.check')}</p>
      <p>{$t('suspended.wait')}</p>
    </div>
    <div class="stack tight">
      <h2>{$t('suspended.else')}</h2>
      <p>{$t(session.isOwner ? 'suspended.power' : 'suspended.owner')}</p>
    </div>
    <div class="wrap">
      {#if !session.isOwner}<Button onclick={() => (isSigningIn = true)}>{$t('suspended.sign_in')}</Button>
      {:else if session.box?.appliance}<Power action="reboot" /><Power action="poweroff" />{/if}
    </div>
  </Welcome>
{/if}
