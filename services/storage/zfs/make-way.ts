/** Moves what was put into a volume from outside out of a batch's way, so that it is not replaced and blocks nothing. */
import { chmodSync, lstatSync, mkdirSync, renameSync, type BigIntStats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { findName, FOUND, isRewritten } from '../../protocol/marks.ts';
import type { Edit } from '../engine.ts';
import { each } from '../slices.ts';
import { FILES } from './edits.ts';

export function isForeign({ uid }: { uid: number | bigint }): boolean {
  return Number(uid) !== process.getuid?.();
}

/** `reclaim` gives nasd all the volume's folders. It looks only at what the edits name. */
export async function makeWay(
  mount: string,
  edits: Edit[],
  isMain: boolean,
  reclaim: () => Promise<void>,
): Promise<void> {
  const root = join(mount, FILES);
  /** Paths as they are now: what the batch removes, and what it takes elsewhere. */
  const [removed, carried] = [new Set<string>(), new Set<string>()];
  /** By their paths after the batch: where each folder is now, or undefined if it is yet to be made. */
  const folders = new Map<string, string | undefined>();
  const origins = new Map<string, string>();
  const entered = new Map<string, boolean>();
  /** Names are bytes, since one from outside may not be UTF-8. */
  const strays: { folder: string; name: Buffer }[] = [];
  await each(edits, (edit) => {
    if (edit.type === 'absent') removed.add(edit.path);
    if (edit.type === 'file' && 'moved' in edit.source) carried.add(edit.source.moved);
    if (edit.type === 'directory' && edit.from) origins.set(edit.path, edit.from);
  });
  await each(origins.values(), (from) => carried.add(from));

  const above = (path: string): string => path.slice(0, path.lastIndexOf('/'));
  const note = (path: string): void => void strays.push({ folder: above(path), name: Buffer.from(basename(path)) });
  const statOf = (path: string): BigIntStats | undefined =>
    lstatSync(root + path, { bigint: true, throwIfNoEntry: false });
  /** Whether it is a folder, with no link on the way to it. If so, nasd can change it. */
  const enter = async (path: string): Promise<boolean> => {
    if (entered.has(path)) return entered.get(path) === true;
    const found = path === '' || (await enter(above(path))) ? statOf(path) : undefined;
    const isFolder = found?.isDirectory() ?? false;
    if (found && isFolder && isForeign(found)) await reclaim();
    if (found && isFolder && ~found.mode & 0o700n) chmodSync(root + path, Number(found.mode & 0o777n) | 0o700);
    entered.set(path, isFolder);
    return isFolder;
  };
  /** What stands now where an arrival is to be, unless it leaves first. */
  const occupantOf = (path: string): string | undefined => {
    const folder = folderOf(above(path));
    const now = folder === undefined ? undefined : folder + path.slice(path.lastIndexOf('/'));
    return now === undefined || removed.has(now) || carried.has(now) ? undefined : now;
  };
  const folderOf = (path: string): string | undefined => {
    if (path === '') return '';
    if (!folders.has(path)) folders.set(path, origins.get(path) ?? occupantOf(path));
    return folders.get(path);
  };

  await each(origins.values(), enter);
  await each(edits, async (edit) => {
    const path = edit.type === 'absent' ? edit.path : occupantOf(edit.path);
    const found = path !== undefined && (await enter(above(path))) && statOf(path);
    if (path === undefined || !found || carried.has(path)) return;
    const isNew = edit.type !== 'absent' && edit.isNew;
    if (!found.isDirectory()) {
      if (isNew || isForeign(found) || (isMain && found.isFile() && isRewritten(found))) note(path);
      return;
    }
    await enter(path);
    if (edit.type === 'directory' && !edit.from) return;
    if (isNew) return note(path);
    await each(await readdir(root + path, 'buffer'), (name) => {
      const inner = `${path}/${name.toString()}`;
      if (!removed.has(inner) && !carried.has(inner)) strays.push({ folder: path, name });
    });
  });

  const refuge = join(mount, FOUND, findName(mount));
  await each(strays, async ({ folder, name }) => {
    const inside = (top: string): Buffer => Buffer.concat([Buffer.from(`${top}${folder}/`), name]);
    const found = lstatSync(inside(root), { throwIfNoEntry: false });
    if (!found) return;
    // Moving a folder takes the right to change it.
    if (found.isDirectory() && isForeign(found)) await reclaim();
    if (found.isDirectory()) chmodSync(inside(root), (found.mode & 0o777) | 0o700);
    mkdirSync(refuge + folder, { recursive: true, mode: 0o700 });
    renameSync(inside(root), inside(refuge));
  });
  if (strays.length) console.error(`What was put into ${root} from outside was in the way, and is now in ${refuge}.`);
}
