import { buffer } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import { sha256 } from '../../base/ids.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Contents as AllContents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { HEAD_BYTES, kindOf } from '../kinds.ts';
import { Unreadable, type Sandbox } from '../sandbox/sandbox.ts';
import { compare, DATA, type Pair } from './compare.ts';
import { UNALTERED, type Comparison } from './comparison.ts';
import { asWholes, type Bytes } from './wholeness.ts';

/** Plain text of this much takes a millisecond or two, which is far less than starting a process. */
export const TINY_BYTES = 16 * 1024;
const BATCH_BYTES = 4 * 2 ** 20;
const SAMPLES = { count: 32, bytes: 16 * 1024, margin: 32 * 1024 };
const NOTHING = Buffer.alloc(0);

type Contents = Pick<AllContents, 'open' | 'load'>;
type Versions = { before?: Entry; after: Entry };

/** Windows that overlap are read once, and each starts at an even byte, as UTF-16 needs. */
async function readWindows(contents: Contents, entry: Entry, starts: number[], length: number): Promise<Buffer> {
  const parts: Buffer[] = [];
  let done = 0;
  for (const wanted of starts.map((start) => 2 * Math.floor(start / 2)).sort((a, b) => a - b)) {
    const [start, end] = [Math.max(wanted, done), Math.min(wanted + length, entry.size)];
    if (start >= end) continue;
    parts.push(await buffer(await contents.open(entry, { start, end: end - 1 })));
    done = end;
  }
  return Buffer.concat(parts);
}

function bytesOf(entry: Entry, contents: Contents): Bytes {
  const { size } = entry;
  return {
    size,
    read: async (start, length) =>
      start < size ? buffer(await contents.open(entry, { start, end: Math.min(start + length, size) - 1 })) : NOTHING,
  };
}

