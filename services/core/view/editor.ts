import type { Staged } from '../../storage/engine.ts';
import { invalid, NasError, notADirectory, notFound } from '../base/errors.ts';
import { isWithin, keyOf, nameOf, parentOf, ROOT, type PathKey, type TreePath } from '../base/paths.ts';
import type { Branch } from '../branches/branches.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Draft } from '../catalog/draft.ts';
import { newDirectory, type Entry } from '../catalog/entry.ts';
import { blockerOf, holdsAny, subtree } from '../catalog/tree.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Lease } from '../trust/leases.ts';
import type { Reads } from '../trust/reads.ts';
import type { Trust } from '../trust/trust.ts';
import { moveEntry } from './moving.ts';

interface Parts {
  clock: Clock;
  trust: Trust;
  reads: Reads;
  freeze: Freeze;
}

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Makes a file of an earlier version and the bytes that were sent. It is the only step of its call. */
export interface Patching {
  /** How many of its bytes are the earlier version's. */
  kept: number;
  /** How many of those the write budget is spared. Asked once, as the file takes its place. */
  unpaid: (replaced: Entry | undefined) => number;
  stage(bytes: AsyncIterable<Uint8Array>): Promise<Staged>;
}

/** One thing to store. What is not given is kept from the entry that it replaces. */
export type Item = { path: TreePath; mode?: number; mtime?: number } & (
  | { type: 'file'; bytes: Bytes; size?: number; verify?: (hash: string) => void; patching?: Patching }
  | { type: 'directory' }
  | { type: 'symlink'; target: string }
);

/**
 * What a mount does. `known` holds the hashes of the versions that it last wrote and read at the path, newest first.
 * `remove` and `move` do as unlink, rmdir and rename: one entry goes, and a move replaces what is in its way.
 * `prune` removes a folder if it is empty and may be changed.
 */
export type Step = { known?: string[] } & (
  | Item
  | { type: 'attributes'; path: TreePath; mode?: number; mtime?: number }
  | { type: 'remove' | 'prune'; path: TreePath }
  | { type: 'move'; path: TreePath; from: TreePath }
);

export type Stored<Base = Item> = Base & { hash?: string; size?: number };

/** The changes that a lease may make to a draft of its branch. */
export class Editor {
  readonly draft: Draft;
  readonly lease: Lease;
  readonly #parts: Parts;
  readonly #branch: Branch;
  /** Whether a write over a version that the lease has not seen is refused. */
  readonly #guardsReads: boolean;

  constructor(parts: Parts, lease: Lease, branch: Branch, draft: Draft, guardsReads: boolean) {
    this.#parts = parts;
    this.lease = lease;
    this.#branch = branch;
    this.draft = draft;
    this.#guardsReads = guardsReads;
  }

  /** Gives how many entries went. Hidden ones stay, with the folders that hold them, and are not reported. */
  async delete(path: TreePath, recursive: boolean): Promise<number> {
    const { draft, lease } = this;
    const top = this.existing(path);
    if (top.key === ROOT) throw invalid('path', 'the top folder cannot be deleted.', { problem: 'top_folder_stays' });
    if (!recursive && (await holdsAny(draft, top, (entry) => lease.scope.sees(entry))))
      throw invalid('recursive', `${path} is not empty. Set it only if its contents should go too.`, {
        problem: 'folder_has_files',
        path,
      });
    const entries = await subtree(draft, top, (entry) => lease.scope.sees(entry));
    await draft.removeAll(entries);
    return entries.length;
  }

  now(): number {
    return this.#parts.clock.now();
  }

  requireFree(path: TreePath): void {
    this.authorize(path);
    const taken = this.draft.get(keyOf(path));
    if (!taken) return;
    const advice =
      taken.type === 'directory'
        ? `To put something into that folder, write it as ${path === ROOT ? '' : path}/.`
        : 'Use another name.';
    throw new NasError('already_exists', `${path} already exists. ${advice}`, {
      problem: 'name_in_use',
      path,
      name: nameOf(path),
    });
  }

