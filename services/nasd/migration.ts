import type { MigrationStatus } from '../api/host.ts';
import { toNasError } from '../core/base/errors.ts';
import { Ledger } from '../core/ledger/ledger.ts';

const TELL_EVERY_MS = 10_000;

/** Opens the ledger, and makes known how far its migration has come, if it needs one that takes time. */
export class Migration {
  /** Undefined unless one keeps the box from opening. */
  status: MigrationStatus | undefined;
  readonly #signal: AbortSignal | undefined;
  readonly #onHeadway: (() => void) | undefined;
  #begun = Promise.withResolvers<void>();
  #toldAt = 0;

  /** `onHeadway` is called every few seconds, for as long as slices are being committed. */
  constructor(signal: AbortSignal | undefined, onHeadway?: () => void) {
    this.#signal = signal;
    this.#onHeadway = onHeadway;
  }

  async openLedger(file: string): Promise<Ledger> {
    try {
      const ledger = await Ledger.open(file, (fraction) => this.#advance(fraction), this.#signal);
      if (this.status) console.error('The ledger is migrated.');
      this.status &&= { progress: 1, failed: false };
      return ledger;
    } catch (cause) {
      if (this.#signal?.aborted || !this.status) throw cause;
      this.status = { ...this.status, failed: true };
      this.#begun = Promise.withResolvers();
      const advice =
        toNasError(cause).code === 'quota_exceeded'
          ? `Free as much space as ${file} takes, and it goes on from there at the next start.`
          : 'It goes on from there at the next start.';
      throw new Error(`The ledger's migration stopped: ${(cause as Error).message}. Nothing is lost. ${advice}`, {
        cause,
      });
    }
  }

  /** Waits for the opening of a store, or only until that turns out to be long. */
  unlessLong(opening: Promise<unknown>): Promise<unknown> {
    const ended = opening.finally(() => {
      if (!this.status?.failed) this.status = undefined;
    });
    return Promise.race([ended, this.#begun.promise]);
  }

  #advance(progress: number): void {
    const isFirst = !this.status || this.status.failed;
    this.status = { progress, failed: false };
    this.#begun.resolve();
    if (!isFirst && performance.now() < this.#toldAt + TELL_EVERY_MS) return;
    this.#toldAt = performance.now();
    console.error(`Migrating the ledger to this release's format: ${Math.floor(progress * 100)}%.`);
    // A server that fails just after each start makes no headway.
    if (!isFirst) this.#onHeadway?.();
  }
}
