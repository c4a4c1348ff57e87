import { setTimeout } from 'node:timers/promises';
import { ApiError } from '../../api/client.ts';
import type { Batch } from '../http/steps.ts';
import { Errno, errnoOf } from './errno.ts';
import type { Link } from './link.ts';
import type { Spool } from './spool.ts';
import { bytesSent } from '../../core/features/mounts/ranges.ts';
import type { Receipt } from '../../core/features/mounts/steps.ts';

type Step = Batch['steps'][number];
export type NewStep = Step extends infer Each ? (Each extends Step ? Omit<Each, 'number'> : never) : never;

/** One change on its way to the box. */
export interface Parcel {
  step: Step;
  /** For a file. A spool must not change until the parcel is settled. */
  content?: Buffer | Spool;
  /** Until it has been sent once, its attributes may still be amended. */
  sent: boolean;
  settled: boolean;
  awaited: number;
  /** Undefined once it is delivered, or else the errno that it was refused with. */
  outcome: Promise<string | undefined>;
  settle(hash: string | null | undefined, errno?: string): void;
}

const BATCH = { steps: 500, bytes: 16 * 2 ** 20 };
/** So many changes in so little time are a burst, in which a program is not made to wait for each. */
const BURST = { changes: 12, time: 1000 };
const BACKLOG = { steps: 4000, bytes: 64 * 2 ** 20 };
const LINGER_MS = 40;

function sizeOf({ step }: Parcel): number {
  return step.type === 'file' ? bytesSent(step) : 0;
}

function isLarge({ content }: Parcel): boolean {
  return content !== undefined && !Buffer.isBuffer(content);
}

/** Sends a mount's changes in order and in batches. A change waits out an absence of the box, and goes when it is back. */
export class Outbox {
  /** The bytes of files that the box does not have yet. */
  bytes = 0;
  readonly #link: Link;
  readonly #onRefused: (parcel: Parcel, cause: Error) => Promise<void>;
  readonly #queue: Parcel[] = [];
  readonly #recent: number[] = [];
  #number = 0;
  #sending = false;
  /** After a batch is refused, its steps go one by one, so that only the faulty one is lost. */
  #singlyUpTo = 0;
  #unreported: string | undefined;
  #hurry: (() => void) | undefined;
  /** Fails the waits, not the parcels, when the box is away for too long. */
  readonly #waits = new Set<(error: Error) => void>();

  constructor(link: Link, onRefused: (parcel: Parcel, cause: Error) => Promise<void>) {
    this.#link = link;
    this.#onRefused = onRefused;
  }

  get isEmpty(): boolean {
    return this.#queue.length === 0;
  }

