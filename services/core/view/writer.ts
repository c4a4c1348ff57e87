import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import type { Bases } from '../branches/workspace.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { newDirectory, newNode, requireFewEnough, subtree, type Entry, type TreeState } from '../catalog/entry.ts';
import { boxIsFull, invalid, NasError, notADirectory, notFound, present } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { ancestorsOf, isWithin, keyOf, parentOf, rebase, ROOT, type PathKey, type TreePath } from '../paths.ts';
import { decodeText, encodeText } from '../text.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { exhausted } from '../trust/meter.ts';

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

type Stored<Base = Item> = Base & { hash?: string; size?: number };

/** The writing half of a view. Each call changes the branch wholly or not at all. */
export class Writer {
  readonly #box: Box;
  readonly #branch: Branch;
  /** A mount, Git or S3 keeps track of what its client has seen, so its saves are not refused as stale. */
  readonly #gateway: { mount?: string } | undefined;
  #lease: Lease;

  constructor(box: Box, lease: Lease, branch: Branch | undefined, gateway?: { mount?: string }) {
    this.#gateway = gateway;
    this.#box = box;
    this.#lease = lease;
    this.#branch = box.trust.authorizeBranchWrite(lease, branch);
  }

  /** Missing parents are made. `guard` may refuse at the last moment, and `also` joins the transaction that records it. */
  async put(
    items: AsyncIterable<Step> | Iterable<Step>,
    intent?: string,
    { guard, also }: { guard?: (state: TreeState) => void; also?: () => void } = {},
  ): Promise<Entry[]> {
    const { workspace, branches, quota, meter } = this.#box;
    await using contents = workspace.contents(this.#branch.tree, this.#branch);
    const room = { box: await quota.roomOnBox(isOwner(this.#lease)), budget: meter.remaining(this.#lease).write_bytes };
    const stored: Stored<Step>[] = [];
    // A trial run refuses a bad item before its bytes are received.
    const trial = new Draft(workspace.state(branches.get(this.#branch.id)));
    let total = 0;
    let inQuota = 0;
    for await (const item of items) {
      const replaced = trial.under.get(keyOf(item.path));
      this.#step(trial, item);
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
      const counted = async function* (): AsyncGenerator<Uint8Array> {
        for await (const chunk of item.bytes) {
          admit((total += chunk.length));
          yield chunk;
        }
      };
      const staged = await workspace.stage(this.#branch, counted());
      contents.adopt(staged);
      item.verify?.(staged.hash);
      stored.push({ ...item, hash: staged.hash, size: staged.size });
    }
    const bases: Bases = new Map();
    const edit = (draft: Draft): Entry[] => {
      guard?.(draft.under);
      return stored.flatMap((step) => {
        if (step.known) this.#rebase(draft, step.path, step.known, bases);
        return this.#step(draft, step) ?? [];
      });
    };
    const record = (branch: Branch): void => {
      workspace.setBases(branch.layer, bases);
      also?.();
    };
    return await this.#change(edit, { contents, intent, record });
  }

  /** Replaces text that occurs exactly once, keeping the file's encoding and line endings. */
  edit(path: TreePath, oldText: string, newText: string, intent?: string): Promise<Entry> {
    return this.#change(
      async (draft, contents) => {
        const entry = this.#existing(draft, path);
        if (entry.size > LIMITS.textBytes) {
          throw new NasError(
            'too_large',
            `Only files of up to ${LIMITS.textBytes} bytes can be edited. Write it whole.`,
          );
        }
        const decoded = entry.type === 'file' ? decodeText(await contents.load(entry)) : undefined;
        if (!decoded) throw invalid('path', `${path} is not UTF-8 or UTF-16 text. Write it whole, as base64.`);
        const { text, charset } = decoded;
        const crlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text);
        const [from, to] = [oldText, newText].map((part) => (crlf ? part.replace(/\r?\n/g, '\r\n') : part)) as [
          string,
          string,
        ];
        const at = text.indexOf(from);
        // Whether text occurs says something of the file, so an edit taints as a read does.
        this.#box.labels.noteRead(this.#lease, entry.path, this.#box.labels.of(this.#branch.tree, [entry.key]));
        if (at < 0)
          throw invalid('old_text', `it does not occur in ${path}. Read the file, and copy the text exactly.`);
        if (text.includes(from, at + 1))
          throw invalid('old_text', `it occurs more than once in ${path}. Add the text around it.`);
        const bytes = encodeText(text.slice(0, at) + to + text.slice(at + from.length), charset);
        if (bytes.length > (await this.#box.quota.roomOnBox(isOwner(this.#lease)))) throw boxIsFull();
        return this.#putOne(draft, { path, type: 'file', bytes: [], ...contents.add(bytes) });
      },
      { intent },
    );
  }

  /** Hidden entries stay, with the folders that hold them, and are not reported. */
  delete(path: TreePath, recursive: boolean, intent?: string): Promise<number> {
    return this.#change(
      (draft) => {
        const top = this.#existing(draft, path);
        if (top.key === ROOT) throw invalid('path', 'the top folder cannot be deleted. Delete what is in it.');
        const entries = subtree(draft, top.key, (entry) => this.#lease.scope.sees(entry));
        if (entries.length > 1 && !recursive)
          throw invalid('recursive', `${path} is not empty. Set it to delete the contents too.`);
        this.#removeAll(draft, entries);
        return entries.length;
      },
      { intent },
    );
  }

  move(from: TreePath, to: TreePath, intent?: string): Promise<Entry> {
    return this.#change((draft) => this.#move(draft, from, to), { intent });
  }

  #move(draft: Draft, from: TreePath, to: TreePath): Entry {
    const top = this.#existing(draft, from, false);
    this.#authorize(draft, to);
    if (draft.get(keyOf(to))) {
      throw new NasError('already_exists', `${to} already exists. Delete it first, or use another name.`, {
        path: to,
      });
    }
    if (isWithin(keyOf(to), top.key)) throw invalid('to', 'a folder cannot move into itself.');
    const entries = subtree(draft, top.key, (entry) => this.#lease.scope.sees(entry));
    requireFewEnough(2 * entries.length, `A move counts twice. Move what is in ${from} in parts.`);
    this.#removeAll(draft, entries);
    for (const entry of entries) {
      const path = rebase(entry.path, top.path, to);
      this.#box.trust.authorize(this.#lease, 'write', path);
      draft.place(draft.get(entry.key) ? { ...entry, node: newNode() } : entry, path, this.#box.clock.now());
    }
    return present(draft.get(keyOf(to)), 'moved entry');
  }

  #step(draft: Draft, step: Stored<Step>): Entry | undefined {
    if (step.type === 'file' || step.type === 'directory' || step.type === 'symlink') return this.#putOne(draft, step);
    const { path } = step;
    if (step.type === 'prune') return void this.#prune(draft, keyOf(path));
    this.#authorize(draft, path);
    const entry = draft.get(keyOf(path));
    if (step.type === 'attributes') {
      if (entry && entry.key !== ROOT)
        draft.set(entry.key, { ...entry, mode: step.mode ?? entry.mode, mtime: step.mtime ?? entry.mtime });
      return undefined;
    }
    if (entry && (entry.key === ROOT || draft.children(entry.key).some((child) => this.#lease.scope.sees(child))))
      throw new NasError('already_exists', `${path} is not empty.`, { path, errno: 'ENOTEMPTY' });
    if (entry) this.#removeAll(draft, [entry]);
    return step.type === 'move' ? this.#move(draft, step.from, path) : undefined;
  }

  /**
   * A save over a version that its client never saw would lose that version. Making the one that it did see the path's
   * merge base turns the save into a merge or a conflict.
   */
  #rebase(draft: Draft, path: TreePath, known: string[], bases: Bases): void {
    const { workspace, branches, catalog } = this.#box;
    const key = keyOf(path);
    const branch = branches.get(this.#branch.id);
    const state = workspace.state(branch);
    const stored = state.get(key);
    // An editor may have moved the old file aside first.
    const current = stored ?? state.base?.get(key);
    if (current?.type !== 'file' || !this.#lease.scope.allows('write', key) || current.hash === known[0]) return;
    if (draft.get(key)?.hash === known[0] || (!stored && workspace.bases(branch).has(key))) return;
    if (stored && workspace.differsAt(branch, key)) {
      const message = `${path} changed in this branch since the mount read it. Read it again, then redo the change.`;
      throw new NasError('stale_read', message, { path, errno: 'ESTALE' });
    }
    const main = workspace.base(branch).layer;
    const [seen] = known.flatMap((hash) => catalog.mergesOf(main, { ...current, hash }));
    bases.set(key, seen && { ...current, hash: seen.entry.hash, size: seen.entry.size });
  }

  #prune(draft: Draft, key: PathKey): void {
    const { scope } = this.#lease;
    const isSpare = draft.get(key)?.type === 'directory' && key !== ROOT && scope.allows('write', parentOf(key));
    if (isSpare && !this.#box.freeze.of(this.#branch).has(key) && draft.isEmpty(key)) draft.set(key, undefined);
  }

  #removeAll(draft: Draft, entries: Entry[]): void {
    for (const { key, type } of entries.toReversed()) {
      if (type !== 'directory' || draft.children(key).length === 0) draft.set(key, undefined);
    }
  }

  /** A file in the way that the lease cannot see must not be named in an error. */
  #authorize(draft: Draft, path: TreePath): void {
    const key = keyOf(path);
    this.#box.trust.authorize(this.#lease, 'write', path);
    const blocker = ancestorsOf(key)
      .map((each) => draft.get(each))
      .find((entry) => entry?.type !== 'directory');
    if (blocker && !this.#lease.scope.sees(blocker)) throw notFound(path);
    if (blocker) throw notADirectory(blocker);
    this.#box.freeze.requireThawed(this.#branch, key);
  }

  #existing(draft: Draft, path: TreePath, mustBeFresh = true): Entry {
    this.#authorize(draft, path);
    const entry = draft.get(keyOf(path));
    if (!entry) throw notFound(path);
    if (mustBeFresh) this.#box.reads.requireFresh(this.#lease, entry.key, path, entry);
    return entry;
  }

  #putOne(draft: Draft, item: Stored): Entry {
    const { path, type } = item;
    const key = keyOf(path);
    const now = this.#box.clock.now();
    this.#authorize(draft, path);
    const existing = draft.get(key);
    if (existing && existing.type !== type) {
      const what = { file: 'a file', directory: 'a folder', symlink: 'a symbolic link, which the box never follows' }[
        existing.type
      ];
      throw new NasError('already_exists', `${path} is ${what}. Delete it first, or use another path.`, { path });
    }
    if (existing?.key === ROOT) return existing;
    if (type === 'file' && !this.#gateway) this.#box.reads.requireFresh(this.#lease, key, path, draft.under.get(key));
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
    const { branches, workspace, trust, freeze, quota, meter, reads } = this.#box;
    return branches.queue(this.#branch.id, async (branch) => {
      this.#lease = trust.reconfirm(this.#lease);
      trust.authorizeBranchWrite(this.#lease, branches.requireActive(branch));
      await workspace.reconcile(branch);
      await using own = workspace.contents(branch.tree, branch);
      const contents = options.contents ?? own;
      const state = workspace.state(branch);
      const draft = new Draft(state);
      const result = await edit(draft, contents);
      const differences = draft.differences();
      quota.requirePaths(state, differences);
      if (freeze.any(branch)) for (const { key } of differences) freeze.requireThawed(branch, key);

      const moved = new Map(differences.flatMap(({ before }) => (before ? [[before.node, before.hash] as const] : [])));
      const written = differences.filter(({ after }) => after?.hash && moved.get(after.node) !== after.hash);
      const bytes = written.reduce((sum, { after }) => sum + (after?.size ?? 0), 0);
      quota.require(branch, bytes, written.length === 1 ? written[0]?.before : undefined);
      meter.spend(this.#lease, 'write_bytes', bytes);
      const record = (): void => {
        quota.charge(branch, bytes);
        if (options.intent) branches.update(branch.id, { intent: options.intent });
        for (const { key, after } of differences) reads.noteOwn(this.#lease, key, after);
        options.record?.(branch);
      };
      await workspace.apply(branch, differences, contents, record, this.#gateway?.mount);
      if (branch.kind === 'personal') this.#box.personal.written(branch.id);
      return result;
    });
  }
}
