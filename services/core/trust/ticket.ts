import { setImmediate } from 'node:timers/promises';
import { pacers, type Pacer } from '../../storage/slices.ts';
import { Locks } from '../base/locks.ts';
import type { Claim, Lines } from './lines.ts';
import type { Caller } from './trust.ts';

/** One call's standing in its family's line. A person's calls never wait there, but count as somebody to make room for. */
export class Ticket implements Pacer, Disposable {
  readonly family: string;
  /** Undefined if the call may start at once. It never resolves if the ticket is given up first. */
  readonly waiting: Promise<void> | undefined;
  readonly #lines: Lines;
  readonly #claim: Claim | undefined;
  #holders = 1;
  #hurries = 0;

  /** `bytes` is what its body will take in memory. */
  constructor(lines: Lines, caller: Caller, bytes = 0) {
    this.#lines = lines;
    this.family = caller.kind === 'lease' ? caller.lease.family : `person ${caller.id}`;
    let start: (() => void) | undefined;
    let hasStarted = caller.kind !== 'lease';
    if (hasStarted) lines.time.begin(this.family);
    else lines.join(this.family, (this.#claim = { bytes, start: () => ((hasStarted = true), start?.()) }));
    this.waiting = hasStarted ? undefined : new Promise((resolve) => (start = resolve));
  }

  /** That of the call which this code serves. What a call set going may outlive it, and is then no part of it. */
  static current(): Ticket | undefined {
    const pacer = pacers.getStore();
    return pacer instanceof Ticket && !pacer.isOver ? pacer : undefined;
  }

  get isOver(): boolean {
    return this.#holders <= 0;
  }

  get isAgents(): boolean {
    return this.#claim !== undefined && !this.isOver;
  }

  get isInTheWay(): boolean {
    return this.isAgents && this.#lines.time.outweighs(this.family);
  }

  run<Result>(work: () => Result): Result {
    return pacers.run(this, work);
  }

  runsAt(now: number): void {
    if (!this.isOver && this.#lines.time.isStale(now)) this.#lines.time.worked(this.family);
  }

  async rest(): Promise<void> {
    if (!this.isOver) this.#lines.time.stopped(this.family);
    await setImmediate();
    if (this.isAgents && this.#hurries === 0) await this.#lines.nextStep(this.family);
  }

  /** It lasts until each holder has disposed of it, so work keeps its place though its client has hung up. */
  hold(): this {
    this.#holders++;
    this.#lines.time.worked(this.family);
    return this;
  }

  /** For a reply that now only streams, for as long as its reader likes. */
  vacate(): void {
    if (this.#claim) this.#lines.leave(this.family, this.#claim);
  }

  /** For work that others wait behind, which resting would only hold up. */
  async hurry<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    this.#hurries++;
    try {
      return await work();
    } finally {
      this.#hurries--;
    }
  }

  /** For work in another thread, which counts against the family as time on this one does. */
  async elsewhere<Result>(work: () => Promise<Result>): Promise<Result> {
    const start = performance.now();
    try {
      return await work();
    } finally {
      this.#lines.time.add(this.family, performance.now() - start);
    }
  }

  [Symbol.dispose](): void {
    this.#lines.time.stopped(this.family);
    if (--this.#holders === 0) this.vacate();
  }
}

/** The way in to something that families share. Each has one call in it at most, and the rest wait outside. */
export class Turnstile {
  readonly #families = new Locks();

  pass<Result>(name: string, work: (ticket: Ticket | undefined) => Promise<Result>): Promise<Result> {
    const ticket = Ticket.current();
    if (!ticket?.isAgents) return work(undefined);
    const queue = `${ticket.family} ${name}`;
    const follows = this.#families.isHeld(queue);
    return this.#families.hold(queue, async () => {
      if (follows) await ticket.rest();
      return work(ticket);
    });
  }
}
