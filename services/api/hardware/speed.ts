/** The client's half of the check of the hardware. Like `Client`, it needs nothing but `fetch`. */
import type { Client } from '../client.ts';
import type { Request } from '../table.ts';

/** That one request to /speed carries. */
export const MOST_SPEED_BYTES = 32 * 2 ** 20;

const FIRST_BYTES = 2 ** 17;
const MOST_ROUNDS = 12;
const ENOUGH_MS = 3000;
const PATIENCE_MS = 30_000;

/** Random, so that nothing on the way can compress it. */
export const noise = (): Uint8Array<ArrayBuffer> => crypto.getRandomValues(new Uint8Array(2 ** 16));

/** In bytes a second: the best of rounds that double in size. Undefined if none got through. */
async function rateOf(move: (bytes: number, signal: AbortSignal) => Promise<Response>): Promise<number | undefined> {
  const [signal, until] = [AbortSignal.timeout(PATIENCE_MS), performance.now() + ENOUGH_MS];
  let best: number | undefined;
  try {
    for (let round = 0; round < MOST_ROUNDS && performance.now() < until; round++) {
      const [bytes, began] = [Math.min(FIRST_BYTES * 2 ** round, MOST_SPEED_BYTES), performance.now()];
      await (await move(bytes, signal)).body?.pipeTo(new WritableStream());
      best = Math.max(best ?? 0, Math.round((bytes * 1000) / (performance.now() - began)));
    }
  } catch {
    // A link that gives out is a finding, and no reason to withhold the others.
  }
  return best;
}

/** What to tell operator/system/hardware. `hostname` is that by which the client has reached the box. */
export async function measure(client: Client, hostname: string): Promise<Request<'operator/system/hardware'>> {
  const block = noise();
  const blob = new Blob(Array.from({ length: MOST_SPEED_BYTES / block.length }, () => block));
  return {
    download_rate: await rateOf((bytes, signal) => client.send(`/speed?bytes=${bytes}`, { signal })),
    upload_rate: await rateOf((bytes, signal) =>
      client.send('/speed', { method: 'PUT', body: blob.slice(0, bytes), signal }),
    ),
    by_name: /\.local\.?$/i.test(hostname),
    client_time: new Date().toISOString(),
  };
}
