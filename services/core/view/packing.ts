/** What a download of several paths holds, and the selections that wait to be downloaded. */
import { LRUCache } from 'lru-cache';
import { each, filter } from '../../storage/slices.ts';
import { NasError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { LIMITS } from '../base/limits.ts';
import { ancestorsOf, isWithin, keyOf, namesOf, parentOf, ROOT, type TreePath } from '../base/paths.ts';
import { isLitterEntry, type Entry } from '../catalog/entry.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { exhausted, type Meter } from '../trust/meter.ts';
import type { Reader } from './reader.ts';

export interface Selection {
  paths: TreePath[];
  branch?: string;
  commit?: string;
  /** Of whoever will unpack it. Most programs read a ZIP's times as their own clock's. */
  time_zone?: string;
}

export interface Measure {
  files: number;
  folders: number;
  bytes: number;
}

/** The paths that lie in none of the others, each once. */
export function outermost(paths: TreePath[]): Promise<TreePath[]> {
  const [keys, seen] = [new Set(paths.map(keyOf)), new Set<string>()];
  if (keys.has(ROOT)) return Promise.resolve([ROOT]);
  return filter(paths, (path) => {
    const key = keyOf(path);
    return seen.size < seen.add(key).size && !ancestorsOf(key).some((above) => keys.has(above));
  });
}

/** The deepest folder that holds them all. */
export function commonFolder(paths: TreePath[]): TreePath {
  let folder = parentOf(paths[0] ?? ROOT);
  for (const path of paths) while (!isWithin(keyOf(path), keyOf(folder))) folder = parentOf(folder);
  return folder;
}

/** The folders that the lease sees and the files that it may read, at and beneath these paths, with gaps as in `scan`. */
function* contentsOf(reader: Reader, { paths, commit }: Selection): Generator<Entry | undefined> {
  const browse = reader.browser(commit);
  for (const path of paths) {
    const { top, scope, entries } = browse(path);
    const packed = (entry: Entry | undefined): Entry | undefined =>
      entry && (entry.type === 'directory' || (scope.allows('read', entry.key) && !isLitterEntry(entry)))
        ? entry
        : undefined;
    if (top.type === 'directory' && top.key !== ROOT) yield top;
    yield* Iterator.from(entries(Infinity)).map(packed);
  }
}

export function eachIn(reader: Reader, selection: Selection, work: (entry: Entry) => unknown): Promise<void> {
  return each(contentsOf(reader, selection), (entry) => entry && work(entry));
}

/** The version that was listed, counted as read. */
export async function* bytesOf(
  reader: Reader,
  { path, hash }: Entry,
  commit: string | undefined,
): AsyncGenerator<Buffer> {
  const { entry, streams } = await reader.open(path, { commit, ranges: () => [{ start: 0 }] });
  for (const stream of streams) {
    try {
      if (entry.hash !== hash)
        throw new NasError('stale_read', `${path} changed during the download. Repeat it.`, {
          problem: 'path_changed',
          path,
        });
      reader.account(entry, entry.size);
      yield* reader.whileValid(stream);
    } finally {
      stream.destroy();
    }
  }
}

export async function measure(reader: Reader, selection: Selection, most = Infinity): Promise<Measure> {
  const total = { files: 0, folders: 0, bytes: 0 };
  await eachIn(reader, selection, (entry) => {
    total[entry.type === 'directory' ? 'folders' : 'files']++;
    total.bytes += entry.type === 'file' ? entry.size : 0;
    if (total.files + total.folders <= most) return;
    throw new NasError('too_large', `A ZIP holds at most ${most} entries. Take a folder at a time.`, {
      problem: 'zip_too_large',
      limit: most,
    });
  });
  return total;
}

/** Its path in an archive of things from `folder`. Windows would read a backslash as a folder, and "C:" as a disk. */
export function packedName({ path }: Entry, folder: TreePath): string {
  return namesOf(path)
    .slice(namesOf(folder).length)
    .join('/')
    .replaceAll('\\', '\uff3c')
    .replace(/^([a-z]):/i, '$1\uff1a');
}

/** A selection of thousands does not fit in an address, so it waits here under an id. The id is no authority. */
export class Downloads {
  readonly #meter: Meter;
  readonly #waiting = new LRUCache<string, Selection>({
    maxSize: 2 * LIMITS.bodyBytes,
    sizeCalculation: ({ paths }) => paths.reduce((sum, path) => sum + path.length, 1000),
    ttl: LIMITS.zipWait,
    ttlAutopurge: true,
  });

  constructor(meter: Meter) {
    this.#meter = meter;
  }

  /** Refuses what could not be sent to its end, while that can still be said. */
  async weigh(reader: Reader, selection: Selection): Promise<Measure> {
    const total = await measure(reader, selection, LIMITS.zipEntries);
    const left = isOwner(reader.lease) ? Infinity : this.#meter.remaining(reader.lease).read_bytes;
    if (total.bytes > left) throw exhausted('read_bytes', left);
    return total;
  }

  keep(lease: Lease, selection: Selection): string {
    const id = newId('zip');
    this.#waiting.set(`${lease.id} ${id}`, selection);
    return id;
  }

  find(lease: Lease, id: string): Selection {
    const selection = this.#waiting.get(`${lease.id} ${id}`);
    if (selection) return selection;
    throw new NasError('not_found', 'That selection is no longer kept. Call files/zip again.', {
      problem: 'list_outdated',
    });
  }
}
