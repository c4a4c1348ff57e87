/** Browsing a view of a backup, and bringing files back from it. They arrive by merge, so they need no room twice. */
import { join, posix } from 'node:path';
import { runImport, type Importer } from '../intake/import.ts';
import type { Report } from '../jobs.ts';
import { KeeperError, type Door, type Input, type Output, type Stage } from '../../protocol/verbs.ts';
import { entriesAt, locate } from './folders.ts';
import type { Restic } from './restic.ts';
import { pickVersion, type View } from './views.ts';

/** A file or a link is listed as itself. */
export async function browse(
  { top, fetchBytes, version, versions, tree, trees }: View,
  { path, offset, limit }: Pick<Input<'browseBackup'>, 'path' | 'offset' | 'limit'>,
): Promise<Output<'browseBackup'>> {
  const found = top === undefined ? undefined : await locate(top, path);
  const all = found ? await entriesAt(found.local, found.type === 'directory' ? 1 : 0) : [];
  const entries = all.slice(offset, offset + limit);
  return { version, versions, tree, trees, fetchBytes, type: found?.type, entries, count: all.length };
}

/** It keeps its name if that is free in the folder, and otherwise takes the version's date too. */
export async function bringBack(
  { top, fetchBytes: bytes, version }: View,
  { path, folder, intoTree, door }: Pick<Input<'bringBack'>, 'path' | 'folder' | 'intoTree' | 'door'>,
  importer: Importer,
  report: Report,
): Promise<Stage> {
  if (top === undefined)
    throw new KeeperError('invalid', 'That version must be fetched first, with "nas backup fetch".', {
      problem: 'backup_unfetched',
      bytes,
    });
  const { local, type } = await locate(top, path);
  // The importer would follow it.
  if (type === 'symlink')
    throw new KeeperError('invalid', 'path: a link comes back only with its folder.', { problem: 'backup_link' });
  const day = new Date(version.time).toLocaleDateString('sv-SE');
  const into = posix.join(folder, local === top ? day : posix.basename(local));
  const order = { door, folder: local, tree: intoTree, into, ifTaken: day };
  const { imported, into: arrived = into } = await runImport(importer, order, report);
  return { stage: 'brought_back', path: arrived, files: imported, message: `It is at ${arrived}. Files: ${imported}.` };
}

/** Every tree of a restic backup, each over the tree of its name. */
export async function restoreFiles(
  undo: AsyncDisposableStack,
  restic: Restic,
  { version, door }: { version?: string; door: Door },
  importer: Importer,
  report: Report,
): Promise<Stage> {
  const top = await restic.mount(undo, pickVersion(await restic.versions(), version).id);
  const outcomes = [];
  let [imported, unchanged] = [0, 0];
  for (const { name: tree, type } of await entriesAt(top)) {
    if (type !== 'directory') continue;
    const order = { door, folder: join(top, tree), tree, into: '/', makeTree: true };
    const outcome = await runImport(importer, order, report);
    outcomes.push(`${tree}: ${outcome.message}`);
    imported += outcome.imported;
    unchanged += outcome.unchanged;
  }
  return { stage: 'imported', imported, unchanged, message: outcomes.join(' ') };
}
