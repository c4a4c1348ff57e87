import { derived } from 'svelte/store';
import { t } from 'svelte-i18n';
import type { Gate } from '../inbox.svelte.ts';

export const titleOf = derived(t, ($t) => ({ kind, role, person, share_of }: Gate): string => {
  if (share_of) return $t('gate.title.share', { values: { role: share_of } });
  if (kind === 'merge' && person) return $t('people.own_gate', { values: { person } });
  if (kind === 'pairing' && person !== 'owner') return $t('people.pairing_for', { values: { person } });
  return $t(`gate.title.${kind}`, { values: { role } });
});
