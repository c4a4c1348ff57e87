/** What the index's worker asks of the main thread, which alone has the engine, the sandbox and the callers' leases. */
import type { ByteRange } from '../../../storage/engine.ts';
import type { PathKey } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Extract } from '../../formats/extract.ts';

export interface IndexFiles {
  index: string;
  ledger: string;
}

/** A layer as of one commit number. */
export interface Moment {
  layer: number;
  seq: number;
}

/** Where to look for a version's bytes. */
export interface Source {
  tree: string;
  branch?: number;
}

/** A version that is `gone` was replaced meanwhile, and needs no index. One with a `problem` is still found by name. */
export type Reading<Value> = { value: Value } | { problem: string } | { gone: true };

/** A version at a path. */
export interface Sighting {
  key: PathKey;
  node: string;
  hash: string;
}

export interface Host {
  /** The index must not use up the room that is kept for the ledger. */
  hasRoom(): Promise<boolean>;
  read(source: Source, wanted: { entry: Entry; range?: ByteRange }[]): Promise<Reading<Uint8Array>[]>;
  parse(source: Source, entry: Entry): Promise<Reading<Extract>>;
  /** Which of these versions the caller of a search may be shown. */
  admit(search: number, versions: Sighting[]): boolean[];
}
