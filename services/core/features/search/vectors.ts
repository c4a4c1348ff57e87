import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { MINUTE } from '../../base/limits.ts';
import type { Indexer } from './indexer.ts';
import type { Embedding } from './passages.ts';
import { causeOf, present } from '../../base/errors.ts';

/** An OpenAI-compatible embeddings endpoint. */
export interface Endpoint {
  url: string;
  model: string;
  api_key?: string;
}

const BATCH = 32;
const QUERY_MS = 5000;
const REQUEST_MS = 2 * MINUTE;
/** Ollama answers 500 to a text that is too long for its model. Other statuses are about the key, the load or the server. */
const REFUSING = [400, 413, 422, 500];
export const TRIAL = ['Agent NAS'];

/** The endpoint has not answered yet, and is left to go on. */
export class Loading extends Error {}
class Refused extends Error {}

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
  if (!response.ok) throw new (REFUSING.includes(response.status) ? Refused : Error)(`it answered ${response.status}`);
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
  /** Whether a query that was given up on is still with the endpoint. */
  #isLoading = false;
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

  /** Throws if the endpoint fails or is slow. Ollama gives up loading a model when its client leaves, so one request stays. */
  async ofQuery(endpoint: Endpoint, query: string): Promise<Buffer> {
    const leaving = new AbortController();
    const request = this.#embed(endpoint, [query], leaving.signal);
    const vectors = await Promise.race([request, setTimeout(QUERY_MS, undefined, { ref: false })]);
    if (vectors) return present(vectors[0], 'embedding');
    if (this.#isLoading) leaving.abort();
    else {
      this.#isLoading = true;
      void request.catch(() => undefined).then(() => (this.#isLoading = false));
    }
    throw new Loading();
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#job;
  }

  async #embedWaiting(endpoint: Endpoint): Promise<void> {
    while (!this.#abort.signal.aborted && this.#indexer.index.lacksVectors()) {
      const { index } = this.#indexer;
      const { passages, done } = await this.#indexer.ask('nextPassages', BATCH);
      const embeddings: Embedding[] = [];
      for (let at = 0; at < passages.length; at += BATCH) {
        const texts = passages.slice(at, at + BATCH).map(({ text }) => text);
        embeddings.push(...(await this.#embedOrSetAside(endpoint, texts)));
      }
      this.#failure = undefined;
      if (index === this.#indexer.index) await this.#indexer.ask('addVectors', { passages, done }, embeddings);
    }
  }

  /** Halves a refused batch down to the texts that are refused twice, each time while the endpoint takes another. */
  async #embedOrSetAside(endpoint: Endpoint, texts: string[], isRetry = false): Promise<Embedding[]> {
    try {
      return await this.#embed(endpoint, texts);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      await this.#embed(endpoint, TRIAL);
      if (texts.length === 1)
        return isRetry ? [{ refused: error.message }] : this.#embedOrSetAside(endpoint, texts, true);
      const first = await this.#embedOrSetAside(endpoint, texts.slice(0, texts.length >> 1));
      return [...first, ...(await this.#embedOrSetAside(endpoint, texts.slice(first.length)))];
    }
  }

  #embed(endpoint: Endpoint, texts: string[], ...signals: AbortSignal[]): Promise<Buffer[]> {
    return embed(endpoint, texts, AbortSignal.any([this.#abort.signal, AbortSignal.timeout(REQUEST_MS), ...signals]));
  }
}
