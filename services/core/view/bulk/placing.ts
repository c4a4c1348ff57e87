/** Moving and copying: one entry to a path, or many files into folders. */
import { posix } from 'node:path';
import { each, filter } from '../../../storage/slices.ts';
import { invalid, NasError } from '../../base/errors.ts';
import {
  childOf,
  isWithin,
  keyOf,
  nameOf,
  parentOf,
  parsePath,
  rebase,
  ROOT,
  type TreePath,
} from '../../base/paths.ts';
import { newNode, type Entry } from '../../catalog/entry.ts';
import { subtree } from '../../catalog/tree.ts';
import type { Chore } from './chore.ts';
import { freePath, makeWay, type IfTaken } from './naming.ts';
import { Relinker } from './relinking.ts';

export interface Placing {
  from: TreePath;
  /** Whether `from` was written with a slash at its end. */
  isFromFolder?: boolean;
  /** It is a folder to put things into if it was written with a slash at its end. */
  to: { path: TreePath; isFolder: boolean };
  glob?: string;
  if_taken?: IfTaken;
  update_links?: boolean;
}

/** Facts are fetched outside the branch's queue, and the call is then tried again. */
export class NeedsFacts extends Error {
  readonly entries: Entry[];

  constructor(entries: Entry[]) {
    super('The dates of these files are needed.');
    this.entries = entries;
  }
}

const DATED = /\{(year|month|day)\}/;
const PLACEHOLDER = /\{(\w+)\}/g;

function folderFor(chore: Chore, template: TreePath, entry: Entry): TreePath {
  const taken = chore.tools.facts.get(entry.hash ?? '')?.taken_at;
  const [year, month, day] = (taken ?? new Date(entry.mtime).toISOString()).split(/[-T]/);
  const ext = posix.extname(entry.path).slice(1).toLowerCase() || 'other';
  const values = new Map(Object.entries({ year, month, day, ext }));
  return parsePath(
    template.replace(PLACEHOLDER, (_, name: string) => values.get(name) ?? ''),
    'to',
  );
}

/** Gives each selected file, in turn, a free path in the folder that is its by date or kind. */
async function file(
  chore: Chore,
  { from, to, glob }: Placing,
  action: 'read' | 'write',
  place: (entry: Entry, path: TreePath) => unknown,
): Promise<void> {
  const { report, tools } = chore;
  const unknown = [...to.path.matchAll(PLACEHOLDER)].find(([, name]) => !/^(year|month|day|ext)$/.test(name ?? ''));
  if (unknown) throw invalid('to', `there is no ${unknown[0]}. It may hold {year}, {month}, {day} and {ext}.`);
  const entries = await chore.select(from, glob, action);
  const isDated = DATED.test(to.path);
  const undated = await filter(isDated ? entries : [], ({ hash }) => hash && !tools.facts.has(hash));
  if (undated.length) throw new NeedsFacts(undated);

  await each(entries, async (entry) => {
    const [path, name] = [folderFor(chore, to.path, entry), nameOf(entry.path)];
    if (keyOf(path) === parentOf(entry.key)) return;
    if (isDated && !tools.facts.get(entry.hash ?? '')?.taken_at)
      report.dated_by_mtime = (report.dated_by_mtime ?? 0) + 1;
    await place(entry, freePath(chore, childOf(path, name)));
  });
}

function isMany(chore: Chore, { from, to, glob, if_taken }: Placing): boolean {
  if (glob !== undefined && if_taken) throw invalid('if_taken', 'with a glob, a taken name always gets a number.');
  if (glob !== undefined) return true;
  // A person's folder may really be named {year}.
  if (if_taken) return false;
  if (!/\{(year|month|day|ext)\}/.test(to.path)) return false;
  if (chore.find(from).type === 'directory')
    throw invalid('glob', `say which files of ${from} to file, such as **/*.jpg.`);
  return true;
}

function targetOf({ editor }: Chore, top: Entry, { to, isFromFolder }: Placing): TreePath {
  // As in a shell, "old/" to "new/" gives a folder a new name.
  const isRenamed = isFromFolder && top.type === 'directory' && !editor.draft.get(keyOf(to.path));
  return to.isFolder && !isRenamed && top.key !== ROOT ? childOf(to.path, nameOf(top.path)) : to.path;
}

export async function move(chore: Chore, step: Placing): Promise<void> {
  const relinker = step.update_links ? new Relinker(chore) : undefined;
  const moves: [Entry, TreePath][] = [];
  const moveOne = async (entry: Entry, path: TreePath): Promise<Entry> => {
    const moved = await chore.editor.move(entry.path, path);
    moves.push([entry, moved.path]);
    chore.did(moved.path, entry.path);
    return moved;
  };
  if (isMany(chore, step)) await file(chore, step, 'write', moveOne);
  else {
    const top = chore.editor.existing(step.from, false);
    const path = await makeWay(chore, top, targetOf(chore, top, step), step.if_taken, true);
    chore.report.entry = await moveOne(top, path);
  }
  await relinker?.mend(moves);
}

/** A copy counts as a read, or it would wash a label off. */
export async function copy(chore: Chore, step: Placing): Promise<void> {
  const { editor } = chore;
  const { draft, lease } = editor;
  const copyOne = (entry: Entry, path: TreePath): Entry => {
    editor.requireFree(path);
    const made = draft.place({ ...entry, node: newNode() }, path, editor.now());
    if (entry.type === 'directory') return made;
    chore.countAsRead(entry);
    chore.did(made.path, entry.path);
    return made;
  };
  if (isMany(chore, step)) return file(chore, step, 'read', copyOne);

  const top = chore.find(step.from);
  if (!lease.scope.allows('read', top.key) && top.type !== 'directory')
    throw new NasError('forbidden', `This lease may not read ${top.path}. Ask for that through leases/request.`, {
      problem: 'path_forbidden',
      path: top.path,
    });
  const to = await makeWay(chore, top, targetOf(chore, top, step), step.if_taken, false);
  editor.requireFree(to);
  if (isWithin(keyOf(to), top.key))
    throw invalid('to', 'a folder cannot be copied into itself.', { problem: 'into_itself', name: nameOf(top.path) });
  await each(await subtree(draft, top, (entry) => lease.scope.sees(entry)), (entry) => {
    if (entry.type !== 'directory' && !lease.scope.allows('read', entry.key))
      chore.skip(entry, 'this lease may not read it');
    else
      copyOne(
        lease.scope.allows('list', entry.key) ? entry : { ...entry, mode: 0o755, mtime: editor.now() },
        rebase(entry.path, top.path, to),
      );
  });
  chore.report.entry = draft.get(keyOf(to));
}
