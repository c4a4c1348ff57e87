import { LRUCache } from 'lru-cache';
import type { Engine } from '../../../storage/engine.ts';
import type { ByteReader } from '../../base/byte-reader.ts';
import { NasError, present } from '../../base/errors.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Arrival, Landed, Landings, Terms } from './landings.ts';
import type { Pieces } from './pieces.ts';
import type { Verdict } from './verdicts.ts';

interface Parts {
  engine: Engine;
  pieces: Pieces;
  landings: Landings;
}

export type Announced = Omit<Arrival, 'bytes'>;

/** Files whose bytes follow one another in `body`. */
export interface Batch extends Terms {
  /** The sender's name for it. */
  id: string;
  entries: Announced[];
  body: ByteReader;
  /** Makes `body` fail, if it still waits for bytes. */
  cut: () => void;
}

const MEASURE_BYTES = 4 * 2 ** 20;
const REMEMBERED_BATCHES = 32;

/** A person's uploads: small files in batches, and a large one in pieces. */
export class PersonalUploads {
  readonly #parts: Parts;
  readonly #batches = new LRUCache<string, { cut: () => void; verdicts: Promise<Verdict[]> }>({
    max: REMEMBERED_BATCHES,
  });
  readonly #running = new Set<Promise<unknown>>();
  #isStopping = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async freeBytes(): Promise<number> {
    return (await this.#parts.engine.usage()).availableBytes;
  }

  /** If it fails part of the way, the files before that point are merged all the same, and `settle` tells of them. */
  async takeBatch(person: Lease, { id, entries, body, cut, ...terms }: Batch): Promise<Landed> {
    const land = async (): Promise<Landed> => {
      await this.#requireRoom(entries.reduce((sum, { size }) => sum + size, 0));
      const watch = this.#watcher();
      const arrivals = entries.map((entry) => ({ ...entry, bytes: watch(body.take(entry.size)) }));
      return this.#parts.landings.land(person, arrivals, terms);
    };
    const landing = this.#track(land());
    const verdicts = landing.then((landed) => landed.verdicts).catch(() => []);
    this.#batches.set(`${person.id} ${id}`, { cut, verdicts });
    return requireWhole(await landing);
  }

  /** For a sender who got no answer: ends the batch, and says what became of it. Nothing is known after a restart. */
  settle(person: Lease, id: string): Promise<Verdict[]> | undefined {
    const batch = this.#batches.get(`${person.id} ${id}`);
    batch?.cut();
    return batch?.verdicts;
  }

  /** `size` is the whole file's. */
  async takePiece(
    person: Lease,
    { key, offset, size }: { key: string; offset: number; size: number },
    bytes: AsyncIterable<Uint8Array>,
  ): Promise<void> {
    await this.#requireRoom(size - offset);
    await this.#parts.pieces.add(person, key, offset, bytes);
  }

  /** Joins the pieces. They stay only where they are of further use: the name is taken, or the box failed. */
  finish(person: Lease, key: string, file: Announced & { sha256: string }, terms: Terms): Promise<Landed> {
    const { pieces, landings } = this.#parts;
    const join = async (): Promise<Landed> => {
      const foreseen = present((await landings.foresee(person, [file], terms))[0], 'verdict');
      if (foreseen.status !== 'accepted') return { verdicts: [foreseen] };
      const isTight = (await this.freeBytes()) < file.size + MEASURE_BYTES;
      const bytes = this.#watcher()(pieces.read(person, key, isTight));
      return landings.land(person, [{ ...file, bytes }], terms);
    };
    return this.#track(
      pieces.using(person, key, async () => {
        const landed = await join();
        const { verdicts, failure } = landed;
        const isSpent = failure
          ? failure.cause instanceof NasError && failure.cause.code === 'invalid_request'
          : verdicts[0]?.status !== 'taken';
        if (isSpent) await pieces.drop(person, key);
        return requireWhole(landed);
      }),
    );
  }

  /** Call once no more requests come. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await Promise.allSettled(this.#running);
  }

  #track(work: Promise<Landed>): Promise<Landed> {
    this.#running.add(work);
    return work.finally(() => this.#running.delete(work));
  }

  async #requireRoom(needed: number): Promise<void> {
    const free = await this.freeBytes();
    if (needed <= free) return;
    const message = `That needs ${needed} more bytes, and the box has ${free} free. Free some space, or send less.`;
    throw new NasError('quota_exceeded', message, {
      problem: 'upload_box_full',
      needed_bytes: needed,
      free_bytes: free,
    });
  }

  /** Ends streams when the box stops, or when other writers have used up the room meanwhile. */
  #watcher(): (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array> {
    let unmeasured = 0;
    const admit = async (): Promise<void> => {
      unmeasured = 0;
      if (this.#isStopping) throw new NasError('storage_unavailable', 'The box is stopping. Try again later.');
      await this.#requireRoom(1);
    };
    return async function* (bytes) {
      for await (const chunk of bytes) {
        if ((unmeasured += chunk.length) > MEASURE_BYTES) await admit();
        yield chunk;
      }
    };
  }
}

function requireWhole(landed: Landed): Landed {
  if (landed.failure) throw landed.failure.cause;
  return landed;
}
