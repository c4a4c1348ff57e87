/** Asks the box about items, and carries their bytes to it. docs/uploads.md has the routes. */
import pMap from 'p-map';
import { call, TREE } from '#lib/api.ts';
import { edits } from '#lib/edits.svelte.ts';
import { detailsOf } from '#lib/problems.ts';
import { transmit } from './connection.ts';
import { Hasher } from './hashing.ts';
import { offerOf, record, sizeOf, skip, type Item, type Result } from './items.ts';

const MiB = 2 ** 20;
const BATCH = { entries: 2000, bytes: 256 * MiB };
/** A larger file goes in pieces, of which a cut loses one. */
const LARGE_BYTES = 16 * MiB;
const PIECE_BYTES = 8 * MiB;
const SAMPLE_BYTES = MiB / 4;
const READ_AT_ONCE = 4;

interface Terms {
  anywhere: boolean;
  intent: (files: number) => string;
  signal: AbortSignal;
}

/** How far the request in hand has come, beyond what its items record. */
export type Progress = (flight: { item: Item; files: number; bytes: number }) => void;

export function isLarge(item: Item): boolean {
  return sizeOf(item) > LARGE_BYTES;
}

/** Small files in batches first, so that a long video holds none of them up. A large file is a load of its own. */
export function loadsOf(items: Item[]): Item[][] {
  const batches: Item[][] = [];
  let bytes = Infinity;
  for (const item of items.filter((each) => !isLarge(each))) {
    bytes += sizeOf(item);
    if (bytes > BATCH.bytes || batches.at(-1)?.length === BATCH.entries) {
      batches.push([]);
      bytes = sizeOf(item);
    }
    batches.at(-1)?.push(item);
  }
  return [...batches, ...items.filter(isLarge).map((item) => [item])];
}

export class Courier {
  /** As of the last check. */
  freeBytes = Infinity;
  readonly #terms: Terms;
  readonly #hasher = new Hasher();
  #unanswered: { id: string; items: Item[] } | undefined;

