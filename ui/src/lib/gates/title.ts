import { derived } from 'svelte/store';
import { t } from 'svelte-i18n';
import type { Gate } from '../inbox.svelte.ts';

export const titleOf = derived(t, ($t) => ({ kind, role, share_of }: Gate): string => {
  if (!share_of) return $t(`gate.title.${kind}`, { values: { role } });
  return $t('gate.title.share', { values: { role: share_of } });
});
