/**
 * What the core asks of a storage engine.
 *
 * A *volume* is a writable file tree: a tree's `main`, or a fork of one of main's snapshots. A *snapshot* is a volume
 * frozen under a commit's id. Engines know nothing of leases or merges, and are given only opaque ids and validated,
 * exactly spelled paths. Callers run one changing call at a time per volume, and each is durable when it resolves,
 * except that an edit of a main volume is durable once it is sealed.
 */
import type { Readable } from 'node:stream';

export interface Snapshot {
  volume: string;
  snapshot: string;
}

/** A path in a snapshot or, without `snapshot`, in the volume as it is now. */
export interface Location {
  volume: string;
  snapshot?: string;
  path: string;
}

/** Bytes that are stored but have no path yet. */
export interface Staged {
  /** Where the engine put them, in its own terms. */
  readonly place: string;
  readonly hash: string;
  readonly size: number;
  /** The bytes themselves, if the engine keeps them in memory and in no `place`. */
  readonly bytes?: Buffer;
  /** Settles when the engine has finished storing them, if it had not yet. `apply` waits for it. */
  readonly stored?: Promise<void>;
  /** Frees the bytes unless an edit placed them. Idempotent. */
  release(): Promise<void>;
}

/** A file is cut to `kept` bytes, lengthened with zeros to `size`, and then written to within that size. */
export interface Patch {
  kept: number;
  size: number;
  writes: AsyncIterable<{ start: number; bytes: Uint8Array }> | Iterable<{ start: number; bytes: Uint8Array }>;
}

/** A private copy of a file, which is patched once and then staged. Disposing of it frees it, unless it was staged. */
export interface Revision extends AsyncDisposable {
  apply(patch: Patch): Promise<void>;
  /** Reads all of it, for its hash. */
  stage(): Promise<Staged>;
}

/** `moved` names a file of the edited volume as it was before the batch. A batch moves each file at most once. */
export type Source = { staged: Staged } | { copy: Location } | { moved: string };

export interface Attributes {
  mode: number;
  /** Milliseconds since 1970. */
  mtime: number;
  /** Its name was free, so whatever has it was put there from outside. */
  isNew?: boolean;
}

/** `from` names a directory as it was before the batch, which comes to `path` with all that it still holds. */
export type Edit =
  | ({ path: string; type: 'file'; source: Source } & Attributes)
  | ({ path: string; type: 'directory'; from?: string } & Attributes)
  | ({ path: string; type: 'symlink'; target: string } & Attributes)
  | { path: string; type: 'absent' };

export const SIMPLE_BATCH = 400;

export type Inspection =
  { type: 'file'; hash: string; size: number } | { type: 'directory' } | { type: 'symlink'; target: string };

/** `end` is inclusive. */
export interface ByteRange {
  start: number;
  end?: number;
  /** Exactly as long as the range. The stream's chunks may be parts of it. */
  into?: Buffer;
}

/** Why a snapshot is kept: it holds trash, the retention schedule wants it, or the owner named it. */
export type Pin = 'trash' | 'schedule' | 'owner';

/** Real folders for Samba to serve: checkouts, whose ids start with "c", and Time Machine's, with "m". All calls are idempotent. */
export interface Folders {
  /** Whether a copy between one of them and a volume takes no room. */
  readonly clones: boolean;
  /** A checkout may start with what `origin` holds, and keeps that snapshot from being destroyed. */
  make(volume: string, origin?: Snapshot): Promise<string>;
  /** Where it is, if it exists. */
  open(volume: string): Promise<string | undefined>;
  used(volume: string): Promise<number>;
  /** Where the engine can, it holds the folder to this size. */
  limit(volume: string, bytes: number): Promise<void>;
  destroy(volume: string): Promise<void>;
  /** Where the engine has snapshots of them. Each is named by its time, in seconds since 1970. */
  readonly versions?: {
    list(volume: string): Promise<number[]>;
    keep(volume: string, second: number): Promise<void>;
    drop(volume: string, second: number): Promise<void>;
  };
}

/** An entry of a volume that is a real folder. `changedAt` is its change time, which no program can set. */
export interface Listed {
  name: string;
  type: Inspection['type'] | 'other';
  size: number;
  changedAt: number;
  /** A folder with no folder in it. */
  isLeaf: boolean;
}

