import { randomBytes } from 'node:crypto';
import type { KeeperClient } from '../../protocol/socket.ts';
import type { Snapshot } from '../engine.ts';

const QUIET_MS = 2000;

interface Spare {
  origin: Snapshot;
  volume: string;
  quota: number | undefined;
  ready: Promise<boolean>;
}

/** Cloning waits for a ZFS transaction, so each tree keeps one clone of its head ready for the next branch. */
export class Spares {
  readonly #keeper: KeeperClient;
  readonly #spares = new Map<string, Spare>();
  readonly #heads = new Map<string, Snapshot>();
  #quiet: NodeJS.Timeout | undefined;
  #stopped = false;
  #lastQuota: number | undefined;
  #working = 0;

  constructor(keeper: KeeperClient) {
    this.#keeper = keeper;
  }

  holds(volume: string): boolean {
    return [...this.#spares.values()].some((spare) => spare.volume === volume);
  }

  noteHead(head: Snapshot): void {
    this.#heads.set(head.volume, head);
  }

  /**
   * No spare is made until the pool has been quiet for a while after `work`. On a busy pool it would delay that work,
   * and be out of date at once.
   */
  async after<Result>(work: Promise<Result>): Promise<Result> {
    this.#working++;
    clearTimeout(this.#quiet);
    try {
      return await work;
    } finally {
      if (--this.#working === 0 && !this.#stopped)
        this.#quiet = setTimeout(() => this.#heads.forEach((head) => this.#replenish(head)), QUIET_MS).unref();
    }
  }

  async fork(origin: Snapshot, quota: number | undefined): Promise<string> {
    this.#lastQuota = quota ?? this.#lastQuota;
    const spare = this.#spares.get(origin.volume);
    if (spare?.origin.snapshot === origin.snapshot && this.#spares.delete(origin.volume) && (await spare.ready)) {
      if (spare.quota !== quota) await this.#keeper.ask('setQuota', { volume: spare.volume, quota });
      return spare.volume;
    }
    const volume = newForkId();
    await this.#keeper.ask('fork', { volume, origin, quota });
    return volume;
  }

  /** A clone keeps its origin from being destroyed. */
  async dropFrom(origin: Snapshot): Promise<void> {
    const spare = this.#spares.get(origin.volume);
    if (spare?.origin.snapshot !== origin.snapshot) return;
    this.#spares.delete(origin.volume);
    await spare.ready;
    await this.#keeper.ask('destroyFork', { volume: spare.volume });
  }

  /** The spares stay on the pool, and the next start sweeps them as orphans. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#quiet);
  }

  #replenish(origin: Snapshot): void {
    const old = this.#spares.get(origin.volume);
    if (old?.origin.snapshot === origin.snapshot) return;
    if (old) this.dropFrom(old.origin).catch(console.error);
    const spare = { origin, volume: newForkId(), quota: this.#lastQuota };
    const ready = this.#keeper.ask('fork', spare).then(
      () => true,
      () => false,
    );
    this.#spares.set(origin.volume, { ...spare, ready });
  }
}

function newForkId(): string {
  return `f${randomBytes(8).toString('hex')}`;
}
