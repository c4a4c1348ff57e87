import { NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { TreePath } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import { hasThumbnail } from '../../formats/picture-names.ts';
import type { ThumbnailSize } from '../../formats/picture.ts';
import { Sandbox, Unreadable, type SandboxLimits } from '../../formats/sandbox/sandbox.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Reader } from '../../view/reader.ts';
import type { ThumbnailCache } from './cache.ts';

interface Parts {
  cache: ThumbnailCache;
  trust: Trust;
  sandboxLimits: SandboxLimits;
}

export interface Wanted {
  size: ThumbnailSize;
  commit?: string;
  /** Says that nobody waits for it any more. */
  signal?: AbortSignal;
}

/** One who waits for a thumbnail, and has a way to its file's bytes. */
interface Waiter {
  load(): Promise<Buffer>;
  /** Askers take turns. Work in the background has none. */
  asker?: string;
  signal?: AbortSignal;
  failure?: Error;
}

interface Job {
  waiters: Waiter[];
  /** Undefined if nobody was left to give it the bytes when its turn came. */
  outcome: Promise<Buffer | null | undefined>;
}

const LANES = 2;

class Abandoned extends Error {}

export function mayHaveThumbnail({ path, size }: Pick<Entry, 'path' | 'size'>): boolean {
  return hasThumbnail(path) && size > 0 && size <= LIMITS.documentBytes;
}

/** Makes each thumbnail once. The way to one is always a path that the caller may read, and never a hash. */
export class Thumbnails {
  readonly #parts: Parts;
  readonly #asked: Sandbox;
  /** A process cannot raise its priority again, so work that nobody waits for has its own. */
  readonly #unasked: Sandbox;
  readonly #jobs = new Map<string, Job>();
  #count = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#asked = new Sandbox(parts.sandboxLimits, { processes: LANES });
    this.#unasked = new Sandbox(parts.sandboxLimits, { nice: 10 });
  }

  /** Without `webp` for a file that has none. It counts as a read of the file. */
  async of(reader: Reader, path: TreePath, { size, commit, signal }: Wanted): Promise<{ entry: Entry; webp?: Buffer }> {
    const { entry } = await reader.open(path, { commit, ranges: () => [] });
    if (!entry.hash || !mayHaveThumbnail(entry)) return { entry };
    const load = async (): Promise<Buffer> => {
      const { streams } = await reader.open(path, {
        commit,
        ranges: ({ hash }) => (hash === entry.hash ? [{ start: 0 }] : []),
      });
      if (streams[0]) return Buffer.concat(await streams[0].toArray());
      throw new NasError('stale_read', `${path} changed during this call. Repeat it.`, {
        problem: 'path_changed',
        path,
      });
    };
    // The picture that fills the screen waits behind no grid of small ones.
    const asker = `${reader.lease.family} ${size} ${this.#count++ % LANES}`;
    const kept = await this.#parts.cache.get(entry.hash, size);
    const webp = kept === undefined ? await this.#join(entry.hash, size, { load, signal, asker }) : kept;
    if (!webp) return { entry };
    this.#parts.trust.reconfirm(reader.lease);
    reader.account(entry, webp.length, true);
    return { entry, webp };
  }

  /** Makes a small one ahead of need, once no page is waiting for any. */
  async prepare(hash: string, load: () => Promise<Buffer>): Promise<void> {
    while (this.#jobs.size > 0) await this.idle();
    if (!(await this.#parts.cache.has(hash, 'small'))) await this.#join(hash, 'small', { load });
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#jobs.values()].map(({ outcome }) => outcome));
  }

  stop(): void {
    this.#asked.stop();
    this.#unasked.stop();
  }

  async #join(hash: string, size: ThumbnailSize, waiter: Waiter): Promise<Buffer | null | undefined> {
    const name = `${size} ${hash}`;
    while (!waiter.signal?.aborted) {
      let job = this.#jobs.get(name);
      if (job) job.waiters.push(waiter);
      else {
        const waiters = [waiter];
        job = { waiters, outcome: this.#make(hash, size, waiters).finally(() => this.#jobs.delete(name)) };
        this.#jobs.set(name, job);
      }
      const outcome = await job.outcome.catch((error: Error) => void (waiter.failure ??= error));
      if (outcome !== undefined) return outcome;
      if (waiter.failure && !waiter.signal?.aborted) throw waiter.failure;
    }
    return undefined;
  }

  async #make(hash: string, size: ThumbnailSize, waiters: Waiter[]): Promise<Buffer | null | undefined> {
    const input = async (): Promise<[Buffer, ThumbnailSize]> => {
      for (const waiter of waiters) {
        if (waiter.signal?.aborted) continue;
        // Its error names its path, which is not for the others to see.
        const bytes = await waiter.load().catch((error: Error) => void (waiter.failure = error));
        if (bytes) return [bytes, size];
      }
      throw new Abandoned();
    };
    const asker = waiters[0]?.asker;
    let webp: Buffer | null = null;
    try {
      webp = Buffer.from(await (asker ? this.#asked : this.#unasked).run('thumbnail', input, { asker }));
    } catch (error) {
      if (error instanceof Abandoned) return undefined;
      if (!(error instanceof Unreadable)) throw error;
    }
    await this.#parts.cache.put(hash, size, webp);
    return webp;
  }
}
