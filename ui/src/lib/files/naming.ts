/** The changes for which a name is typed. */
import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call } from '#lib/api.ts';
import { childOf, nameOf, parentOf } from '#lib/format.ts';
import { intentOf } from '#lib/intents.ts';
import { askAndMerge, tellUndoable, undoableMerge } from '#lib/own-merge.ts';
import { Trouble } from '#lib/problems.ts';

/** The box would read a slash as a folder, and a dot as the folder itself. */
function plainName(typed: string): string {
  const name = typed.trim();
  if (!/^\.{0,2}$|\//.test(name)) return name;
  throw new Trouble({ problem: 'not_a_name' });
}

/** Makes a folder in `parent`, under a name that it asks for. */
export async function askForFolder(parent: string): Promise<{ path: string; commit?: string }> {
  const say = get(t);
  const made: { path: string; commit?: string } = { path: parent };
  await askAndMerge({
    title: say('files.new_folder'),
    action: say('create'),
    input: { label: say('name') },
    async work(typed) {
      const path = (made.path = childOf(parent, plainName(typed)));
      made.commit = await undoableMerge(intentOf('folder'), (branch) =>
        call('files/mkdir', { path, exclusive: true, branch }),
      );
    },
  });
  return made;
}

export async function newFolder(parent: string): Promise<string> {
  const { path, commit } = await askForFolder(parent);
  tellUndoable(get(t)('files.folder_made', { values: { name: nameOf(path) } }), commit);
  return path;
}

/** Gives the new path. `onundone` is for a page that shows it. */
export async function rename(from: string, onundone?: () => unknown): Promise<string> {
  const say = get(t);
  let path = from;
  await askAndMerge({
    title: say('files.rename_title', { values: { name: nameOf(from) } }),
    action: say('files.rename'),
    input: { label: say('name'), value: nameOf(from) },
    async work(typed) {
      if (typed === nameOf(from)) return;
      const to = typed.trim().startsWith('/') ? typed.trim() : childOf(parentOf(from), plainName(typed));
      if (to.normalize() === from.normalize()) return;
      const commit = await undoableMerge(intentOf('rename'), async (branch) => {
        path = (await call('files/move', { from, to, if_taken: 'refuse', branch })).path ?? to;
      });
      const name = parentOf(path) === parentOf(from) ? nameOf(path) : path;
      tellUndoable(say('files.renamed', { values: { name } }), commit, onundone);
    },
  });
  return path;
}
