import { randomUUID } from 'node:crypto';
import { constants, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { copyFile, lstat, open, readlink, rm, statfs, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { KeeperError, type Input, type Output, type Verb } from '../../protocol/verbs.ts';
import type { KeeperClient } from '../../protocol/socket.ts';
import { StorageError } from '../engine.ts';
import type {
  ByteRange,
  Edit,
  Engine,
  Footprint,
  Inspection,
  Location,
  Pin,
  Revision,
  Snapshot,
  Staged,
} from '../engine.ts';
import { digest, digestOf, gatherUpTo, readQuietly, streamOf, sync, writeBehind, type Bytes } from '../files.ts';
import { revisionIn } from '../revision.ts';
import { applyEdits, FILES, STAGING } from './edits.ts';
import { footprintOf } from './footprint.ts';
import { isForeign, makeWay } from './make-way.ts';
import { Spares } from './spares.ts';
import { zfsFolders } from './zfs-folders.ts';
import { ZfsOutside } from './zfs-outside.ts';

/** Past this many, one sync of the pool is quicker than one of each path. */
const MOST_PATH_SYNCS = 32;
/** Agents stop this far short of a full pool, which leaves room for merges, snapshots and the owner's writes. */
const RESERVED_BYTES = 384 * 2 ** 20;
/** Up to this size, writing a file costs less than setting up a stream for it. */
const SMALL_BYTES = 32 * 1024;
/** Up to this many bytes of small files wait in memory, to be written once, where they belong. */
const WAITING_BYTES = 16 * 2 ** 20;

/** These change nothing on the pool, so spare clones need not wait for them. */
const QUESTIONS = new Set<Verb>(['mount', 'mountFolder', 'versions']);

const isAbsence = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '');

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
  readonly folders = zfsFolders((verb, input) => this.#ask(verb, input));
  readonly outside: ZfsOutside;
  readonly #keeper: KeeperClient;
  readonly #root: string;
  readonly #spares: Spares;
  readonly #mounts = new Map<string, Promise<string>>();
  /** Where snapshots were mounted when the keeper was last asked. */
  readonly #snapshotMounts = new LRUCache<string, string>({ max: 100 });
  /** Whatever was written before this time is in the pool's own blocks. */
  #syncedAt = 0;
  #waitingBytes = 0;

  /** Spare clones are made with `usualQuota` until a branch has asked for another. */
  constructor(keeper: KeeperClient, root: string, usualQuota?: number) {
    this.#keeper = keeper;
    this.#root = root;
    const forget = (volume: string): void => void this.#mounts.delete(volume);
    this.#spares = new Spares(keeper, { warm: (volume) => this.#warm(volume), forget }, usualQuota);
    this.outside = new ZfsOutside(root, (location, work) => this.#at(location, work));
  }

  async create(volume: string): Promise<void> {
    await this.#ask('create', { volume });
    mkdirSync(join(await this.#mount(volume), FILES), { recursive: true });
  }

  async fork(origin: Snapshot, quotaBytes: number | undefined): Promise<string> {
    const volume = await this.#spares.after(this.#spares.fork(origin, quotaBytes)).catch(translate);
    // Cloning has mounted it.
    await this.#mount(volume, join(this.#root, 'forks', volume));
    return volume;
  }

  async stage(volume: string, bytes: Bytes): Promise<Staged> {
    const place = join(await this.#toChange(volume), STAGING, randomUUID());
    const release = (): Promise<void> => Promise.try(() => rmSync(place, { force: true }));
    const body = await gatherUpTo(SMALL_BYTES, bytes);
    if (!Buffer.isBuffer(body)) {
      const { written, ...found } = await writeBehind(place, body);
      return { place, ...found, stored: written, release: () => written.then(release, release) };
    }
    if (this.#waitingBytes + body.length <= WAITING_BYTES) return this.#keep(place, body);
    try {
      writeFileSync(place, body, { flag: 'wx', mode: 0o600 });
    } catch (error) {
      await release();
      throw error;
    }
    return { place, ...digestOf(body), release };
  }

  async stageFile(volume: string, file: string): Promise<Staged> {
    const { size, ctimeMs } = await lstat(file);
    if (size <= SMALL_BYTES) return this.stage(volume, await readQuietly(file));
    await this.#writeOut(ctimeMs);
    const place = join(await this.#mount(volume), STAGING, randomUUID());
    await copyFile(file, place);
    const release = (): Promise<void> => rm(place, { force: true });
    return { place, ...(await digest(await readQuietly(place))), release };
  }

  async revise(volume: string, base: Location | undefined): Promise<Revision> {
    const place = join(await this.#mount(volume), STAGING, randomUUID());
    const make = async (): Promise<void> => {
      if (!base) return writeFile(place, '', { mode: 0o600 });
      if (!base.snapshot) await this.#writeOut((await this.#at(base, (path) => lstat(path))).ctimeMs);
      await this.copyOut(base, place);
    };
    return revisionIn(place, make, (found) => ({ place, ...found, release: () => rm(place, { force: true }) }));
  }

  copyOut(location: Location, file: string): Promise<void> {
    return this.#at(location, (path) => copyFile(path, file));
  }

  async apply(volume: string, edits: Edit[]): Promise<void> {
    const copy = (from: Location, to: string): Promise<void> => this.#at(from, (path) => copyFile(path, to));
    const mount = await this.#toChange(volume);
    await makeWay(mount, edits, volume.startsWith('t'), () => this.#ask('reclaim', { volume }));
    const touched = await applyEdits(mount, edits, copy);
    // Main is rolled back unless it is sealed, and sealing syncs it.
    if (volume.startsWith('t')) return;
    if (!touched || touched.length > MOST_PATH_SYNCS) return this.#ask('sync', {});
    for (const path of touched) await sync(path);
  }

  async seal(snapshot: Snapshot): Promise<void> {
    await this.#ask('seal', snapshot);
    if (!snapshot.volume.startsWith('t')) return;
    this.#spares.noteHead(snapshot);
    await this.outside.noteSealed(snapshot);
  }

  rollback(snapshot: Snapshot): Promise<void> {
    return this.#ask('rollback', snapshot);
  }

  async read(location: Location, range?: ByteRange): Promise<Readable> {
    try {
      const handle = await this.#at(location, (path) => open(path, constants.O_RDONLY | constants.O_NOFOLLOW));
      return streamOf(handle, range);
    } catch (cause) {
      if (!isAbsence(cause)) throw cause;
      throw new StorageError('missing', `Volume ${location.volume} has no such file.`, { cause });
    }
  }

  async inspect(location: Location): Promise<Inspection | undefined> {
    const stats = await this.#at(location, (path) => lstat(path)).catch((error: unknown) => {
      if (!isAbsence(error)) throw error;
    });
    if (!stats) return undefined;
    if (stats.isSymbolicLink()) return { type: 'symlink', target: await this.#at(location, (path) => readlink(path)) };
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
      if (fork || !snapshot) continue;
      this.#spares.noteHead({ volume, snapshot });
      this.outside.noteHead({ volume, snapshot });
    }
    return volumes.filter(({ volume }) => !this.#spares.holds(volume));
  }

  async usage(): Promise<{ availableBytes: number }> {
    const { bavail, bsize } = await statfs(this.#root);
    return { availableBytes: Math.max(0, bavail * bsize - RESERVED_BYTES) };
  }

  async footprint(): Promise<Footprint> {
    return footprintOf(await this.#keeper.ask('space', {}).catch(translate));
  }

  close(): Promise<void> {
    this.#spares.stop();
    return Promise.resolve();
  }

  #keep(place: string, bytes: Buffer): Staged {
    let counted = bytes.length;
    this.#waitingBytes += counted;
    const release = (): Promise<void> => {
      this.#waitingBytes -= counted;
      counted = 0;
      return Promise.resolve();
    };
    return { place, bytes, ...digestOf(bytes), release };
  }

  #ask<Name extends Verb>(verb: Name, input: Input<Name>): Promise<Output<Name>> {
    const answer = this.#keeper.ask(verb, input);
    return (QUESTIONS.has(verb) ? answer : this.#spares.after(answer)).catch(translate);
  }

  /** A dataset's first `fsync` makes its intent log, which takes a transaction. */
  async #warm(volume: string): Promise<void> {
    const place = join(await this.#mount(volume), STAGING, randomUUID());
    await writeFile(place, '', { flush: true });
    await rm(place);
  }

  /** What ZFS has yet to write out would be copied, not cloned. */
  async #writeOut(changedAt: number): Promise<void> {
    if (changedAt < this.#syncedAt) return;
    const now = Date.now();
    await this.#ask('sync', {});
    this.#syncedAt = now;
  }

  async #toChange(volume: string): Promise<string> {
    const mount = await this.#mount(volume);
    await this.outside.noteChanging(volume);
    return mount;
  }

  /** The first use of a volume clears the uploads that a crash, or its origin, left in it. */
  #mount(volume: string, known?: string): Promise<string> {
    let mount = this.#mounts.get(volume);
    if (mount) return mount;
    mount = Promise.resolve(known ?? this.#ask('mount', { volume })).then(async (path) => {
      const staging = join(path, STAGING);
      mkdirSync(staging, { recursive: true, mode: 0o700 });
      const uploads = readdirSync(staging).map((name) => join(staging, name));
      for (const upload of uploads) if (!isForeign(lstatSync(upload))) rmSync(upload, { recursive: true, force: true });
      // Until then ZFS counts them, and they would pass for files from outside.
      if (uploads.length && volume.startsWith('t')) await this.#ask('sync', {});
      return path;
    });
    this.#mounts.set(volume, mount);
    mount.catch(() => this.#mounts.delete(volume));
    return mount;
  }

  /** The keeper unmounts snapshots as it likes, so a file is absent from one only if it is so straight after asking. */
  async #at<Result>({ volume, snapshot, path }: Location, work: (path: string) => Promise<Result>): Promise<Result> {
    const beneath = (mount: string): Promise<Result> => work(join(mount, FILES) + path);
    if (!snapshot) return beneath(await this.#mount(volume));
    const name = `${volume}@${snapshot}`;
    const known = this.#snapshotMounts.get(name);
    try {
      if (known) return await beneath(known);
    } catch (error) {
      if (!isAbsence(error)) throw error;
    }
    const mount = await this.#ask('mount', { volume, snapshot });
    this.#snapshotMounts.set(name, mount);
    return beneath(mount);
  }
}
