/**
 * Where a checkout's folder, its inventory and main disagree about something that is at rest. A first look holds nothing
 * still, so it also suspects what has only just happened. That stands only if it is the same once the synchroniser has
 * taken note of both sides.
 */
import { readdir } from 'node:fs/promises';
import { digest, readQuietly } from '../../../storage/files.ts';
import { each } from '../../../storage/slices.ts';
import { LIMITS } from '../../base/limits.ts';
import { unlessGone } from './disk.ts';
import { isUnwritten, TOP, type Row } from './inventory.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';

interface Suspect {
  problem: string;
  /** What was seen, so that one passing state is not taken for another. */
  sign: string;
  /** It was found by reading the file, which is not done twice. */
  isRead?: boolean;
}

const RESCAN = 'A restart of the box takes that in as a change of this person';
const REBUILD = 'Run nas share rebuild';
const MOST_NAMED = 100;

export async function suspectsAt(site: Site, id: number, reads: boolean): Promise<Suspect[]> {
  const suspects = await compare(site, Sight.glance(site), id);
  const { row, path } = atRest(site, id) ?? {};
  if (!reads || suspects.length || row?.type !== 'file' || path === undefined) return suspects;
  const [file, sign] = [site.disk.file(path), signOf(site, row, path)];
  const fault = await readQuietly(file)
    .then(digest)
    .then(
      ({ hash }) => hash !== row.base_hash && "has other bytes than main's, though nobody has saved it",
      (error: Error) => `cannot be read: ${error.message}`,
    );
  const advice = "Check the disks. To have main's version again, delete it in the share and restore it from the trash";
  return fault ? [{ problem: `${path} ${fault}. It is at ${file}. ${advice}`, sign, isRead: true }] : [];
}

/** Call it in the synchroniser's turn. */
export async function confirmed(site: Site, sight: Sight, id: number, suspects: Suspect[]): Promise<string[]> {
  const again = new Set((await compare(site, sight, id)).map(({ problem, sign }) => problem + sign));
  const { row, path = '' } = atRest(site, id) ?? {};
  if (!row || site.opens.isBeingWritten(row.inode)) return [];
  return suspects
    .filter(({ problem, sign, isRead }) => (isRead ? sign === signOf(site, row, path) : again.has(problem + sign)))
    .map(({ problem }) => problem);
}

function signOf({ disk }: Site, row: Row, path: string): string {
  return JSON.stringify([row.base_hash, row.inode, disk.find(path)]);
}

/** Nothing, if it or a folder above it has a change on its way in either direction. */
function atRest({ inventory, owed }: Site, id: number): { row: Row; path: string } | undefined {
  const row = inventory.get(id);
  for (let each = row; each; each = inventory.get(each.parent)) {
    if (each.changed_age !== null || each.branch !== null || owed.has(each.node)) return undefined;
    const path = row && each.parent === TOP ? inventory.pathOf(row) : undefined;
    if (row && path !== undefined) return { row, path };
  }
  return undefined;
}

async function compare(site: Site, sight: Sight, id: number): Promise<Suspect[]> {
  const { inventory, disk, owed } = site;
  const { row, path = '' } = atRest(site, id) ?? {};
  if (!row || Buffer.byteLength(disk.file(path)) > LIMITS.pathBytes) return [];
  const [found, entry, sign] = [disk.find(path), sight.byNode(row.node), signOf(site, row, path)];
  const one = (words: string): Suspect[] => [{ problem: `${path || '/'} ${words}`, sign }];
  if (!isUnwritten(row, found))
    return one(`was ${found ? 'changed' : 'removed'} unnoticed, at ${disk.file(path)}. ${RESCAN}`);
  if (!entry) return one(`is not in main, and is not on its way there. ${REBUILD}`);
  const isAsBase = row.parent === row.base_parent && row.name === row.base_name;
  if (row.parent !== TOP && !(isAsBase && sight.agrees(row, entry)))
    return one(`is not as main has it, and no change of it is on its way. ${REBUILD}`);
  if (row.type === 'file') return [];

  const suspects: Suspect[] = [];
  const add = (problem: string, sign = ''): unknown => suspects.length < MOST_NAMED && suspects.push({ problem, sign });
  await each((await readdir(disk.file(path)).catch(unlessGone)) ?? [], (name) => {
    const inner = `${path}/${name}`;
    const unknown = inventory.at(id, name) ? undefined : disk.find(inner);
    if (unknown) add(`${inner} was added unnoticed, at ${disk.file(inner)}. ${RESCAN}`, JSON.stringify(unknown));
  });
  await each(sight.state.scan(entry), (child) => {
    if (sight.shows(child) && !inventory.byNode(child.node) && !owed.has(child.node))
      add(`${child.path} of main is missing, and is not on its way. ${REBUILD}`);
  });
  return suspects;
}
