import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call, MAIN, type Reply, type Source } from '#lib/api.ts';
import { ask, tell } from '#lib/dialogs.svelte.ts';
import { edits } from '#lib/edits.svelte.ts';
import { format, nameOf, parentOf } from '#lib/format.ts';
import { tellUndoable } from '#lib/own-merge.ts';

export type Item = Reply<'operator/trash/list'>['entries'][number];
export type Restored = Reply<'operator/trash/restore'>;

/** One path may have been deleted several times. An entry's id has no slash. */
export function keyOf({ entry_id, path }: Item): string {
  return entry_id + path;
}

export function partsOf(key: string): { entry_id: string; path: string } {
  const slash = key.indexOf('/');
  return { entry_id: key.slice(0, slash), path: key.slice(slash) };
}

export function sourceOf({ held_in }: Item): Source {
  return { ...MAIN, commit: held_in };
}

/** Without a folder, each goes back to its own. */
export async function restore(keys: string[], folder?: string, onundone?: () => unknown): Promise<Restored> {
  const say = get(t);
  const restored = await call('operator/trash/restore', {
    items: keys.map(partsOf),
    to: folder && `${folder}/`,
    keep_both: true,
    mark: say('trash.suffix'),
  });
  edits.count++;
  const place = keys.length === 1 || folder ? nameOf(parentOf(restored.path)) : '';
  const values = { count: keys.length, name: nameOf(restored.path), folder: place };
  const words = !restored.changed ? 'trash.there' : place ? 'trash.restored_to' : 'trash.restored';
  tellUndoable(say(words, { values }), restored.changed ? restored.commit : undefined, onundone);
  return restored;
}

export async function emptyTrash(): Promise<void> {
  const [say, show] = [get(t), get(format)];
  const { entries, at_stake } = await call('operator/trash/empty', { dry_run: true });
  if (!at_stake?.oldest_at) return;
  const { files, oldest_at, newest, lost } = at_stake;
  const values = {
    count: entries,
    files,
    size: show.bytes(at_stake.bytes),
    date: show.date(oldest_at),
    freed: show.bytes(lost.bytes),
  };
  await ask({
    title: say('trash.empty_title'),
    text: [
      say('trash.empty_help', { values }),
      say(lost.bytes ? 'trash.empty_frees' : 'trash.empty_frees_none', { values }),
    ].join('\n\n'),
    action: say('trash.empty'),
    danger: true,
    async work() {
      const { kept } = await call('operator/trash/empty', { newest });
      tell(say(kept ? 'trash.emptied_kept' : 'trash.emptied'));
    },
  });
}
