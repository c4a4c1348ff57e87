/** What root, or another host that had the pool, has done in the volumes. */
import { lstatSync, type Stats } from 'node:fs';
import { readdir, statfs } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { FOUND } from '../../protocol/marks.ts';
import type { Listed, Location, Outside, Snapshot } from '../engine.ts';
import { gather } from '../slices.ts';
import { FILES, STAGING } from './edits.ts';
import { isForeign } from './make-way.ts';

/** Runs `work` on a location's path, with its volume or snapshot mounted. */
type At = <Result>(location: Location, work: (path: string) => Promise<Result>) => Promise<Result>;

interface Size {
  files: number;
  bytes: number;
}

/** ZFS's own records may move a volume's size by this much. */
const SLACK_BYTES = 128 * 1024;

function noneIfGone(error: NodeJS.ErrnoException): string[] {
  if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return [];
  throw error;
}

function typeOf(stats: Stats): Listed['type'] {
  return stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : 'other';
}

export class ZfsOutside implements Outside {
  readonly volumes = {
    placeOf: (location: Location): Promise<string> => this.#at(location, (path) => Promise.resolve(path)),
    list: (location: Location): Promise<Listed[]> => this.#at(location, list),
    wasDisturbed: ({ volume, snapshot }: Snapshot): boolean => this.#disturbed.get(volume) === snapshot,
  };
  readonly #root: string;
  readonly #at: At;
  /** By main volume: its newest snapshot, and whether nasd has changed the volume since. */
  readonly #heads = new Map<string, { snapshot: string; size?: Size; isChanged?: boolean }>();
  readonly #disturbed = new Map<string, string>();

  constructor(root: string, at: At) {
    this.#root = root;
    this.#at = at;
  }

  async strays(): ReturnType<Outside['strays']> {
    const inside = async (dir: string): Promise<string[]> =>
      (await readdir(dir).catch(noneIfGone)).map((name) => join(dir, name));
    const saved = await inside(join(this.#root, FOUND));
    const strays: string[] = [];
    for (const kind of ['trees', 'forks']) {
      for (const volume of await inside(join(this.#root, kind))) {
        if (!/\/[tf][\da-f]{16}$/.test(volume)) {
          strays.push(volume);
          continue;
        }
        const own = [FILES, STAGING, FOUND].map((name) => join(volume, name));
        const others = (await inside(volume)).filter((place) => !own.includes(place));
        for (const place of await inside(join(volume, STAGING))) {
          const stats = lstatSync(place, { throwIfNoEntry: false });
          if (stats && isForeign(stats)) others.push(place);
        }
        // A branch starts with whatever main had.
        const isNews = (place: string): boolean => kind === 'trees' || !this.#isInherited(place.slice(volume.length));
        strays.push(...others.filter(isNews));
        saved.push(...(await inside(join(volume, FOUND))).filter((place) => place.endsWith(basename(volume))));
      }
    }
    return [...strays.map((place) => ({ place, isSaved: false })), ...saved.map((place) => ({ place, isSaved: true }))];
  }

  /** For a main that has not been sealed since nasd started. */
  noteHead({ volume, snapshot }: Snapshot): void {
    if (!this.#heads.has(volume)) this.#heads.set(volume, { snapshot });
  }

  async noteSealed({ volume, snapshot }: Snapshot): Promise<void> {
    this.#heads.set(volume, { snapshot, size: await this.#sizeOf({ volume }).catch(() => undefined) });
  }

  /** Call it before each change of a volume. It asks ZFS for counts, and so costs the same for any tree. */
  async noteChanging(volume: string): Promise<void> {
    const head = this.#heads.get(volume);
    if (!head || head.isChanged) return;
    const { snapshot } = head;
    const [then, now] = [head.size ?? (await this.#sizeOf({ volume, snapshot })), await this.#sizeOf({ volume })];
    head.isChanged = true;
    if (now.files !== then.files || Math.abs(now.bytes - then.bytes) > SLACK_BYTES)
      this.#disturbed.set(volume, snapshot);
  }

  #isInherited(path: string): boolean {
    const has = (volume: string): unknown =>
      lstatSync(join(this.#root, 'trees', volume) + path, { throwIfNoEntry: false });
    return this.#heads.keys().some(has);
  }

  async #sizeOf(of: Omit<Location, 'path'>): Promise<Size> {
    const { files, ffree, blocks, bfree, bsize } = await this.#at({ ...of, path: '' }, (path) => statfs(path));
    return { files: files - ffree, bytes: (blocks - bfree) * bsize };
  }
}

async function list(dir: string): Promise<Listed[]> {
  // As bytes, since a name from outside may not be UTF-8.
  const names: (Buffer | string)[] = await readdir(dir, 'buffer').catch(noneIfGone);
  return gather(names, (name) => {
    const stats = lstatSync(Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name)]), { throwIfNoEntry: false });
    if (!stats) return undefined;
    const { size, ctimeMs: changedAt, nlink } = stats;
    return { name: name.toString(), type: typeOf(stats), size, changedAt, isLeaf: nlink === 2 };
  });
}
