import { setTimeout } from 'node:timers/promises';

/** Runs `work` now and after each `interval`, until `undo` is disposed. A failure is logged, and ends nothing. */
export function repeat(undo: AsyncDisposableStack, interval: number, work: () => Promise<unknown>): void {
  const stop = new AbortController();
  const running = (async () => {
    do await work().catch((error: Error) => console.error(error.message));
    while (await setTimeout(interval, true, { signal: stop.signal }).catch(() => false));
  })();
  undo.defer(() => (stop.abort(), running));
}