  constructor(terms: Terms) {
    this.#terms = terms;
    terms.signal.addEventListener('abort', () => this.#hasher.stop());
  }

  async check(items: Item[]): Promise<void> {
    const { anywhere, signal } = this.#terms;
    for (let start = 0; start < items.length; start += BATCH.entries) {
      signal.throwIfAborted();
      const some = items.slice(start, start + BATCH.entries);
      const { results, free_bytes } = await call('operator/uploads/check', { entries: some.map(offerOf), anywhere });
      record(some, results, 'ready');
      this.freeBytes = free_bytes;
    }
  }

  async hash(items: Item[], onHashed: () => void): Promise<void> {
    const hash = async (item: Item): Promise<void> => {
      this.#terms.signal.throwIfAborted();
      item.sha256 = item.file && (await this.#hasher.of(item.file));
      if (item.sha256) item.status = 'unchecked';
      else skip(item, 'unreadable');
      onHashed();
    };
    await pMap(items, hash, { concurrency: READ_AT_ONCE });
  }

  /**
   * Finds what the box has of a large file, by its size and three samples, since a phone gives a video another name and
   * time at each pick. Two files may agree in those, so the box checks the hash of the whole.
   */
  async findPieces(item: Item): Promise<void> {
    const { file } = item;
    if (!file) return;
    const starts = [0, Math.floor(file.size / 2), file.size - SAMPLE_BYTES];
    const samples = new Blob([String(file.size), ...starts.map((start) => file.slice(start, start + SAMPLE_BYTES))]);
    const key = item.pieces?.key ?? (await this.#hasher.of(samples));
    this.#terms.signal.throwIfAborted();
    if (key) item.pieces = { key, received: (await call('operator/uploads/resume', { key })).received };
    else skip(item, 'unreadable');
  }

  async send(load: Item[], progress: Progress): Promise<void> {
    const [first] = load;
    this.#terms.signal.throwIfAborted();
    try {
      await (first?.file && isLarge(first)
        ? this.#sendLarge(first, first.file, progress)
        : this.#sendBatch(load, progress));
    } catch (error) {
      // A browser reports a file that has changed or gone as it does a broken connection.
      if (!(error instanceof TypeError && (await skipUnreadable(load)))) throw error;
      await this.settle();
    }
  }

  /** Learns which files of a batch that was cut off are in main. */
  async settle(): Promise<void> {
    if (!this.#unanswered) return;
    const { id, items } = this.#unanswered;
    const { results } = await call('operator/uploads/settle', { id });
    this.#unanswered = undefined;
    if (results) record(items, results, 'sent');
    // The box may have merged some, and restarted since.
    else for (const item of items) item.mayHaveArrived = true;
    edits.count++;
  }

  /** The box drops pieces by itself in the end, so a failure here does no harm. */
  async close(items: Item[]): Promise<void> {
    this.#hasher.stop();
    for (const { pieces, status } of items)
      if (pieces && status !== 'sent')
        await call('operator/uploads/abandon', { key: pieces.key }).catch(() => undefined);
  }

  async #sendBatch(items: Item[], progress: Progress): Promise<void> {
    const { anywhere, intent, signal } = this.#terms;
    const id = crypto.getRandomValues(new Uint32Array(3)).join('-');
    const files = items.flatMap(({ file }) => file ?? []);
    const announcement = { id, anywhere, intent: intent(files.length), entries: items.map(offerOf) };
    const line = new Blob([JSON.stringify(announcement), '\n']);
    const advance = (loaded: number): void => {
      const bytes = Math.max(0, loaded - line.size);
      let [end, whole] = [0, 0];
      for (const item of items) {
        if ((end += sizeOf(item)) > bytes || item === items.at(-1)) return progress({ item, files: whole, bytes });
        if (item.file) whole++;
      }
    };
    advance(0);
    this.#unanswered = { id, items };
    for (const item of items) item.mayHaveArrived = false;
    const body = new Blob([line, ...files]);
    const { results } = await transmit<{ results: Result[] }>(`/uploads/${TREE}`, body, advance, signal);
    this.#unanswered = undefined;
    record(items, results, 'sent');
    edits.count++;
  }

  async #sendLarge(item: Item, file: File, progress: Progress, isLastTry = false): Promise<void> {
    const { anywhere, intent, signal } = this.#terms;
    // In this order, since the box may still be storing it from an earlier try, which finding its pieces waits for.
    await this.findPieces(item);
    if (item.status === 'ready') await this.check([item]);
    const { pieces } = item;
    if (!pieces || item.status !== 'ready') return;
    item.mayHaveArrived = false;
    const { key } = pieces;
    const hashing = this.#hasher.of(file);
    const advance = (bytes: number): void => progress({ item, files: 0, bytes });
    advance(0);
    while (pieces.received < file.size) {
      signal.throwIfAborted();
      const piece = file.slice(pieces.received, pieces.received + PIECE_BYTES);
      const route = `/uploads/${TREE}/pieces?key=${key}&offset=${pieces.received}&size=${file.size}`;
      await transmit(route, piece, advance, signal);
      pieces.received += piece.size;
      advance(0);
    }
    const sha256 = (item.sha256 = await hashing);
    if (!sha256) return skip(item, 'unreadable');
    signal.throwIfAborted();
    try {
      const request = { ...offerOf(item), key, sha256, anywhere, intent: intent(1) };
      record([item], (await call('operator/uploads/finish', request)).results, 'sent');
      edits.count++;
    } catch (error) {
      if (error instanceof TypeError) item.mayHaveArrived = true;
      if (detailsOf(error).problem !== 'upload_damaged') throw error;
      // The pieces were another file's, and the box has dropped them. A second time, the file itself is changing.
      if (isLastTry) skip(item, 'unreadable');
      else await this.#sendLarge(item, file, progress, true);
    }
  }
}

/** Says whether there were any. */
async function skipUnreadable(items: Item[]): Promise<boolean> {
  const probe = (item: Item): Promise<unknown> | undefined =>
    item.file
      ?.slice(0, 1)
      .arrayBuffer()
      .catch(() => skip(item, 'unreadable'));
  await pMap(items, probe, { concurrency: READ_AT_ONCE });
  return items.some(({ status }) => status === 'skipped');
}
