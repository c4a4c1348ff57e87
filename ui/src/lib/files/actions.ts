/** What a person does to a list of paths. Each change is one merge, so it is all or nothing, and can be undone. Each throws `Cancelled`. */
import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call, downloadUrl, MAIN, type Reply, type Request, type Source } from '#lib/api.ts';
import { childOf, format, nameOf, parentOf } from '#lib/format.ts';
import { intentFor } from '#lib/intents.ts';
import { askAndMerge, tellUndoable, undoableMerge } from '#lib/own-merge.ts';
import Clash from './Clash.svelte';
import Destination from './Destination.svelte';
import { answerOf } from './dialog.ts';

type Step = Request<'files/batch'>['steps'][number];
type Placing = 'move' | 'copy';

/** The most steps that one call takes. */
const BATCH = 1000;
const NAMED = 5;
const WORDS = {
  move: { where: 'files.where.move', here: 'files.here.move', done: 'files.done.move' },
  copy: { where: 'files.where.copy', here: 'files.here.copy', done: 'files.done.copy' },
};

async function take(steps: Step[], branch: string, dry_run?: true): Promise<Reply<'files/batch'>[]> {
  const reports = [];
  for (let start = 0; start < steps.length; start += BATCH)
    reports.push(await call('files/batch', { steps: steps.slice(start, start + BATCH), branch, dry_run }));
  return reports;
}

/** The values for a message that names one thing, or counts several. */
function about(paths: string[]): { count: number; name: string } {
  return { count: paths.length, name: nameOf(paths[0] ?? '') };
}

export function folderName(path: string): string {
  return nameOf(path) || get(t)('files.top');
}

/** One file comes as it is, and anything else as a ZIP. */
export async function download(paths: string[], source: Source = MAIN): Promise<void> {
  const [only] = paths.length === 1 ? paths : [];
  const top = only && (await call('operator/folders/window', { path: only, ...source, limit: 0 })).entry;
  const isFile = top && top.type === 'file';
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const href = isFile ? downloadUrl(top.path, source) : (await call('files/zip', { paths, ...source, time_zone })).url;
  Object.assign(document.createElement('a'), { href, download: isFile ? top.name : '' }).click();
}

/** Without a dialog, unless a name is taken. */
export async function place(action: Placing, all: string[], folder: string): Promise<void> {
  const say = get(t);
  const paths = action === 'move' ? all.filter((path) => parentOf(path) !== folder) : all;
  if (paths.length === 0) return;
  // What was chosen together must never replace one another, so a second of one name gets a number unasked.
  const fold = (path: string): string => nameOf(path).normalize().toLowerCase();
  const names = new Set(all.filter((path) => parentOf(path) === folder).map(fold));
  const { first = [], later = [] } = Object.groupBy(paths, (path) =>
    names.size < names.add(fold(path)).size ? 'first' : 'later',
  );
  const stepsOf = (group: string[], if_taken: string): Step[] =>
    group.map((from) => ({ action, from, to: childOf(folder, ''), if_taken }));
  const values = { ...about(paths), folder: folderName(folder) };

  async function onClash(branch: string): Promise<string> {
    const clashes = (await take(stepsOf(first, 'keep_both'), branch, true)).flatMap(({ taken }) => taken ?? []);
    const count = clashes.reduce((sum, each) => sum + each.count, 0);
    if (count === 0) return 'refuse';
    const examples = clashes.flatMap((each) => each.examples).slice(0, NAMED);
    return answerOf(Clash, { folder: values.folder, count, names: examples.map(nameOf) });
  }

  const commit = await undoableMerge(intentFor(action, paths, folder), async (branch) =>
    take([...stepsOf(first, await onClash(branch)), ...stepsOf(later, 'keep_both')], branch),
  );
  tellUndoable(say(WORDS[action].done, { values }), commit);
}

async function askWhere(action: Placing, paths: string[]): Promise<void> {
  const say = get(t);
  const parents = new Set(paths.map(parentOf));
  const [start = '/'] = parents;
  await answerOf(Destination, {
    title: say(WORDS[action].where, { values: about(paths) }),
    action: say(WORDS[action].here),
    start,
    paths: new Set(paths),
    pointless: action === 'move' && parents.size === 1 ? start : undefined,
    work: (folder: string) => place(action, paths, folder),
  });
}

export function move(paths: string[]): Promise<void> {
  return askWhere('move', paths);
}

export function copy(paths: string[]): Promise<void> {
  return askWhere('copy', paths);
}

export async function remove(paths: string[]): Promise<void> {
  const say = get(t);
  const { files, bytes } = await call('operator/folders/measure', { paths, ...MAIN });
  const values = { ...about(paths), files, size: get(format).bytes(bytes) };
  const rest = paths.length > NAMED ? [say('and_more', { values: { count: paths.length - NAMED } })] : [];
  const list = paths.length > 1 ? [...paths.slice(0, NAMED).map(nameOf), ...rest, ''] : [];
  await askAndMerge({
    title: say('files.delete_title', { values }),
    text: [...list, say('files.delete_help', { values })].join('\n'),
    action: say('delete'),
    danger: true,
    async work() {
      const steps = paths.map((path): Step => ({ action: 'delete', path, recursive: true }));
      const commit = await undoableMerge(intentFor('delete', paths), (branch) => take(steps, branch));
      tellUndoable(say('files.deleted', { values }), commit);
    },
  });
}
