import { ApiError, put } from '#lib/api.ts';

const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 15_000;
const PASSING = ['unauthenticated', 'storage_unavailable', 'rate_limited', 'stale_read'];

/** Whether waiting may mend it: the network is away, the box is starting, or the person must sign in again. */
export function mayPass(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof TypeError;
  const { code, details } = error.body;
  return PASSING.includes(code) || !!details.csrf || details.problem === 'upload_cut';
}

/** Calls back when another try is worth it: after a pause, or as soon as the network or the page is back. */
export function whenWorthTrying(failures: number, until: AbortSignal, retry: () => void): void {
  const pause = AbortSignal.timeout(Math.min(LONGEST_PAUSE_MS, 500 * 2 ** failures));
  pause.addEventListener('abort', retry, { signal: until });
  addEventListener('online', retry, { signal: until });
  document.addEventListener('visibilitychange', retry, { signal: until });
}

/** A connection that takes no more bytes is given up long before the system would. */
export async function transmit<Answer>(
  route: string,
  body: Blob,
  onProgress: (bytes: number) => void,
  signal: AbortSignal,
): Promise<Answer> {
  const stalled = new AbortController();
  const watch = (): number => window.setTimeout(() => stalled.abort(new TypeError('It stalled.')), SILENCE_MS);
  let timer = watch();
  const advance = (bytes: number): void => {
    clearTimeout(timer);
    if (bytes < body.size) timer = watch();
    onProgress(bytes);
  };
  try {
    return await put<Answer>(route, body, advance, AbortSignal.any([signal, stalled.signal]));
  } finally {
    clearTimeout(timer);
  }
}
