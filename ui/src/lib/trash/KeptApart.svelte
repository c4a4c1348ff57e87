<!-- What a restore put under another name, which stays on show until it is closed. -->
<script lang="ts">
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { filesUrl, parentOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import type { Restored } from './items.ts';

  const { restored, onclose }: { restored: Restored; onclose: () => void } = $props();
  const { kept_apart, kept_apart_count: count } = $derived(restored);
</script>

<div class="note accent row" role="status" {@attach (note) => note.scrollIntoView({ block: 'nearest' })}>
  <div class="stack tight grow">
    <strong>{$t('trash.apart', { values: { count } })}</strong>
    <div><Paths paths={kept_apart.map(({ path }) => path)} total={count} /></div>
    <a class="link" href={filesUrl(parentOf(kept_apart[0]?.path ?? '/'))}>{$t('trash.show')}</a>
  </div>
  <Button kind="icon" label={$t('close')} onclick={onclose}><XIcon /></Button>
</div>

<style>
  .note {
    align-items: start;
    overflow-wrap: anywhere;
  }
</style>
