import { mkdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { command } from './command.ts';
import { KeeperError } from '../protocol/verbs.ts';

export const MOST_SNAPSHOT_MOUNTS = 32;

/** What ZFS has mounted, by dataset or snapshot. */
export function zfsMounts(): Map<string, string> {
  const rows = readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .map((line) => line.split(' '));
  return new Map(
    rows.flatMap(([source = '', target = '', type]) => (type === 'zfs' ? [[source, target] as const] : [])),
  );
}

/** Snapshots are mounted by hand, since ZFS's own automounts fail inside a sandboxed service. The least used make way. */
export class SnapshotMounts {
  readonly #dir: string;
  /** Least recently used first. */
  readonly #mounted: Map<string, string>;
  readonly #changes = new Mutex();

  constructor(dir: string) {
    this.#dir = dir;
    this.#mounted = new Map([...zfsMounts()].filter(([, target]) => target.startsWith(`${dir}/`)));
  }

  async mount(snapshot: string): Promise<string> {
    const known = this.#mounted.get(snapshot);
    if (known) {
      this.#mounted.delete(snapshot);
      this.#mounted.set(snapshot, known);
      return known;
    }
    return this.#changes.runExclusive(async () => {
      const target = join(this.#dir, snapshot.slice(snapshot.lastIndexOf('/') + 1));
      if (this.#mounted.has(snapshot)) return target;
      for (const oldest of [...this.#mounted.keys()]) {
        if (this.#mounted.size >= MOST_SNAPSHOT_MOUNTS) await this.#unmount(oldest).catch(() => undefined);
      }
      if (this.#mounted.size >= MOST_SNAPSHOT_MOUNTS)
        throw new KeeperError('busy', 'Too many snapshots are being read.');
      mkdirSync(target, { recursive: true });
      await command('mount', ['-t', 'zfs', '-o', 'ro,nosuid,nodev,noexec', snapshot, target]).catch(
        (error: unknown) => {
          rmdirSync(target);
          throw error;
        },
      );
      this.#mounted.set(snapshot, target);
      return target;
    });
  }

  /** Unmounts one snapshot or, given "DATASET@", all of a dataset's. */
  release(prefix: string): Promise<void> {
    return this.#changes.runExclusive(async () => {
      for (const snapshot of [...this.#mounted.keys()]) if (snapshot.startsWith(prefix)) await this.#unmount(snapshot);
    });
  }

  async #unmount(snapshot: string): Promise<void> {
    const target = this.#mounted.get(snapshot) ?? '';
    // Nobody may be given a mount that is on its way out.
    this.#mounted.delete(snapshot);
    await command('umount', [target], ['missing']).catch((error: unknown) => {
      this.#mounted.set(snapshot, target);
      throw error;
    });
    rmdirSync(target);
  }
}
