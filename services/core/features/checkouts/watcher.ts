import { readFileSync, watch, type FSWatcher } from 'node:fs';

/** The names in a folder to look at, or all of them. */
export type Hint = Set<string> | 'all';

const QUEUE_LENGTH = '/proc/sys/fs/inotify/max_queued_events';

/**
 * The kernel drops events once its queue is full, and Node does not pass on that it did. But Node empties the queue, which
 * all watchers share, in one turn of its loop. So a turn that brings half a queue is taken for an overflow.
 */
const turn = { events: 0, most: 0, overflows: 0 };

function countEvent(): void {
  turn.most ||= Number(readFileSync(QUEUE_LENGTH, 'utf8')) / 2;
  if (turn.events++ === 0) setImmediate(() => (turn.events = 0));
  if (turn.events > turn.most) turn.overflows++;
}

/** Says where in a checkout something may have changed. Folders go by their rows, and a watch moves with its folder. */
export class Watcher {
  /** Some folder has no watch, since the system allows no more. */
  isPartlyBlind = false;
  readonly #watches = new Map<number, FSWatcher>();
  #hints = new Map<number, Hint>();
  #overflows = turn.overflows;

  get hasHints(): boolean {
    return this.#hints.size > 0;
  }

  /** Since this was last asked. */
  hasOverflowed(): boolean {
    return this.#overflows !== (this.#overflows = turn.overflows);
  }

  /** Idempotent. */
  watch(folder: number, dir: string): void {
    if (this.#watches.has(folder)) return;
    try {
      const onEvent = (_kind: string, name: string | null): void => {
        countEvent();
        this.hint(folder, name ?? undefined);
      };
      this.#watches.set(
        folder,
        watch(dir, { persistent: false }, onEvent).on('error', () => (this.isPartlyBlind = true)),
      );
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') this.isPartlyBlind = true;
    }
  }

  forget(folder: number): void {
    this.#watches.get(folder)?.close();
    this.#watches.delete(folder);
  }

  hint(folder: number, name?: string): void {
    addHint(this.#hints, folder, name === undefined ? 'all' : [name]);
  }

  take(): Map<number, Hint> {
    const hints = this.#hints;
    this.#hints = new Map();
    return hints;
  }

  close(): void {
    for (const folder of this.#watches.keys()) this.forget(folder);
  }
}

export function addHint(hints: Map<number, Hint>, folder: number, more: Iterable<string> | 'all'): void {
  const known = hints.get(folder) ?? new Set<string>();
  if (known !== 'all' && more !== 'all') for (const name of more) known.add(name);
  hints.set(folder, more === 'all' ? 'all' : known);
}
