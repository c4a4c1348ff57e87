import { Mutex } from 'async-mutex';

/** A queue per name, kept only while it is in use. */
export class Locks {
  readonly #queues = new Map<string | number, { mutex: Mutex; users: number }>();

  async hold<Result>(name: string | number, work: () => Promise<Result> | Result): Promise<Result> {
    const queue = this.#queues.get(name) ?? { mutex: new Mutex(), users: 0 };
    this.#queues.set(name, queue);
    queue.users++;
    try {
      return await queue.mutex.runExclusive(work);
    } finally {
      if (--queue.users === 0) this.#queues.delete(name);
    }
  }

  isHeld(name: string | number): boolean {
    return this.#queues.has(name);
  }

  async idle(): Promise<void> {
    for (const name of [...this.#queues.keys()]) await this.hold(name, () => undefined);
  }
}
