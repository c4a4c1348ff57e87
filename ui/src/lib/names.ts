import { derived } from 'svelte/store';
import { t } from 'svelte-i18n';

export const nameOfPerson = derived(
  t,
  ($t) =>
    (name: string): string =>
      name === 'owner' ? $t('owner') : name,
);

/** A person's own work has the role "operator", which means nothing to them. */
export const conflictTitle = derived(t, ($t) => ({ role, principal }: { role: string; principal: string }): string => {
  if (role === 'operator' && principal === 'owner') return $t('people.own_conflict');
  return $t('conflict.title', { values: { role: role === 'operator' ? principal : role } });
});
