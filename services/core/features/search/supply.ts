import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import type { ByteRange } from '../../../storage/engine.ts';
import { NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { problemOf, SCAN_NOTE, type Documents, type Version } from '../../formats/documents.ts';
import type { Extract, Facts } from '../../formats/extract.ts';
import { HEAD_BYTES, kindOf, type Kind } from '../../formats/kinds.ts';
import type { Mainline } from '../../history/mainline.ts';
import { hasFacts } from './content.ts';
import type { Reading, Source } from './host.ts';

export interface SupplyParts {
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  report: (error: unknown) => void;
}

/** Far shorter than other slices: indexing goes on for minutes, and a caller's run needs dozens of turns of the event loop. */
const SLICE_MS = 0.5;

/** One character more than is indexed tells that it was cut. */
function forIndex({ text, recognised, unrecognised, problem }: Extract): Extract {
  return { text: text.replace(SCAN_NOTE, '').slice(0, LIMITS.indexedTextBytes + 1), recognised, unrecognised, problem };
}

const isGone = (error: unknown): boolean => error instanceof NasError && error.code === 'evidence_expired';

/** Fetches, on the main thread, the bytes and the documents' text that the worker indexes. */
export class Supply {
  readonly #parts: SupplyParts;
  readonly #documents: Documents;
  #stopped = false;

  constructor(parts: SupplyParts, documents: Documents) {
    this.#parts = parts;
    this.#documents = documents;
  }

  read(source: Source, wanted: { entry: Entry; range?: ByteRange }[]): Promise<Reading<Uint8Array>[]> {
    return this.#withContents(source, async (contents) => {
      const readings: Reading<Uint8Array>[] = [];
      let since = performance.now();
      for (const { entry, range } of wanted) {
        const reading = await this.#attempt(async () => {
          const chunks: Buffer[] = [];
          for await (const chunk of await contents.open(entry, range)) chunks.push(chunk as Buffer);
          // A small Buffer is a window on a shared pool, all of which would be sent along.
          return { value: new Uint8Array(Buffer.concat(chunks)) };
        });
        readings.push(reading);
        if (performance.now() - since < SLICE_MS) continue;
        await setImmediate();
        since = performance.now();
      }
      return readings;
    });
  }

  parse(source: Source, entry: Entry): Promise<Reading<Extract>> {
    return this.#extract(() => this.#documents.text(this.#version(entry, () => source)));
  }

  recognise(entry: Entry): Promise<Reading<Extract>> {
    return this.#extract(() => this.#documents.recognised(this.#version(entry, () => this.#holderOf(entry))));
  }

  factsAnywhere(entry: Entry, kind: Kind): Promise<Reading<Facts>> {
    const file = this.#version(entry, () => this.#holderOf(entry));
    return this.#attempt(async () => ({ value: await this.#facts(file, kind) }));
  }

  /** Only a picture or a video has `facts`. Undefined for a version that is gone. */
  async describe(source: Source, entry: Entry, asker: string): Promise<{ mime: string; facts?: Facts } | undefined> {
    const file = { ...this.#version(entry, () => source), asker };
    try {
      const head = entry.size ? await buffer(await file.open({ start: 0, end: HEAD_BYTES - 1 })) : Buffer.alloc(0);
      const kind = await kindOf(entry.path, head);
      return { mime: kind.mediaType, facts: hasFacts(kind) ? await this.#facts(file, kind) : undefined };
    } catch (error) {
      if (isGone(error)) return undefined;
      throw error;
    }
  }

  async erase(hashes: string[]): Promise<void> {
    await Promise.try(() => this.#documents.erase(hashes));
  }

  /** What fails from now on is no fault of a file's. */
  stop(): void {
    this.#stopped = true;
  }

  /** A damaged photo has none. */
  #facts(file: Version, kind: Kind): Promise<Facts> {
    return this.#documents.facts(file, kind).catch((error: unknown) => {
      if (this.#stopped) throw error;
      problemOf(error);
      return {};
    });
  }

  #extract(read: () => Promise<Extract>): Promise<Reading<Extract>> {
    return this.#attempt<Extract>(async () => {
      try {
        return { value: forIndex(await read()) };
      } catch (error) {
        if (this.#stopped) throw error;
        return { problem: problemOf(error) };
      }
    });
  }

  /** The source is asked for at each read, since a branch may be merged and let go while its file waits its turn. */
  #version(entry: Entry, source: () => Source): Version {
    return {
      entry,
      asker: 'index',
      load: async () => this.#withContents(source(), (contents) => contents.load(entry)),
      open: async (range) => this.#withContents(source(), (contents) => contents.open(entry, range)),
    };
  }

  #holderOf(entry: Entry): Source {
    const { mainline, branches, workspace } = this.#parts;
    const tree = mainline.trees().find(({ id }) => workspace.contents(id).has(entry));
    if (tree) return { tree: tree.id };
    const branch = branches.inState('active').find((one) => workspace.contents(one.tree, one).has(entry));
    if (branch) return { tree: branch.tree, branch: branch.id };
    throw new NasError('evidence_expired', 'This version is no longer kept.', { problem: 'version_gone' });
  }

  async #attempt<Value>(work: () => Promise<Reading<Value>>): Promise<Reading<Value>> {
    if (this.#stopped) throw new Error('The box is stopping.');
    try {
      return await work();
    } catch (error) {
      if (this.#stopped) throw error;
      if (isGone(error)) return { gone: true };
      this.#parts.report(error);
      return { problem: 'the box failed to read it; rebuild the index to try again' };
    }
  }

  /** In the branch's queue, since a write must not replace a file between finding its row and opening it. */
  #withContents<Result>({ tree, branch }: Source, work: (contents: Contents) => Promise<Result>): Promise<Result> {
    const { branches, workspace } = this.#parts;
    return branch === undefined
      ? work(workspace.contents(tree))
      : branches.queue(branch, (now) => work(workspace.contents(tree, now)));
  }
}
