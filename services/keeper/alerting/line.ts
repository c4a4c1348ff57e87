import { keyOf, Outbox, type Entry, type Notice, type Word } from '../../protocol/outbox.ts';
import type { Failure } from '../../protocol/verbs.ts';
import { problemIn } from '../jobs.ts';
import { RecordFile } from '../record.ts';
import { Allowance } from './allowance.ts';

export interface Time {
  wall: () => number;
  monotonic: () => number;
}

interface Carrier<Setting> {
  /** How many alerts fit in a message. */
  room: number;
  send(setting: Setting, words: Word[]): Promise<void>;
}

const MINUTE = 60_000;
const FIRST_RETRY = 15_000;
const LAST_RETRY = 30 * MINUTE;

export const failureIn = (error: Error): Failure => ({ message: error.message, problem: problemIn(error) });

/** One way to the owner: its setting, what it has yet to carry, and how soon it may try. */
export class Line<Setting> {
  readonly #record: RecordFile<{ setting?: Setting; entries: Entry[] }>;
  readonly #outbox: Outbox;
  readonly #carrier: Carrier<Setting>;
  readonly #time: Time;
  readonly #allowance: Allowance;
  #failed: { failure: Failure; count: number; retryAt: number; keys: string[] } | undefined;
  #job: Promise<void> | undefined;

  constructor(file: string, time: Time, carrier: Carrier<Setting>) {
    const record = new RecordFile<{ setting?: Setting; entries: Entry[] }>(file, { entries: [] });
    this.#record = record;
    this.#outbox = new Outbox(
      { read: () => record.value.entries, write: (entries) => record.updateIfAble({ entries }) },
      time.wall,
    );
    this.#carrier = carrier;
    this.#time = time;
    this.#allowance = new Allowance(20, 5 * MINUTE, time.monotonic);
  }

  get setting(): Setting | undefined {
    return this.#record.value.setting;
  }

  get failure(): Failure | undefined {
    return this.#failed?.failure;
  }

  /** `told` has the ids of the alerts that it need not carry. */
  change(setting: Setting | undefined, standing: Notice[], told?: string[]): void {
    if (setting && !this.setting) {
      this.#outbox.reopen(standing);
      this.#outbox.follow(standing, told);
    }
    this.#record.update({ setting });
    this.mended();
  }

  /** Something else has got through, so there is no need to wait. */
  mended(): void {
    this.#failed = undefined;
  }

  /** Never fails. */
  deliver(standing: Notice[]): Promise<void> {
    if (this.setting) this.#outbox.follow(standing);
    return (this.#job ??= this.#sendDue().finally(() => (this.#job = undefined)));
  }

  async #sendDue(): Promise<void> {
    for (let { setting } = this; setting && !this.#allowance.wait; { setting } = this) {
      const due = this.#outbox.due();
      const keys = due.map(({ alert }) => keyOf(alert));
      const failed = this.#failed;
      const isResting = failed && failed.retryAt > this.#time.monotonic();
      // A new alert gets its own try, since the box may not be up for long.
      if (keys.every((key) => isResting && failed.keys.includes(key))) return;
      const words = due.slice(0, this.#carrier.room);
      try {
        await this.#carrier.send(setting, words);
        this.#outbox.sent(words);
        this.#allowance.spend();
        this.mended();
      } catch (error) {
        if (setting !== this.setting) continue;
        if (isResting) this.#allowance.spend();
        const count = failed?.count ?? 0;
        const retryAt = this.#time.monotonic() + Math.min(FIRST_RETRY * 2 ** count, LAST_RETRY);
        this.#failed = { failure: failureIn(error as Error), count: count + 1, retryAt, keys };
        // The words of the other end may hold an address, and the log goes into the support bundle.
        if (count === 0) console.error(`An alert was not delivered: ${this.#failed.failure.problem.problem}`);
      }
    }
  }
}
