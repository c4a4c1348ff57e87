import type { Branch } from '../branches/branches.ts';
import type { Lease } from '../trust/leases.ts';
import { Reader, type ReaderParts } from './reader.ts';
import { Writer, type Gateway, type WriterParts } from './writer.ts';

/** Makes every view, so that nobody else needs what a view is made of. */
export class Views {
  readonly #reading: ReaderParts;
  readonly #writing: WriterParts;

  constructor(reading: ReaderParts, writing: WriterParts) {
    this.#reading = reading;
    this.#writing = writing;
  }

  /** Without a branch, of main. */
  reader(lease: Lease, branch: Branch | undefined): Reader {
    return new Reader(this.#reading, lease, branch);
  }

  /** Refuses main, and a branch that is not the lease's own. */
  writer(lease: Lease, branch: Branch | undefined, gateway?: Gateway): Writer {
    return new Writer(this.#writing, lease, branch, gateway);
  }
}
