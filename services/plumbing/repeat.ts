import { setTimeout } from 'node:timers/promises';

/**
 * Runs `work` at once, or one interval from now if `waitFirst`, and again an `interval` after each run has ended. A
 * failure is logged, and ends nothing. Disposing of the result aborts `stopping`, and waits for a run in progress.
 */
export function repeat(
  interval: number,
  work: (stopping: AbortSignal) => unknown,
  { waitFirst = false } = {},
): AsyncDisposable {
  const stop = new AbortController();
  const waited = (): Promise<boolean> => setTimeout(interval, true, { signal: stop.signal }).catch(() => false);
  const running = (async () => {
    if (waitFirst && !(await waited())) return;
    do await Promise.try(work, stop.signal).catch((error: Error) => console.error(error.message));
    while (await waited());
  })();
  return { [Symbol.asyncDispose]: () => (stop.abort(), running) };
}
