<script lang="ts">
  import { t } from 'svelte-i18n';
  import Welcome from '#lib/entry/Welcome.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import Form from '#lib/parts/Form.svelte';
  import { session } from '#lib/session.svelte.ts';

  const { code, ofPool }: { code: string; ofPool?: boolean } = $props();
  let kept = $state(false);
</script>

<Welcome
  title={$t(ofPool ? 'encryption.key' : 'recovery.title')}
  text={$t(ofPool ? 'encryption.key_help' : 'recovery.help')}
>
  <Form action={$t('continue')} disabled={!kept} onsubmit={() => session.acknowledgeRecovery()}>
    <Copy text={code} />
    <label class="check"><input type="checkbox" bind:checked={kept} />{$t('recovery.kept')}</label>
  </Form>
</Welcome>
