import { z } from 'zod';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { MINUTE } from '../limits.ts';
import type { PathKey } from '../paths.ts';
import { WITHIN_ROOTS, type IndexFile, type Match } from './index-file.ts';
import type { Indexer } from './indexer.ts';

/** An OpenAI-compatible embeddings endpoint. */
export interface Endpoint {
  url: string;
  model: string;
  api_key?: string;
}

const PASSAGE = /[^]{1,1500}$|[^]{500,1500}\n|[^]{500,1500}\s|[^]{1,1500}/gu;
const BATCH = 32;
const QUERY_MS = 5000;
/** By cosine distance. Anything is nearest to something, so what is farther than this is no hit. */
const FARTHEST = 0.75;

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

export function causeOf(error: unknown): string {
  const { message, cause } = error as Error & { cause?: { code?: string } };
  return cause?.code ?? message;
}

/** Search by meaning. Passages of the indexed text are embedded in the order in which they arrived. */
export class Vectors {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #indexer: Indexer;
  readonly #extended = new WeakSet<IndexFile>();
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
    const { index } = this.#indexer;
    if (endpoint?.model !== this.endpoint()?.model) {
      index.transaction(() => {
        index.run('DELETE FROM vectors');
        index.setProgress('vectors', 0);
      });
    }
    this.#ledger.setSetting('embeddings', endpoint ?? null);
    this.#failure = undefined;
    this.#abort = new AbortController();
  }

  status(): { texts_waiting: number; failure?: string } {
    const { index } = this.#indexer;
    const sql = 'SELECT count(*) AS count FROM parts WHERE id > @after';
    const waiting = index.get<{ count: number }>(sql, { after: index.progress('vectors') })?.count ?? 0;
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

  /** Nearest first. Throws if the endpoint fails. */
  async matches(endpoint: Endpoint, query: string, roots: PathKey[], limit: number): Promise<Match[]> {
    const [vector] = await embed(endpoint, [query], AbortSignal.timeout(QUERY_MS));
    const { getLoadablePath } = await import('sqlite-vec');
    const { index } = this.#indexer;
    if (!this.#extended.has(index)) index.loadExtension(getLoadablePath());
    this.#extended.add(index);
    return index.all(
      `SELECT * FROM (
         SELECT key, places.hash, vectors.part, start, end, vec_distance_cosine(embedding, @vector) AS distance
         FROM places CROSS JOIN vectors ON vectors.hash = places.hash WHERE places.part IS NULL AND ${WITHIN_ROOTS}
         ORDER BY distance NULLS LAST LIMIT @limit
       ) WHERE distance < ${FARTHEST}`,
      { vector, roots: JSON.stringify(roots), limit },
    );
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#job;
  }

  async #embedWaiting(endpoint: Endpoint): Promise<void> {
    for (;;) {
      const { index } = this.#indexer;
      const parts = index.all<{ id: number; hash: string }>(
        `SELECT id, hash FROM parts WHERE id > @after ORDER BY id LIMIT ${BATCH}`,
        { after: index.progress('vectors') },
      );
      const passages: { hash: string; part: number; start: number; text: string }[] = [];
      let done = 0;
      for (const { id, hash } of parts) {
        if (passages.length >= BATCH) break;
        for (const match of (index.part(id)?.text ?? '').matchAll(PASSAGE))
          if (match[0].trim()) passages.push({ hash, part: id, start: match.index, text: match[0] });
        done = id;
      }
      if (done === 0) return;
      const embeddings: Buffer[] = [];
      for (let at = 0; at < passages.length; at += BATCH) {
        const texts = passages.slice(at, at + BATCH).map(({ text }) => text);
        embeddings.push(
          ...(await embed(endpoint, texts, AbortSignal.any([this.#abort.signal, AbortSignal.timeout(2 * MINUTE)]))),
        );
      }
      this.#failure = undefined;
      if (index !== this.#indexer.index) continue;
      index.lazily(() => {
        for (const [at, { text, ...passage }] of passages.entries()) {
          if (index.hasContent(passage.hash))
            index.insert('vectors', { ...passage, end: passage.start + text.length, embedding: embeddings[at] });
        }
        index.setProgress('vectors', done);
      });
    }
  }
}
