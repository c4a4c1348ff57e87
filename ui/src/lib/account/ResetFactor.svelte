<script lang="ts">
  import { t } from 'svelte-i18n';
  import { withPassword } from '#lib/account/with-password.ts';
  import { call } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import { session } from '#lib/session.svelte.ts';

  const { name, ondone }: { name: string; ondone: () => unknown } = $props();

  async function reset(): Promise<void> {
    const values = { name };
    const [title, text] = [$t('factor.reset_title', { values }), $t('factor.reset_help', { values })];
    const question = { title, text, action: $t('factor.turn_off'), danger: true };
    const work = (password?: string): Promise<unknown> => call('operator/second_factor/reset', { name, password });
    await (session.box?.has_password ? withPassword(question, work) : ask({ ...question, work: () => work() }));
    tell($t('factor.reset_done', { values }));
    await ondone();
  }
</script>

<Button onclick={reset}>{$t('factor.reset')}</Button>
