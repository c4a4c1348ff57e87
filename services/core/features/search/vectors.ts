import { z } from 'zod';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { MINUTE } from '../../base/limits.ts';
import type { Indexer } from './indexer.ts';
import { causeOf, present } from '../../base/errors.ts';

/** An OpenAI-compatible embeddings endpoint. */
export interface Endpoint {
  url: string;
  model: string;
  api_key?: string;
}

const BATCH = 32;
const QUERY_MS = 5000;

const reply = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

export async function embed(
  { url, model, api_key }: Endpoint,
  input: string[],
  signal: AbortSignal,
): Promise<Buffer[]> {
  const response = await fetch(url.replace(/(\/embeddings)?\/*$/, '/embeddings'), {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(api_key && { authorization: `Bearer ${api_key}` }) },
    body: JSON.stringify({ model, input }),
    redirect: 'error',
    signal,
  });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  const data = reply.safeParse(await response.json().catch(() => undefined)).data?.data;
  if (data?.length !== input.length) throw new Error('its answer is not a list of embeddings');
  return data
    .toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0))
    .map(({ embedding }) => Buffer.from(new Float32Array(embedding).buffer));
}

/** Search by meaning. Passages of the indexed text are embedded in the order in which they arrived. */
export class Vectors {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #indexer: Indexer;
  #abort = new AbortController();
  #job: Promise<void> | undefined;
  #failure: { cause: string; retryAt: number } | undefined;

  constructor({ ledger, clock }: { ledger: Ledger; clock: Clock }, indexer: Indexer) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#indexer = indexer;
  }

  endpoint(): Endpoint | undefined {
    return this.#ledger.setting<Endpoint | null>('embeddings') ?? undefined;
  }

  /** Vectors of two models cannot be compared, so another model starts afresh. */
  async setEndpoint(endpoint: Endpoint | undefined): Promise<void> {
    await this.stop();
    try {
      if (endpoint?.model !== this.endpoint()?.model) await this.#indexer.ask('clearVectors');
      this.#ledger.setSetting('embeddings', endpoint ?? null);
      this.#failure = undefined;
    } finally {
      this.#abort = new AbortController();
    }
  }

  async status(): Promise<{ texts_waiting: number; failure?: string }> {
    const waiting = this.#indexer.index.lacksVectors() ? await this.#indexer.ask('countUnembedded') : 0;
    return { texts_waiting: waiting, failure: this.#failure?.cause };
  }

  /** Never fails: after an error it rests for a minute. */
  catchUp(): Promise<void> {
    const endpoint = this.endpoint();
    if (!endpoint || this.#abort.signal.aborted || (this.#failure?.retryAt ?? 0) > this.#clock.age())
      return Promise.resolve();
    return (this.#job ??= this.#embedWaiting(endpoint)
      .catch((error: unknown) => void (this.#failure = { cause: causeOf(error), retryAt: this.#clock.age() + MINUTE }))
      .finally(() => (this.#job = undefined)));
  }

  /** Throws if the endpoint fails. */
  async ofQuery(endpoint: Endpoint, query: string): Promise<Buffer> {
    const [vector] = await embed(endpoint, [query], AbortSignal.timeout(QUERY_MS));
    return present(vector, 'embedding');
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#job;
  }

  async #embedWaiting(endpoint: Endpoint): Promise<void> {
    while (!this.#abort.signal.aborted && this.#indexer.index.lacksVectors()) {
      const { index } = this.#indexer;
      const { passages, done } = await this.#indexer.ask('nextPassages', BATCH);
      const embeddings: Buffer[] = [];
      for (let at = 0; at < passages.length; at += BATCH) {
        const texts = passages.slice(at, at + BATCH).map(({ text }) => text);
        embeddings.push(
          ...(await embed(endpoint, texts, AbortSignal.any([this.#abort.signal, AbortSignal.timeout(2 * MINUTE)]))),
        );
      }
      this.#failure = undefined;
      if (index === this.#indexer.index) await this.#indexer.ask('addVectors', { passages, done }, embeddings);
    }
  }
}
