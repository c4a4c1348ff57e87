import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call } from '#lib/api.ts';
import { ask, tell } from '#lib/dialogs.svelte.ts';
import { edits } from '#lib/edits.svelte.ts';
import { nameOf } from '#lib/format.ts';
import { tellUndoable } from '#lib/own-merge.ts';

/** An earlier state of main, and the words that say which: "the snapshot “before”, of 3 May". */
export interface Past {
  commit: string;
  when: string;
}

/** Says what would change, and asks. Gives whether there was anything to restore. */
export async function restore(path: string, { commit, when }: Past): Promise<boolean> {
  const say = get(t);
  const { head, ...counts } = await call('operator/folders/compare', { path, commit });
  const values = { name: nameOf(path) || say('files.everything'), when, ...counts };
  const effects = [
    counts.changed && say('files.restore_changed', { values }),
    counts.gone && say('files.restore_gone', { values }),
    counts.added && say('files.restore_added', { values }),
  ].filter(Boolean);
  if (effects.length === 0) return (tell(say('files.restore_same', { values })), false);
  await ask({
    title: say('files.restore_title', { values }),
    text: [
      say('files.restore_from', { values }),
      '',
      ...effects.map((effect) => `• ${effect}`),
      '',
      say('files.restore_undo'),
    ].join('\n'),
    action: say('restore'),
    danger: counts.changed + counts.added > 0,
    async work() {
      const made = await call('operator/commits/restore', { commit, path });
      edits.count++;
      tellUndoable(say('story.restored'), made.commit === head ? undefined : made.commit);
    },
  });
  return true;
}
