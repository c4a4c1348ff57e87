import { randomUUID } from 'node:crypto';
import { constants, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { lstat, open, readlink, rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { KeeperError, type Input, type Output, type Verb } from '../../keeper/protocol.ts';
import type { KeeperClient } from '../../keeper/socket.ts';
import { StorageError } from '../engine.ts';
import type { ByteRange, Edit, Engine, Inspection, Location, Pin, Snapshot, Staged } from '../engine.ts';
import { digest, READ_BYTES, sync, writeHashed } from '../files.ts';
import { applyEdits, FILES, STAGING } from './edits.ts';
import { Spares } from './spares.ts';

/** Past this many, one sync of the pool is quicker than one of each path. */
const MOST_PATH_SYNCS = 32;
/** Agents stop this far short of a full pool, which leaves room for merges, snapshots and the owner's writes. */
const RESERVED_BYTES = 384 * 2 ** 20;
const ABSENT = ['ENOENT', 'ENOTDIR', 'ELOOP'];

function translate(error: unknown): never {
  if (!(error instanceof KeeperError)) throw error;
  const fault = (['missing', 'protected', 'busy', 'no_space', 'unavailable'] as const).find(
    (each) => each === error.fault,
  );
  throw fault ? new StorageError(fault, error.message) : error;
}

/**
 * Volumes are datasets, forks are clones and pins are holds. It reads and writes their files itself, unprivileged, and
 * asks the keeper for all else. A copy between datasets is a block clone, so a merge takes no new space.
 */
export class ZfsEngine implements Engine {
  readonly kind = 'zfs';
  readonly #keeper: KeeperClient;
  readonly #root: string;
  readonly #spares: Spares;
  readonly #mounts = new Map<string, Promise<string>>();

  constructor(keeper: KeeperClient, root: string) {
    this.#keeper = keeper;
    this.#root = root;
    this.#spares = new Spares(keeper);
  }

  async create(volume: string): Promise<void> {
    await this.#ask('create', { volume });
    mkdirSync(join(await this.#mount(volume), FILES), { recursive: true });
  }

  fork(origin: Snapshot, quotaBytes: number | undefined): Promise<string> {
    return this.#spares.fork(origin, quotaBytes).catch(translate);
  }

  async stage(volume: string, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Staged> {
    const place = join(await this.#mount(volume), STAGING, randomUUID());
    return { place, ...(await writeHashed(place, bytes)), release: () => rm(place, { force: true }) };
  }

  async apply(volume: string, edits: Edit[]): Promise<void> {
    const touched = await applyEdits(await this.#mount(volume), edits, (location) => this.#pathOf(location));
    // Main is rolled back unless it is sealed, and sealing syncs it.
    if (volume.startsWith('t')) return;
    if (touched.length > MOST_PATH_SYNCS) return this.#ask('sync', {});
    for (const path of touched) await sync(path);
  }

  async seal(snapshot: Snapshot): Promise<void> {
    await this.#ask('seal', snapshot);
    if (snapshot.volume.startsWith('t')) this.#spares.noteHead(snapshot);
  }

  rollback(snapshot: Snapshot): Promise<void> {
    return this.#ask('rollback', snapshot);
  }

  async read(location: Location, range?: ByteRange): Promise<Readable> {
    try {
      const handle = await open(await this.#pathOf(location), constants.O_RDONLY | constants.O_NOFOLLOW);
      return handle.createReadStream({ ...range, highWaterMark: READ_BYTES });
    } catch (cause) {
      if (!ABSENT.includes((cause as NodeJS.ErrnoException).code ?? '')) throw cause;
      throw new StorageError('missing', `Volume ${location.volume} has no such file.`, { cause });
    }
  }

  async inspect(location: Location): Promise<Inspection | undefined> {
    const path = await this.#pathOf(location);
    const stats = await lstat(path).catch((error: NodeJS.ErrnoException) => {
      if (!ABSENT.includes(error.code ?? '')) throw error;
    });
    if (!stats) return undefined;
    if (stats.isSymbolicLink()) return { type: 'symlink', target: await readlink(path) };
    return stats.isDirectory() ? { type: 'directory' } : { type: 'file', ...(await digest(await this.read(location))) };
  }

  pin(snapshot: Snapshot, pin: Pin): Promise<void> {
    return this.#ask('pin', { ...snapshot, pin });
  }

  unpin(snapshot: Snapshot, pin: Pin, password?: string): Promise<void> {
    return this.#ask('unpin', { ...snapshot, pin, password });
  }

  async destroySnapshot(snapshot: Snapshot, password?: string): Promise<void> {
    await this.#spares.dropFrom(snapshot).catch(translate);
    await this.#ask('destroySnapshot', { ...snapshot, password });
  }

  async destroyFork(volume: string): Promise<void> {
    await this.#ask('destroyFork', { volume });
    this.#mounts.delete(volume);
  }

  async inventory(): Promise<Output<'inventory'>> {
    const volumes = await this.#ask('inventory', {});
    for (const { volume, fork, snapshots } of volumes) {
      const snapshot = snapshots.at(-1);
      if (!fork && snapshot) this.#spares.noteHead({ volume, snapshot });
    }
    return volumes.filter(({ volume }) => !this.#spares.holds(volume));
  }

  async usage(): Promise<{ availableBytes: number }> {
    const { bavail, bsize } = await statfs(this.#root);
    return { availableBytes: Math.max(0, bavail * bsize - RESERVED_BYTES) };
  }

  close(): Promise<void> {
    this.#spares.stop();
    return Promise.resolve();
  }

  #ask<Name extends Verb>(verb: Name, input: Input<Name>): Promise<Output<Name>> {
    return this.#keeper.ask(verb, input).catch(translate);
  }

  /** The first use of a volume clears the uploads that a crash, or its origin, left in it. */
  #mount(volume: string): Promise<string> {
    let mount = this.#mounts.get(volume);
    if (mount) return mount;
    mount = this.#ask('mount', { volume }).then((path) => {
      const staging = join(path, STAGING);
      mkdirSync(staging, { recursive: true, mode: 0o700 });
      for (const name of readdirSync(staging)) rmSync(join(staging, name), { force: true });
      return path;
    });
    this.#mounts.set(volume, mount);
    mount.catch(() => this.#mounts.delete(volume));
    return mount;
  }

  async #pathOf({ volume, snapshot, path }: Location): Promise<string> {
    return join(await (snapshot ? this.#ask('mount', { volume, snapshot }) : this.#mount(volume)), FILES) + path;
  }
}
