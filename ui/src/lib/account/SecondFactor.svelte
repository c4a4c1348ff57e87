<script lang="ts">
  import { t } from 'svelte-i18n';
  import { withPassword } from '#lib/account/with-password.ts';
  import { call, type Reply } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const { onchange }: { onchange: () => unknown } = $props();
  const factor = new Resource(() => call('operator/second_factor/show'));
  let offer = $state.raw<Reply<'operator/second_factor/begin'>>();

  async function add(): Promise<void> {
    offer = await withPassword({ title: $t('password.title'), action: $t('continue') }, (password) =>
      call('operator/second_factor/begin', { password }),
    );
  }

  async function added(): Promise<void> {
    await Promise.all([factor.reload(), onchange()]);
    offer = undefined;
    tell($t('factor.added'));
  }

  async function remove(): Promise<void> {
    await withPassword(
      { title: $t('factor.remove_title'), text: $t('factor.remove_help'), action: $t('factor.turn_off'), danger: true },
      (password) => call('operator/second_factor/remove', { password }),
    );
    await factor.reload();
    tell($t('factor.removed'));
  }
</script>

<section class="card">
  <div class="row">
    <h2 class="grow">{$t('factor')}</h2>
    {#if factor.value}
      <span class={['tag', { good: factor.value.enabled }]}>
        {$t(factor.value.enabled ? 'factor.on' : 'factor.off')}
      </span>
    {/if}
  </div>
  <Load of={factor}>
    {#snippet children({ enabled })}
      <p class="soft">{$t('factor.help')} {$t(session.isOwner ? 'factor.lost_owner' : 'factor.lost_member')}</p>
      <div class="wrap">
        <Button onclick={enabled ? remove : add}>{$t(enabled ? 'factor.turn_off' : 'factor.add')}</Button>
      </div>
    {/snippet}
  </Load>
</section>

{#if offer}
  {#await import('#lib/account/AddFactor.svelte') then { default: AddFactor }}
    <AddFactor {offer} ondone={added} onclose={() => (offer = undefined)} />
  {/await}
{/if}