  add(
    step: NewStep,
    content?: Parcel['content'],
    onSettled?: (hash: string | null | undefined, delivered: boolean) => void,
  ): Parcel {
    const { promise: outcome, resolve } = Promise.withResolvers<string | undefined>();
    const parcel: Parcel = {
      step: { ...step, number: ++this.#number },
      content,
      sent: false,
      settled: false,
      awaited: 0,
      outcome,
      settle: (hash, errno) => {
        parcel.settled = true;
        this.bytes -= sizeOf(parcel);
        onSettled?.(hash, errno === undefined);
        resolve(errno);
      },
    };
    this.bytes += sizeOf(parcel);
    this.#queue.push(parcel);
    if (this.#recent.push(performance.now()) > BURST.changes) this.#recent.shift();
    if (!this.#sending) void this.#send();
    return parcel;
  }

  /** Waits for a parcel as its program should: until it is delivered, or in a burst only while the backlog is long. */
  async pace(parcel: Parcel, strict: boolean): Promise<void> {
    const inBurst = this.#recent.length === BURST.changes && performance.now() - (this.#recent[0] ?? 0) < BURST.time;
    if (strict || !inBurst || isLarge(parcel) || !this.#link.isOnline) return this.delivered(parcel);
    while (this.#queue[0] && (this.#queue.length > BACKLOG.steps || this.bytes > BACKLOG.bytes))
      await this.#until(this.#queue[0]);
  }

  async delivered(parcel: Parcel): Promise<void> {
    parcel.awaited++;
    const errno = await this.#until(parcel).finally(() => parcel.awaited--);
    if (errno) throw new Errno(errno);
  }

  /** Until a parcel is delivered or refused. One that is being kept for the person has left the queue, but is not settled yet. */
  async settled(parcel: Parcel): Promise<void> {
    await this.#until(parcel);
  }

  /** Until all that is in it now is settled. */
  async drain(): Promise<void> {
    const last = this.#queue.at(-1);
    if (last) await this.#until(last);
  }

  /** Throws, once, the refusal of a change that nobody was waiting for. */
  requireClean(): void {
    const errno = this.#unreported;
    this.#unreported = undefined;
    if (errno) throw new Errno(errno);
  }

  /** Gives up on what is left, as the mount ends. */
  async abandon(cause: Error): Promise<void> {
    for (const parcel of this.#queue.splice(0)) await this.#refuse(parcel, cause);
  }

  #until(parcel: Parcel): Promise<string | undefined> {
    this.#hurry?.();
    return new Promise((resolve, reject) => {
      this.#waits.add(reject);
      void parcel.outcome.then(resolve).finally(() => this.#waits.delete(reject));
    });
  }

  async #send(): Promise<void> {
    this.#sending = true;
    while (this.#queue.length && this.#link.ended === undefined) {
      // Lingering lets a burst fill the batch. A program that waits ends it.
      if (this.#waits.size === 0 && this.#queue.length < BATCH.steps)
        await Promise.race([setTimeout(LINGER_MS), new Promise<void>((resolve) => (this.#hurry = resolve))]);
      const batch = this.#nextBatch();
      try {
        const { hashes, room_bytes } = (await this.#link.deliver(this.#bodyOf(batch))) as Receipt;
        this.#link.state.room_bytes = room_bytes;
        for (const parcel of this.#queue.splice(0, batch.length))
          parcel.settle(parcel.step.type === 'file' ? hashes.shift() : undefined);
      } catch (error) {
        if (!(error instanceof ApiError) || error.body.details.paused) {
          for (const fail of this.#waits) fail(error as Error);
          this.#waits.clear();
          await setTimeout(500);
        } else if (batch.length > 1) this.#singlyUpTo = batch.at(-1)?.step.number ?? 0;
        else for (const parcel of this.#queue.splice(0, 1)) await this.#refuse(parcel, error);
      }
    }
    this.#sending = false;
  }

  #nextBatch(): Parcel[] {
    const most = (this.#queue[0]?.step.number ?? 0) <= this.#singlyUpTo ? 1 : BATCH.steps;
    let bytes = 0;
    // A large file goes alone, so that the box can tell its hash again if the reply is lost.
    const batch = this.#queue
      .slice(0, most)
      .filter((parcel, at) => (bytes += isLarge(parcel) ? Infinity : sizeOf(parcel)) <= BATCH.bytes || at === 0);
    for (const parcel of batch) parcel.sent = true;
    return batch;
  }

  #bodyOf(batch: Parcel[]): () => Buffer | AsyncIterable<Buffer> {
    const header: Batch = { steps: batch.map(({ step }) => step) };
    const parts = [Buffer.from(`${JSON.stringify(header)}\n`), ...batch.flatMap(({ content }) => content ?? [])];
    const [first] = header.steps;
    const ranges = first?.type === 'file' ? first.patch?.ranges : undefined;
    if (parts.every((part) => Buffer.isBuffer(part))) return () => Buffer.concat(parts);
    return async function* () {
      for (const part of parts) yield* Buffer.isBuffer(part) ? [part] : part.chunks(ranges);
    };
  }

  async #refuse(parcel: Parcel, cause: Error): Promise<void> {
    const errno = errnoOf(cause);
    if (parcel.awaited === 0) this.#unreported ??= errno;
    await this.#onRefused(parcel, cause);
    parcel.settle(undefined, errno);
  }
}
