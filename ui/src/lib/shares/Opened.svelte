<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';

  const { share, onclose }: { share: Reply<'operator/shares/open'>; onclose: () => void } = $props();
  const SYSTEMS = { macos: 'macOS', windows: 'Windows', linux: 'Linux' } as const;
</script>

<Dialog wide title={$t('shares.ready')} {onclose}>
  {#if share.person}<p class="note warn">{$t('shares.warning')}</p>{/if}
  {#if share.password}
    <div class="columns">
      <div class="stack tight"><strong>{$t('shares.user')}</strong><Copy text={share.name} /></div>
      <div class="stack tight"><strong>{$t('shares.password')}</strong><Copy text={share.password} /></div>
    </div>
  {/if}
  {#if share.login}<p class="soft">{$t('shares.login', { values: { name: share.login } })}</p>{/if}
  {#each Object.entries(share.connect) as [system, text] (system)}
    <div class="stack tight">
      <div>
        <strong>{SYSTEMS[system as keyof typeof SYSTEMS]}</strong>
        <small>{$t(system === 'macos' && share.password ? 'shares.finder' : 'shares.terminal')}</small>
      </div>
      <Copy {text} />
    </div>
  {/each}
  <Button kind="primary" onclick={onclose}>{$t('done')}</Button>
</Dialog>
