import { createReadStream, existsSync, mkdirSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { READ_BYTES } from '../../../storage/files.ts';
import { each } from '../../../storage/slices.ts';
import { newId, sha256 } from '../../base/ids.ts';
import { LIMITS } from '../../base/limits.ts';
import { Locks } from '../../base/locks.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Lease } from '../../trust/leases.ts';

/**
 * Large files on their way, each a folder of pieces that are named by where they start. They outlast a restart. Nothing
 * here says that two pieces are of one file, or survived a power cut: whoever joins them must check the hash of the whole.
 */
export class Pieces {
  readonly #clock: Clock;
  readonly #dir: string;
  readonly #locks = new Locks();
  readonly #inUse = new Set<string>();

  constructor(clock: Clock, dir: string) {
    this.#clock = clock;
    this.#dir = dir;
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  }

  /** A piece that is cut short is not kept. */
  async add(person: Lease, key: string, offset: number, bytes: AsyncIterable<Uint8Array>): Promise<void> {
    const folder = this.#folderOf(person, key);
    const incoming = join(folder, newId('incoming'));
    mkdirSync(folder, { recursive: true });
    this.#touch(folder);
    try {
      await writeFile(incoming, bytes);
      await rename(incoming, join(folder, String(offset)));
    } finally {
      await rm(incoming, { force: true });
      if (existsSync(folder)) this.#touch(folder);
    }
  }

  /** How many bytes are here without a gap. It waits while they are being stored. */
  received(person: Lease, key: string): Promise<number> {
    return this.using(person, key, async () => {
      let end = 0;
      await each(this.#chain(this.#folderOf(person, key)), ({ size }) => (end += size));
      return end;
    });
  }

  /** With `consume`, each piece goes once it is read, for a box that has no room for the file twice. */
  async *read(person: Lease, key: string, consume: boolean): AsyncGenerator<Buffer> {
    for (const { file } of this.#chain(this.#folderOf(person, key))) {
      yield* createReadStream(file, { highWaterMark: READ_BYTES });
      if (consume) await rm(file);
    }
  }

  /** They do not expire during `work`, and other work on them waits. */
  using<Result>(person: Lease, key: string, work: () => Promise<Result>): Promise<Result> {
    const folder = this.#folderOf(person, key);
    return this.#locks.hold(folder, () => {
      this.#inUse.add(folder);
      return work().finally(() => this.#inUse.delete(folder));
    });
  }

  drop(person: Lease, key: string): Promise<void> {
    return this.#remove(this.#folderOf(person, key));
  }

  async expire(): Promise<void> {
    for (const name of readdirSync(this.#dir)) {
      const folder = join(this.#dir, name);
      const touched = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      // A clock that was set back must not keep them for years.
      const isIdle = Math.abs(this.#clock.now() - touched) > LIMITS.uploadIdle;
      if (isIdle && !this.#inUse.has(folder)) await this.#remove(folder);
    }
  }

  *#chain(folder: string): Generator<{ file: string; size: number }> {
    for (let offset = 0; ;) {
      const file = join(folder, String(offset));
      const size = statSync(file, { throwIfNoEntry: false })?.size;
      if (!size) return;
      yield { file, size };
      offset += size;
    }
  }

  #folderOf(person: Lease, key: string): string {
    return join(this.#dir, sha256(`${person.id}\0${key}`));
  }

  #touch(folder: string): void {
    const now = new Date(this.#clock.now());
    utimesSync(folder, now, now);
  }

  #remove(folder: string): Promise<void> {
    return rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
