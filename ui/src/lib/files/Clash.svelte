<script lang="ts">
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import Text from '#lib/parts/Text.svelte';
  import type { Settles } from './dialog.ts';

  interface Props extends Settles<'keep_both' | 'replace'> {
    folder: string;
    count: number;
    /** The first few that are in the way. */
    names: string[];
  }

  const { folder, count, names, settle }: Props = $props();
</script>

<Dialog title={$t('files.clash_title', { values: { count, folder } })} onclose={() => settle()}>
  <div class="note"><Paths paths={names} total={count} /></div>
  <p><Text text={$t('files.clash_help', { values: { count } })} /></p>
  <div class="wrap">
    <Button kind="primary" onclick={() => settle('keep_both')}>{$t('files.keep_both')}</Button>
    <Button kind="danger" onclick={() => settle('replace')}>{$t('files.replace')}</Button>
    <Button onclick={() => settle()}>{$t('cancel')}</Button>
  </div>
</Dialog>
