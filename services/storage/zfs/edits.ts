import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, rm, unlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { SIMPLE_BATCH, type Edit, type Location, type Source } from '../engine.ts';
import { each, filter, gather, some, sorted } from '../slices.ts';

/** A volume keeps the owner's files under `files`, and what is on its way there under `staging`. */
export const FILES = 'files';
export const STAGING = 'staging';

/** Freeing a larger file takes long enough to be left to another thread. */
const SMALL_BYTES = 2 ** 20;
/** Each takes one of Node's four threads. */
const COPIES_AT_ONCE = 3;

type Arrival = Exclude<Edit, { type: 'absent' }>;

type File = Extract<Edit, { type: 'file' }>;

/** The ledger has the exact mode. On disk nasd must stay able to read and replace each entry, and nothing is set-id. */
function stamp(path: string, edit: Arrival): void {
  if (edit.type !== 'symlink') chmodSync(path, (edit.mode & 0o777) | (edit.type === 'file' ? 0o600 : 0o700));
  // As a string, since Node takes a negative number of seconds for the present.
  const seconds = String(edit.mtime / 1000 + 5e-7);
  lutimesSync(path, seconds, seconds);
}

/** Whether it is the same before and after any edit of this volume. */
function isElsewhere(source: Source, volume: string): boolean {
  return 'staged' in source || ('copy' in source && (source.copy.volume !== volume || !!source.copy.snapshot));
}

function remove(path: string): Promise<void> | void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found?.isFile() && found.size > SMALL_BYTES) return unlink(path);
  if (found) rmSync(path, { recursive: true });
}

/**
 * Applies a batch to a mounted volume, and returns the files and folders that must be synced to make it durable, or
 * undefined if only a sync of the pool will do. Every new file is first made ready in `staging`, a moved one as a
 * second link, so none is lost between two names. A large batch is rolled back if it is cut short, so it makes a file
 * whose name is free where it belongs.
 */
export async function applyEdits(
  mount: string,
  edits: Edit[],
  copy: (from: Location, to: string) => Promise<void>,
): Promise<string[] | undefined> {
  const root = join(mount, FILES);
  const staging = join(mount, STAGING);
  const ready = new Map<Edit, string>();
  const touched = new Set<string>();
  const placed = new Map<string, Arrival>();
  const made = new Set<string>();
  const fresh: File[] = [];
  const arrivals = await sorted(
    await gather(edits, (edit) => (edit.type === 'absent' ? undefined : edit)),
    (a, b) => a.path.length - b.path.length,
  );
  const departures = await sorted(
    await gather(edits, (edit) => {
      const path = edit.type === 'absent' ? edit.path : edit.type === 'directory' ? edit.from : undefined;
      return path === undefined ? undefined : { path, edit };
    }),
    (a, b) => b.path.length - a.path.length,
  );

  const mayWait = (edit: Arrival): edit is File =>
    edits.length > SIMPLE_BATCH && edit.type === 'file' && isElsewhere(edit.source, basename(mount));

  const make = async (path: string, edit: Exclude<Arrival, { type: 'directory' }>): Promise<void> => {
    if (edit.type === 'symlink') symlinkSync(edit.target, path);
    else if ('moved' in edit.source) linkSync(root + edit.source.moved, path);
    else if ('copy' in edit.source) await copy(edit.source.copy, path);
    else if (edit.source.staged.bytes) writeFileSync(path, edit.source.staged.bytes, { flag: 'wx', mode: 0o600 });
    else if (dirname(edit.source.staged.place) === staging) renameSync(edit.source.staged.place, path);
    else await copyFile(edit.source.staged.place, path);
    stamp(path, edit);
  };

  const prepare = (edit: Arrival): Promise<void> | void => {
    if (edit.type === 'directory') return;
    const temporary = join(staging, randomUUID());
    ready.set(edit, temporary);
    return make(temporary, edit);
  };

  const depart = ({ path, edit }: (typeof departures)[number]): Promise<void> | void => {
    touched.delete(root + path);
    touched.add(dirname(root + path));
    if (edit.type === 'absent') return remove(root + path);
    const temporary = join(staging, randomUUID());
    renameSync(root + path, temporary);
    ready.set(edit, temporary);
  };

  const arrive = async (edit: Arrival): Promise<void> => {
    const path = root + edit.path;
    const existing = made.has(dirname(path)) ? undefined : lstatSync(path, { throwIfNoEntry: false });
    placed.set(edit.path, edit);
    if (mayWait(edit) && !existing) return void fresh.push(edit);
    if (mayWait(edit)) await prepare(edit);
    const retyped = existing && existing.isDirectory() !== (edit.type === 'directory');
    if (retyped) await rm(path, { recursive: true });
    const temporary = ready.get(edit);
    if (temporary) renameSync(temporary, path);
    else if (!existing || retyped) {
      mkdirSync(path);
      made.add(path);
    }
    // Renaming a file onto another link to itself leaves both.
    if (temporary && existing) rmSync(temporary, { force: true });
    ready.delete(edit);
    if (edit.type !== 'symlink') touched.add(path);
    touched.add(dirname(path));
  };

  // What lay beneath a folder that became a file went with it. Looking for it now could follow a link.
  const isGone = (path: string): boolean =>
    placed.has(path) || ancestors(path).some((above) => (placed.get(above)?.type ?? 'directory') !== 'directory');

  try {
    await each(arrivals, (edit) => edit.type === 'file' && 'staged' in edit.source && edit.source.staged.stored);
    await each(arrivals, (edit) => mayWait(edit) || prepare(edit));
    // Without a folder's move the old names go last, so that a crash loses no file. With one, it is rolled back.
    const movesFolders = await some(departures, ({ edit }) => edit.type === 'directory');
    if (movesFolders) await each(departures, depart);
    await each(arrivals, arrive);
    await inLanes(fresh, (edit) => make(root + edit.path, edit));
    if (!movesFolders) await each(await filter(departures, ({ path }) => !isGone(path)), depart);
    await each(arrivals, (edit) => edit.type === 'directory' && stamp(root + edit.path, edit));
    return movesFolders || fresh.length ? undefined : [...touched];
  } finally {
    await each(ready.values(), (temporary) => rm(temporary, { recursive: true, force: true }));
  }
}

/** Several at once. It ends only when all have, even if one fails, since a rollback may follow. */
async function inLanes(files: File[], work: (file: File) => Promise<void>): Promise<void> {
  // A generator is closed for all lanes by the one that fails.
  const rest = (function* () {
    yield* files;
  })();
  const lanes = Array.from({ length: COPIES_AT_ONCE }, () => each(rest, work));
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}

function ancestors(path: string): string[] {
  return [...path.matchAll(/(?<=.)\//gs)].map(({ index }) => path.slice(0, index));
}
