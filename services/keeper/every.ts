import { setTimeout } from 'node:timers/promises';

/** For as long as the keeper runs. A failure is logged, and the work is tried again. */
export function every(interval: number, work: () => unknown): void {
  void (async () => {
    for (;;) {
      await Promise.try(work).catch((error: Error) => console.error(error.message));
      await setTimeout(interval);
    }
  })();
}
