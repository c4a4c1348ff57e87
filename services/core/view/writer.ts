import type { Branch, Branches } from '../branches/branches.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { newDirectory, type Entry } from '../catalog/entry.ts';
import { subtree, blockerOf, holdsAny, type TreeState } from '../catalog/tree.ts';
import { boxIsFull, invalid, NasError, notADirectory, notFound, present } from '../base/errors.ts';
import { isWithin, keyOf, parentOf, ROOT, type PathKey, type TreePath } from '../base/paths.ts';
import { charsetOf, encodeText } from '../base/text.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { exhausted, type Meter } from '../trust/meter.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Trust } from '../trust/trust.ts';
import type { Labels } from '../trust/labels.ts';
import type { Reads } from '../trust/reads.ts';
import type { Quota } from '../branches/quota.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Write } from '../catalog/rows.ts';
import type { Past } from '../catalog/past.ts';
import type { Idempotency } from '../ledger/idempotency.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import type { Comparer } from '../formats/loss/comparer.ts';
import { Pace, each, filter } from '../../storage/slices.ts';
import { baseForSave } from './save-base.ts';
import { moveEntry } from './moving.ts';
import { requireDistinctNames } from './spelling.ts';
import { textOver, textToRevise } from './texts.ts';

export interface WriterParts {
  catalog: Catalog;
  past: Past;
  bases: Bases;
  idempotency: Idempotency;
  unmerged: Unmerged;
  clock: Clock;
  trust: Trust;
  meter: Meter;
  labels: Labels;
  reads: Reads;
  branches: Branches;
  workspace: Workspace;
  quota: Quota;
  freeze: Freeze;
  comparer: Comparer;
}

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** One thing to store. What is not given is kept from the entry that it replaces. */
export type Item = { path: TreePath; mode?: number; mtime?: number } & (
  | { type: 'file'; bytes: Bytes; size?: number; verify?: (hash: string) => void }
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

/** A mount, Git or S3 keeps track of what its client has seen, so its saves are not refused as stale. */
export interface Gateway {
  /** Who writes, so that it is not told of its own change. */
  mount?: string;
}

type Stored<Base = Item> = Base & { hash?: string; size?: number };

const MEASURE_BYTES = 4 * 2 ** 20;

/** The writing half of a view. Each call changes the branch wholly or not at all. */
export class Writer {
  readonly #parts: WriterParts;
  readonly #branch: Branch;
  readonly #gateway: Gateway | undefined;
  #lease: Lease;

  constructor(parts: WriterParts, lease: Lease, branch: Branch | undefined, gateway?: Gateway) {
    this.#gateway = gateway;
    this.#parts = parts;
    this.#branch = parts.trust.authorizeBranchWrite(lease, branch);
    this.#lease = parts.workspace.leaseOn(lease, this.#branch);
  }

  /** Missing parents are made. `guard` may refuse at the last moment, and `also` joins the transaction that records it. */
  async put(
    items: AsyncIterable<Step> | Iterable<Step>,
    intent?: string,
    { guard, also }: { guard?: (state: TreeState) => void; also?: () => void } = {},
  ): Promise<Entry[]> {
    const { catalog, bases, workspace, branches, quota, meter, idempotency } = this.#parts;
    const made = idempotency.recall<Entry[]>('write');
    if (made) return made;
    await using contents = workspace.contents(this.#branch.tree, this.#branch);
    const room = { box: await quota.roomOnBox(isOwner(this.#lease)), budget: meter.remaining(this.#lease).write_bytes };
    const stored: Stored<Step>[] = [];
    // A trial run refuses a bad item before its bytes are received.
    const trial = new Draft(workspace.state(branches.get(this.#branch.id)));
    let total = 0;
    let inQuota = 0;
    let measuredAt = 0;
    const pace = new Pace();
    for await (const item of items) {
      if (pace.isDue) await pace.rest();
      const replaced = trial.under.get(keyOf(item.path));
      await this.#step(trial, item);
      if (item.type !== 'file') {
        stored.push(item);
        continue;
      }
      const admit = (bytes: number): void => {
        if (bytes > room.budget) throw exhausted('write_bytes', room.budget);
        if (bytes > inQuota) inQuota = quota.require(this.#branch, bytes, replaced);
        if (bytes > room.box) throw boxIsFull();
      };
      admit(total + (item.size ?? 0));
      const isPerson = isOwner(this.#lease);
      const counted = async function* (): AsyncGenerator<Uint8Array> {
        for await (const chunk of item.bytes) {
          // Other uploads use the same room meanwhile.
          if (total - measuredAt > MEASURE_BYTES) room.box = (measuredAt = total) + (await quota.roomOnBox(isPerson));
          admit((total += chunk.length));
          yield chunk;
        }
      };
      const staged = await workspace.stage(this.#branch, counted());
      contents.adopt(staged);
      item.verify?.(staged.hash);
      stored.push({ ...item, hash: staged.hash, size: staged.size });
    }
    const seen: Write[] = [];
    const edit = async (draft: Draft): Promise<Entry[]> => {
      guard?.(draft.under);
      const entries: Entry[] = [];
      await each(stored, async (step) => {
        const { path, known } = step;
        const hash = step.type === 'move' ? draft.get(keyOf(step.from))?.hash : step.hash;
        if (known && this.#lease.scope.allows('write', keyOf(path)))
          seen.push(...baseForSave(this.#parts, branches.get(this.#branch.id), draft, { path, known, hash }, seen));
        const entry = await this.#step(draft, step);
        if (entry) entries.push(entry);
      });
      return entries;
    };
    const record = (branch: Branch): void => {
      for (const write of seen) bases.set(catalog.layer(branch.layer), write);
      also?.();
    };
    return await this.#change(edit, { contents, intent, record });
  }

  get branch(): Branch {
    return this.#branch;
  }

  /** A whole file of text, in the encoding and line ends of the one that it replaces. */
  async writeText(path: TreePath, text: string, options: { mode?: number; intent?: string }): Promise<Entry> {
    const { branches, workspace, comparer } = this.#parts;
    const bytes = await branches.queue(this.#branch.id, (branch) => {
      const entry = this.#lease.scope.allows('write', keyOf(path))
        ? workspace.state(branch).get(keyOf(path))
        : undefined;
      return entry?.type === 'file'
        ? textOver(entry, text, workspace.contents(branch.tree, branch), comparer)
        : Buffer.from(text);
    });
    const [entry] = await this.put(
      [{ type: 'file', path, mode: options.mode, bytes: [bytes], size: bytes.length }],
      options.intent,
    );
    comparer.expect(bytes);
    return present(entry, 'written entry');
  }

  /** Changes a text file, keeping its encoding. With `orNew`, one that is missing counts as empty. */
  revise(
    path: TreePath,
    revision: (text: string) => string,
    options: { intent?: string; orNew?: boolean },
  ): Promise<Entry> {
    const { labels, quota } = this.#parts;
    return this.#change(
      async (draft, contents) => {
        const entry = options.orNew && !draft.get(keyOf(path)) ? undefined : this.#existing(draft, path);
        const { text, charset } = entry
          ? await textToRevise(entry, contents)
          : { text: '', charset: charsetOf(Buffer.alloc(0)) };
        // Whether text occurs says something of the file, so an edit taints as a read does.
        if (entry && !options.orNew)
          labels.noteRead(this.#lease, entry.path, labels.of(this.#branch.tree, [entry.key]));
        const bytes = encodeText(revision(text), charset);
        if (bytes.length > (await quota.roomOnBox(isOwner(this.#lease)))) throw boxIsFull();
        return this.#putOne(draft, { path, type: 'file', bytes: [], ...contents.add(bytes) });
      },
      { intent: options.intent },
    );
  }

  /** Hidden entries stay, with the folders that hold them, and are not reported. */
  delete(path: TreePath, recursive: boolean, intent?: string): Promise<number> {
    return this.#change(
      async (draft) => {
        const top = this.#existing(draft, path);
        if (top.key === ROOT) throw invalid('path', 'the top folder cannot be deleted. Delete what is in it.');
        if (!recursive && (await holdsAny(draft, top, (entry) => this.#lease.scope.sees(entry))))
          throw invalid('recursive', `${path} is not empty. Set it to delete the contents too.`);
        const entries = await subtree(draft, top, (entry) => this.#lease.scope.sees(entry));
        await draft.removeAll(entries);
        return entries.length;
      },
      { intent },
    );
  }

  move(from: TreePath, to: TreePath, intent?: string): Promise<Entry> {
    return this.#change((draft) => this.#move(draft, from, to), { intent });
  }

  async #move(draft: Draft, from: TreePath, to: TreePath): Promise<Entry> {
    const top = this.#existing(draft, from, false);
    this.#authorize(draft, to);
    if (draft.get(keyOf(to))) {
      throw new NasError('already_exists', `${to} already exists. Delete it first, or use another name.`, {
        path: to,
      });
    }
    if (isWithin(keyOf(to), top.key)) throw invalid('to', 'a folder cannot move into itself.');
    if (top.type === 'directory') this.#parts.freeze.requireThawedBeneath(this.#branch, top.key);
    const authorize = (path: TreePath): void => this.#parts.trust.authorize(this.#lease, 'write', path);
    return moveEntry(draft, top, to, { scope: this.#lease.scope, authorize, now: this.#parts.clock.now() });
  }

  async #step(draft: Draft, step: Stored<Step>): Promise<Entry | undefined> {
    if (step.type === 'file' || step.type === 'directory' || step.type === 'symlink') return this.#putOne(draft, step);
    const { path } = step;
    if (step.type === 'prune') return void (await this.#prune(draft, keyOf(path)));
    this.#authorize(draft, path);
    const entry = draft.get(keyOf(path));
    if (step.type === 'attributes') {
      if (entry && entry.key !== ROOT)
        draft.put({ ...entry, mode: step.mode ?? entry.mode, mtime: step.mtime ?? entry.mtime });
      return undefined;
    }
    if (entry && (entry.key === ROOT || (await holdsAny(draft, entry, (child) => this.#lease.scope.sees(child)))))
      throw new NasError('already_exists', `${path} is not empty.`, { path, errno: 'ENOTEMPTY' });
    if (entry) await draft.removeAll([entry]);
    return step.type === 'move' ? this.#move(draft, step.from, path) : undefined;
  }

  async #prune(draft: Draft, key: PathKey): Promise<void> {
    const folder = draft.get(key);
    if (folder?.type !== 'directory' || key === ROOT || !this.#lease.scope.allows('write', parentOf(key))) return;
    if (!this.#parts.freeze.gateAt(this.#branch, key)) await draft.removeAll([folder]);
  }

  /** A file in the way that the lease cannot see must not be named in an error. */
  #authorize(draft: Draft, path: TreePath): void {
    const key = keyOf(path);
    this.#parts.trust.authorize(this.#lease, 'write', path);
    const blocker = draft.get(parentOf(key))?.type === 'directory' ? undefined : blockerOf(draft, key);
    if (blocker && !this.#lease.scope.sees(blocker)) throw notFound(path);
    if (blocker) throw notADirectory(blocker);
    this.#parts.freeze.requireThawed(this.#branch, key);
  }

  #existing(draft: Draft, path: TreePath, mustBeFresh = true): Entry {
    this.#authorize(draft, path);
    const entry = draft.get(keyOf(path));
    if (!entry) throw notFound(path);
    if (mustBeFresh) this.#parts.reads.requireFresh(this.#lease, entry.key, path, entry);
    return entry;
  }

  #putOne(draft: Draft, item: Stored): Entry {
    const { path, type } = item;
    const key = keyOf(path);
    const now = this.#parts.clock.now();
    this.#authorize(draft, path);
    const existing = draft.get(key);
    if (existing && existing.type !== type) {
      const what = { file: 'a file', directory: 'a folder', symlink: 'a symbolic link, which the box never follows' }[
        existing.type
      ];
      throw new NasError('already_exists', `${path} is ${what}. Delete it first, or use another path.`, { path });
    }
    if (existing?.key === ROOT) return existing;
    if (type === 'file' && !this.#gateway) this.#parts.reads.requireFresh(this.#lease, key, path, draft.under.get(key));
    const fresh = { ...newDirectory(path, now), type, mode: { file: 0o644, directory: 0o755, symlink: 0o777 }[type] };
    const entry = { ...(existing ?? fresh), hash: item.hash ?? null, size: item.size ?? 0 };
    if (type === 'symlink') Object.assign(entry, { target: item.target, size: Buffer.byteLength(item.target) });
    const unchanged = existing?.hash === entry.hash && existing.target === entry.target;
    const mode = type === 'symlink' ? entry.mode : (item.mode ?? entry.mode);
    return draft.place({ ...entry, mode, mtime: item.mtime ?? (unchanged ? entry.mtime : now) }, path, now);
  }

  #change<Result>(
    edit: (draft: Draft, contents: Contents) => Promise<Result> | Result,
    options: { contents?: Contents; intent: string | undefined; record?: (branch: Branch) => void },
  ): Promise<Result> {
    const { branches, workspace, trust, freeze, quota, meter, reads, idempotency } = this.#parts;
    return branches.queue(this.#branch.id, async (branch) => {
      const made = idempotency.recall<Result>('write');
      if (made !== undefined) return made;
      this.#lease = workspace.leaseOn(trust.reconfirm(this.#lease), branch);
      trust.authorizeBranchWrite(this.#lease, branches.requireActive(branch));
      await workspace.reconcile(branch);
      await using own = workspace.contents(branch.tree, branch);
      const contents = options.contents ?? own;
      const state = workspace.state(branch);
      const draft = new Draft(state);
      const result = await edit(draft, contents);
      const differences = await draft.differences();
      await quota.requirePaths(state, differences);
      // A mount refuses such a name itself, before it acknowledges the save. An import takes a folder as it is.
      if (!this.#gateway?.mount && branch.kind !== 'import')
        await requireDistinctNames(draft, differences, this.#lease.scope);
      const leaving = new Map<string, string | null>();
      const anyFrozen = freeze.any(branch);
      await each(differences, ({ before, after }) => {
        if (before) leaving.set(before.node, before.hash);
        for (const entry of anyFrozen ? [before, after] : []) if (entry) freeze.requireThawed(branch, entry.key);
      });
      const written = await filter(differences, ({ after }) => after?.hash && leaving.get(after.node) !== after.hash);
      const bytes = written.reduce((sum, { after }) => sum + (after?.size ?? 0), 0);
      quota.require(branch, bytes, written.length === 1 ? written[0]?.before : undefined);
      meter.spend(this.#lease, 'write_bytes', bytes);
      const also = (): void => {
        quota.charge(branch, bytes);
        if (options.intent) branches.update(branch.id, { intent: options.intent });
        options.record?.(branch);
      };
      const receipt = idempotency.receipt('write', result);
      await workspace.apply(branch, differences, contents, { also, by: this.#gateway?.mount, receipt });
      await reads.noteOwn(this.#lease, workspace.state(branch), differences);
      return result;
    });
  }
}
