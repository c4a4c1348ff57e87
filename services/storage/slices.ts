/**
 * Long work on the main thread, cut into slices between which other calls are served. Each loop has a clock of its own,
 * so a short one never waits for its turn behind a long one.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;
const SHORT_SLICE_MS = 1;
const SORTED_AT_ONCE = 4096;

/** Says when the work of one caller may go on. */
export interface Pacer {
  /** Somebody who asks for much less may come at any moment. */
  readonly isInTheWay: boolean;
  /** Its work has the thread at this time. */
  runsAt(now: number): void;
  rest(): Promise<void>;
}

export const pacers = new AsyncLocalStorage<Pacer>();

export class Pace {
  readonly #pacer = pacers.getStore();
  #until: number;

  constructor() {
    const now = performance.now();
    this.#until = now + SLICE_MS;
    this.#pacer?.runsAt(now);
  }

  get isDue(): boolean {
    return performance.now() > this.#until;
  }

  async rest(): Promise<void> {
    await (this.#pacer?.rest() ?? setImmediate());
    this.#until = performance.now() + (this.#pacer?.isInTheWay ? SHORT_SLICE_MS : SLICE_MS);
  }
}

export async function each<Item>(items: Iterable<Item>, work: (item: Item) => unknown): Promise<void> {
  const pace = new Pace();
  for (const item of items) {
    const result = work(item);
    if (result instanceof Promise) await result;
    if (pace.isDue) await pace.rest();
  }
}

/** Maps, and leaves out what maps to undefined. */
export async function gather<Item, Result>(
  items: Iterable<Item>,
  pick: (item: Item) => Result | undefined,
): Promise<Result[]> {
  const results: Result[] = [];
  await each(items, (item) => {
    const result = pick(item);
    if (result !== undefined) results.push(result);
  });
  return results;
}

export function filter<Item>(items: Iterable<Item>, test: (item: Item) => unknown): Promise<Item[]> {
  return gather(items, (item) => (test(item) ? item : undefined));
}

export async function some<Item>(items: Iterable<Item>, test: (item: Item) => unknown): Promise<boolean> {
  const pace = new Pace();
  for (const item of items) {
    if (test(item)) return true;
    if (pace.isDue) await pace.rest();
  }
  return false;
}

/** Stable. */
export async function sorted<Item>(items: Item[], order: (a: Item, b: Item) => number): Promise<Item[]> {
  if (items.length <= SORTED_AT_ONCE) return items.toSorted(order);
  await new Pace().rest();
  const half = items.length >> 1;
  const [left, right] = [await sorted(items.slice(0, half), order), await sorted(items.slice(half), order)];
  let [inLeft, inRight] = [0, 0];
  return gather(items, () => {
    const [a, b] = [left[inLeft], right[inRight]];
    return b === undefined || (a !== undefined && order(a, b) <= 0) ? left[inLeft++] : right[inRight++];
  });
}