/** Tells what one version of a file keeps of another, at a cost that follows their sizes, and off the server's thread. */
export class Comparer {
  readonly #sandbox: Sandbox;
  /** A write's warning, its proposal, a preview and the approval all ask the same. */
  readonly #recent = new LRUCache<string, Comparison>({
    maxSize: 4 * 2 ** 20,
    sizeCalculation: ({ missing = [] }) => (missing.length ? 2000 : 400) + 8 * missing.length,
  });
  /** One version is compared with several others. */
  readonly #small = new LRUCache<string, Buffer>({ maxSize: 2 ** 20, sizeCalculation: ({ length }) => length + 300 });
  readonly #samples = new LRUCache<string, number[]>({ max: 1000 });

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  /** Both are files. With `renames`, links that follow them alter nothing. */
  async compare(before: Entry, after: Entry, contents: Contents, renames?: Pair['renames']): Promise<Comparison> {
    if (before.hash === after.hash || before.size === 0) return UNALTERED;
    const name = before.key.toLowerCase();
    const id = `${before.hash} ${after.hash} ${name}`;
    const plain = this.#recent.get(id) ?? (await this.#compare(name, before, after, contents));
    this.#recent.set(id, plain);
    const mayMendLinks = plain.alters && !plain.sampled && renames?.size && /\.(md|markdown|mdx)$/.test(name);
    return mayMendLinks ? this.#compare(name, before, after, contents, renames) : plain;
  }

  /** Reads a version that is about to be compared. */
  async load(entry: Entry, contents: Contents): Promise<Buffer> {
    return this.#small.get(entry.hash ?? '') ?? this.expect(await contents.load(entry));
  }

  /** Spares a comparison the reading of bytes that are at hand. */
  expect(bytes: Buffer): Buffer {
    // A copy, since a small buffer is a part of one of Node's pools, and would keep all of that in memory.
    if (bytes.length <= TINY_BYTES) this.#small.set(sha256(bytes), Buffer.from(new Uint8Array(bytes).buffer));
    return bytes;
  }

  /** For each file, those of the wanted runs of words that its new version gained. One too large to read gained none. */
  async gained(files: Versions[], wanted: number[], contents: Contents): Promise<Map<Entry, number[]>> {
    const found = new Map<Entry, number[]>();
    const readable = files.filter(({ before, after }) => Math.max(before?.size ?? 0, after.size) <= LIMITS.textBytes);
    for (let at = 0; at < readable.length;) {
      const [batch, pairs]: [Entry[], Pair[]] = [[], []];
      for (let bytes = 0; bytes < BATCH_BYTES && at < readable.length; at++) {
        const { before, after } = readable[at] as Versions;
        const old = before?.type === 'file' ? await contents.load(before) : NOTHING;
        pairs.push({ name: after.key.toLowerCase(), before: old, after: await contents.load(after) });
        batch.push(after);
        bytes += old.length + after.size + 1000;
      }
      const runs = await this.#sandbox.run('runsGained', () => [pairs, wanted]).catch(unlessUnreadable);
      batch.forEach((entry, index) => found.set(entry, runs?.[index] ?? []));
    }
    return found;
  }

  /** A sample of a file's runs of words, for `gained`. */
  async runsIn(entry: Entry, contents: Contents): Promise<number[]> {
    if (entry.size > LIMITS.textBytes) return [];
    const input = async (): Promise<[string, Buffer]> => [entry.key.toLowerCase(), await contents.load(entry)];
    const runs =
      this.#samples.get(entry.hash ?? '') ?? (await this.#sandbox.run('runsIn', input).catch(unlessUnreadable)) ?? [];
    this.#samples.set(entry.hash ?? '', runs);
    return runs;
  }

  async #compare(
    name: string,
    before: Entry,
    after: Entry,
    contents: Contents,
    renames?: Pair['renames'],
  ): Promise<Comparison> {
    const load = async (): Promise<[Pair]> => {
      const [old, now] = await Promise.all([this.load(before, contents), this.load(after, contents)]);
      return [{ name, before: old, after: now, renames }];
    };
    const largest = Math.max(before.size, after.size);
    let isSampled = false;
    if (before.size + after.size <= TINY_BYTES) {
      const [pair] = await load();
      if (await isPlain(pair)) return compare(pair);
    } else if (largest > LIMITS.textBytes) {
      const head = await readWindows(contents, before, [0], HEAD_BYTES);
      isSampled = largest > LIMITS.comparedBytes || (await kindOf(name, head)).kind === 'text';
    }
    const whole = isSampled ? undefined : await this.#sandbox.run('compare', load).catch(unlessUnreadable);
    const found = whole ?? (await this.#bySamples(name, before, after, contents));
    return asWholes(name, bytesOf(before, contents), bytesOf(after, contents), found);
  }

  /** Each sample is looked for where it was, where it would be after an insertion above it, and in proportion. */
  async #bySamples(name: string, before: Entry, after: Entry, contents: Contents): Promise<Comparison> {
    const { count, bytes, margin } = SAMPLES;
    const starts = Array.from({ length: count }, (_, at) => (at * Math.max(0, before.size - bytes)) / (count - 1));
    const size = after.size / before.size;
    const places = starts.flatMap((start) => [start, start + after.size - before.size, start * size]);
    const input = async (): Promise<[Pair]> => [
      {
        name,
        before: await readWindows(contents, before, starts, bytes),
        after: await readWindows(contents, after, [0, ...places.map((place) => place - margin)], bytes + 2 * margin),
        sampled: true,
      },
    ];
    const { kept = 0, damage, removed } = (await this.#sandbox.run('compare', input).catch(unlessUnreadable)) ?? {};
    return { alters: true, kept: Math.min(kept, size), size, amount: before.size, damage, removed, sampled: true };
  }
}

/** Whether comparing them needs no parser. */
async function isPlain({ name, before, after }: Pair): Promise<boolean> {
  for (const bytes of [before, after]) if ((await kindOf(name, bytes)).kind !== 'text') return false;
  return !DATA.test(name);
}

function unlessUnreadable(error: unknown): undefined {
  if (error instanceof Unreadable) return undefined;
  throw error;
}
