<script lang="ts">
  import PowerIcon from '@lucide/svelte/icons/power';
  import RotateCwIcon from '@lucide/svelte/icons/rotate-cw';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';

  const { action }: { action: 'reboot' | 'poweroff' } = $props();
  const Icon = $derived(action === 'reboot' ? RotateCwIcon : PowerIcon);

  async function power(): Promise<void> {
    await ask({
      title: $t(`box.${action}`),
      text: $t(`box.${action}_help`),
      action: $t(`box.${action}`),
      danger: true,
    });
    await call('operator/system/power', { action });
    tell($t(`box.${action}_done`));
  }
</script>

<Button kind={action === 'poweroff' ? 'danger' : undefined} onclick={power}>
  <Icon size={18} />{$t(`box.${action}`)}
</Button>