/** For finding what others have done in an engine's folders. */
export interface Outside {
  /** What it did not put there, other than among a volume's files, and what it has saved of such things. */
  strays(): Promise<{ place: string; isSaved: boolean }[]>;
  /** Where volumes are real folders. */
  readonly volumes?: {
    placeOf(location: Location): Promise<string>;
    /** Empty if there is no such folder. */
    list(location: Location): Promise<Listed[]>;
    /** Whether files came or went from outside between this snapshot of a main and the merge that followed it. */
    wasDisturbed(snapshot: Snapshot): boolean;
  };
}

/** The room that an engine takes on its disks. No byte is in two of the parts. */
export interface Footprint {
  /** With their snapshots, and the engine's own bookkeeping. */
  volumes: number;
  /** Whether equal files take room twice when they arrived apart. */
  mayStoreTwice: boolean;
  /** Checkouts, unless they are clones. Then they are in `volumes`, and their own versions take `sharedVersions` of it at most. */
  shares: number;
  sharedVersions: number;
  timeMachine: number;
  incoming: number;
  /** Where the ledger's folder is the engine's to count. */
  ledger?: number;
  /** The storage that each restore of a backup set aside. */
  replaced: { time: number; bytes: number }[];
  /** What others keep in its pool. */
  foreign: number;
}

export interface Engine {
  readonly kind: string;
  readonly folders: Folders;
  readonly outside: Outside;
  /** Makes the empty volume of a tree's `main`. Idempotent. */
  create(volume: string): Promise<void>;
  /** Makes a volume that starts as a snapshot of a main volume, in time that does not depend on its size. */
  fork(origin: Snapshot, quotaBytes: number | undefined): Promise<string>;
  stage(volume: string, bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Staged>;
  /** The same for a file in one of `folders`. */
  stageFile(volume: string, file: string): Promise<Staged>;
  /** Copies a file, by cloning its blocks where it can, or begins an empty one. `base` must not change until it resolves. */
  revise(volume: string, base: Location | undefined): Promise<Revision>;
  /** Makes a new file in one of `folders`, not yet synced. */
  copyOut(location: Location, file: string): Promise<void>;
  /**
   * Makes each path as its edit says. The edits describe a valid tree, in any order. What is `absent` or moved is named
   * as it was before the batch, and goes first: a directory that goes has an edit for each entry beneath it.
   *
   * A batch of up to `SIMPLE_BATCH` edits that moves no directory leaves each path, after a crash, as before, as asked,
   * or (when its type changes) absent. Any other must begin at a snapshot, to which it is rolled back if it is cut short.
   */
  apply(volume: string, edits: Edit[]): Promise<void>;
  seal(snapshot: Snapshot): Promise<void>;
  /** Returns the volume to its newest snapshot, which the caller names. Idempotent. */
  rollback(snapshot: Snapshot): Promise<void>;
  /** The stream goes on giving the same bytes even if the file is replaced meanwhile. */
  read(location: Location, range?: ByteRange): Promise<Readable>;
  inspect(location: Location): Promise<Inspection | undefined>;
  /** Idempotent, like `unpin`. */
  pin(snapshot: Snapshot, pin: Pin): Promise<void>;
  /** An engine that guards snapshots against nasd itself wants the owner's password to lift an `owner` pin. */
  unpin(snapshot: Snapshot, pin: Pin, password?: string): Promise<void>;
  /**
   * Fails with `protected` while the snapshot is pinned or has forks. Such an engine also refuses one of main's within
   * the trash window, unless given the password. Idempotent.
   */
  destroySnapshot(snapshot: Snapshot, password?: string): Promise<void>;
  /** Destroys a fork with its snapshots. Fails with `protected` for a main volume. Idempotent. */
  destroyFork(volume: string): Promise<void>;
  /** Every volume with its snapshots, oldest first. */
  inventory(): Promise<{ volume: string; fork: boolean; snapshots: string[] }[]>;
  /** `availableBytes` leaves out the space reserved for the owner's operations. `diskBytes` is the size of a disk that the box shares. */
  usage(): Promise<{ availableBytes: number; diskBytes?: number }>;
  footprint(): Promise<Footprint>;
  close(): Promise<void>;
}

export type StorageFault = 'missing' | 'protected' | 'busy' | 'no_space' | 'unavailable';

export class StorageError extends Error {
  readonly fault: StorageFault;

  constructor(fault: StorageFault, message: string, options?: ErrorOptions) {
    super(message, options);
    this.fault = fault;
  }
}
