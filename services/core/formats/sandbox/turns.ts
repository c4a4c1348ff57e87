type Waiter<Lane> = (lane: Lane) => void;

/** Shares lanes among askers. Each has one lane at most, and goes behind all the others after each piece of work. */
export class Turns<Lane> {
  readonly #free: Lane[];
  /** Each asker's own queue, whose first is running or in `#ready`. */
  readonly #queues = new Map<string, Waiter<Lane>[]>();
  readonly #ready: Waiter<Lane>[] = [];

  constructor(lanes: Lane[]) {
    this.#free = [...lanes];
  }

  async take<Result>(asker: string, work: (lane: Lane) => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(asker) ?? [];
    this.#queues.set(asker, queue);
    const lane = await new Promise<Lane>((start) => {
      if (queue.push(start) === 1) this.#offer(start);
    });
    try {
      return await work(lane);
    } finally {
      // The lane that was used last is used next, so that a second process starts only when two ask at once.
      this.#free.unshift(lane);
      queue.shift();
      if (queue.length === 0) this.#queues.delete(asker);
      this.#offer(queue[0]);
    }
  }

  #offer(waiter: Waiter<Lane> | undefined): void {
    if (waiter) this.#ready.push(waiter);
    while (this.#free.length > 0 && this.#ready.length > 0) this.#ready.shift()?.(this.#free.shift() as Lane);
  }
}