  async move(from: TreePath, to: TreePath): Promise<Entry> {
    const { draft } = this;
    const top = this.existing(from, false);
    this.requireFree(to);
    if (isWithin(keyOf(to), top.key))
      throw invalid('to', 'a folder cannot move into itself.', { problem: 'into_itself', name: nameOf(from) });
    if (top.type === 'directory') this.#parts.freeze.requireThawedBeneath(this.#branch, top.key);
    const authorize = (path: TreePath): void => this.#parts.trust.authorize(this.lease, 'write', path);
    return moveEntry(draft, top, to, { scope: this.lease.scope, authorize, now: this.now() });
  }

  async step(step: Stored<Step>): Promise<Entry | undefined> {
    const { draft } = this;
    if (step.type === 'file' || step.type === 'directory' || step.type === 'symlink') return this.put(step);
    const { path } = step;
    if (step.type === 'prune') return void (await this.#prune(keyOf(path)));
    this.authorize(path);
    const entry = draft.get(keyOf(path));
    if (step.type === 'attributes') {
      if (entry && entry.key !== ROOT)
        draft.put({ ...entry, mode: step.mode ?? entry.mode, mtime: step.mtime ?? entry.mtime });
      return undefined;
    }
    if (entry && (entry.key === ROOT || (await holdsAny(draft, entry, (child) => this.lease.scope.sees(child)))))
      throw new NasError('already_exists', `${path} is not empty.`, { path, errno: 'ENOTEMPTY' });
    if (entry) await draft.removeAll([entry]);
    return step.type === 'move' ? this.move(step.from, path) : undefined;
  }

  async #prune(key: PathKey): Promise<void> {
    const { draft } = this;
    const folder = draft.get(key);
    if (folder?.type !== 'directory' || key === ROOT || !this.lease.scope.allows('write', parentOf(key))) return;
    if (!this.#parts.freeze.gateAt(this.#branch, key)) await draft.removeAll([folder]);
  }

  /** A file in the way that the lease cannot see must not be named in an error. */
  authorize(path: TreePath): void {
    const { draft } = this;
    const key = keyOf(path);
    this.#parts.trust.authorize(this.lease, 'write', path);
    const blocker = draft.get(parentOf(key))?.type === 'directory' ? undefined : blockerOf(draft, key);
    if (blocker && !this.lease.scope.sees(blocker)) throw notFound(path);
    if (blocker) throw notADirectory(blocker);
    this.#parts.freeze.requireThawed(this.#branch, key);
  }

  existing(path: TreePath, mustBeFresh = true): Entry {
    const { draft } = this;
    this.authorize(path);
    const entry = draft.get(keyOf(path));
    if (!entry) throw notFound(path);
    if (mustBeFresh) this.#parts.reads.requireFresh(this.lease, entry.key, path, entry);
    return entry;
  }

  put(item: Stored): Entry {
    const { draft } = this;
    const { path, type } = item;
    const key = keyOf(path);
    const now = this.now();
    this.authorize(path);
    const existing = draft.get(key);
    if (existing && existing.type !== type) {
      const what = { file: 'a file', directory: 'a folder', symlink: 'a symbolic link, which the box never follows' }[
        existing.type
      ];
      throw new NasError('already_exists', `${path} is ${what}. Use another path.`, {
        problem: 'name_in_use',
        path,
        name: nameOf(path),
      });
    }
    if (existing?.key === ROOT) return existing;
    if (type === 'file' && this.#guardsReads)
      this.#parts.reads.requireFresh(this.lease, key, path, draft.under.get(key));
    const fresh = { ...newDirectory(path, now), type, mode: { file: 0o644, directory: 0o755, symlink: 0o777 }[type] };
    const entry = { ...(existing ?? fresh), hash: item.hash ?? null, size: item.size ?? 0 };
    if (type === 'symlink') Object.assign(entry, { target: item.target, size: Buffer.byteLength(item.target) });
    const unchanged = existing?.hash === entry.hash && existing.target === entry.target;
    const mode = type === 'symlink' ? entry.mode : (item.mode ?? entry.mode);
    return draft.place({ ...entry, mode, mtime: item.mtime ?? (unchanged ? entry.mtime : now) }, path, now);
  }
}
