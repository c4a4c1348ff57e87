import { setImmediate } from 'node:timers/promises';
import type { ByteRange } from '../../../storage/engine.ts';
import { NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { problemOf, SCAN_NOTE, type Documents, type Version } from '../../formats/documents.ts';
import type { Reading, Source } from './host.ts';

export interface SupplyParts {
  branches: Branches;
  workspace: Workspace;
  report: (error: unknown) => void;
}

/** Far shorter than other slices: indexing goes on for minutes, and a caller's run needs dozens of turns of the event loop. */
const SLICE_MS = 0.5;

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

  parse(source: Source, entry: Entry): Promise<Reading<string>> {
    const load = (): Promise<Buffer> => this.#withContents(source, (contents) => contents.load(entry));
    const open: Version['open'] = (range) => this.#withContents(source, (contents) => contents.open(entry, range));
    return this.#attempt(() =>
      this.#documents.text({ entry, load, open }).then(
        // One more than is indexed tells that it was cut.
        ({ text }) => ({ value: text.replace(SCAN_NOTE, '').slice(0, LIMITS.indexedTextBytes + 1) }),
        (error: unknown) => ({ problem: problemOf(error) }),
      ),
    );
  }

  /** What fails from now on is no fault of a file's. */
  stop(): void {
    this.#stopped = true;
  }

  async #attempt<Value>(work: () => Promise<Reading<Value>>): Promise<Reading<Value>> {
    if (this.#stopped) throw new Error('The box is stopping.');
    try {
      return await work();
    } catch (error) {
      if (this.#stopped) throw error;
      if (error instanceof NasError && error.code === 'evidence_expired') return { gone: true };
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
