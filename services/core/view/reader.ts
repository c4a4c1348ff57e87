import type { Readable } from 'node:stream';
import type { ByteRange } from '../../storage/engine.ts';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Commit, Catalog } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import type { Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import { sameContent, slotOf, identical, type Entry } from '../catalog/entry.ts';
import type { Version } from '../formats/documents.ts';
import { invalid, NasError, notADirectory, notFound } from '../base/errors.ts';
import { keyOf, nameOf, parentOf, type PathKey, type TreePath } from '../base/paths.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Lines } from './pages.ts';
import { descend } from '../catalog/descend.ts';
import { formatPointer, type Pointer } from './pointers.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Trust } from '../trust/trust.ts';
import type { Meter } from '../trust/meter.ts';
import type { Labels } from '../trust/labels.ts';
import type { Reads } from '../trust/reads.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Past } from '../catalog/past.ts';
import { trailTo, blockerOf } from '../catalog/tree.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import type { Scope } from '../trust/scope.ts';
import { Ticket } from '../trust/ticket.ts';
import { filter, gather, Pace } from '../../storage/slices.ts';

export interface ReaderParts {
  ledger: Ledger;
  catalog: Catalog;
  past: Past;
  leases: Leases;
  unmerged: Unmerged;
  trust: Trust;
  meter: Meter;
  labels: Labels;
  reads: Reads;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  name: () => string;
}

export interface Listed {
  entry: Entry;
  labels: string[];
  reviewStatus: 'unreviewed' | 'auto_merged' | 'approved';
}

/** A folder at one moment, as a lease sees it. */
export interface Browsing {
  top: Entry;
  scope: Scope;
  /** Down to `depth`, each folder before its contents, after the entry with these names. It has gaps, so no step is long. */
  entries(this: void, depth: number, after?: string[]): Iterable<Entry | undefined>;
  describe(this: void, entry: Entry): Listed;
  find(this: void, key: PathKey): Entry | undefined;
  /** The tree itself, if the lease sees everything in this folder. */
  readonly unfiltered: LayerState | undefined;
}

export interface OpenFile {
  entry: Entry;
  streams: Readable[];
}

/** The caller passes whatever it hands on through `account`. */
export interface Located extends Version {
  /** Where these bytes can be found again. */
  commit: Commit;
}

/** So few are looked up within one slice, and need not wait for a write. */
const FEW_PATHS = 20;

function unknownCommit(id: string): NasError {
  return new NasError('not_found', `There is no commit ${id}. Use one from a pointer, a checkpoint or a merge.`, {
    problem: 'change_gone',
  });
}

/** Spellings that a person, or a model, would take for one name. */
function looksLike(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\u2018\u2019]/g, "'")
    .replace(/\s+/g, ' ')
    .trim();
}

/** The reading half of a view: a branch, or main, as one lease may see it. */
export class Reader {
  /** With its grants named as they are in this view. */
  readonly lease: Lease;
  /** Undefined for main. */
  readonly branch: Branch | undefined;
  readonly #parts: ReaderParts;

  constructor(parts: ReaderParts, lease: Lease, branch: Branch | undefined) {
    this.#parts = parts;
    this.lease = branch ? parts.workspace.leaseOn(lease, branch) : parts.leases.asOf(lease, Infinity);
    this.branch = branch;
  }

  /** Undefined for what is missing or not granted. */
  stat(path: TreePath, state = this.state()): Entry | undefined {
    const entry = state.get(keyOf(path));
    return entry && this.lease.scope.allows('list', entry.key) ? entry : undefined;
  }

  /** Of many paths, as they are at one moment. */
  statAll(paths: TreePath[]): Promise<(Entry | null)[]> {
    const look = (): Promise<(Entry | null)[]> => {
      const state = this.state();
      return gather(paths, (path) => this.stat(path, state) ?? null);
    };
    return this.branch && paths.length > FEW_PATHS ? this.#parts.branches.queue(this.branch.id, look) : look();
  }

  /** A folder's entries after the name `after`. A file lists as itself, and a folder that is only the way in is bare. */
  *list(path: TreePath, after?: string, commit?: string): Generator<Listed> {
    const { entries, describe } = this.browse(path, commit);
    for (const entry of entries(1, after === undefined ? [] : [after])) if (entry) yield describe(entry);
  }

  browse(path: TreePath, commit?: string): Browsing {
    return this.browser(commit)(path);
  }

  /** For browsing many paths at one moment. */
  browser(commit?: string): (path: TreePath) => Browsing {
    const past = commit === undefined ? undefined : this.#commit(commit);
    const { scope } = this.leaseAt(past);
    const state = past ? this.#parts.catalog.stateAt(past) : this.state();
    const labelsOf = this.labelReader(state);
    const isShown = (entry: Entry): boolean => scope.sees(entry) && this.survivedUntilGrant(entry, past);
    const shown = (entry: Entry): Entry =>
      scope.allows('list', entry.key) ? entry : { ...entry, mtime: 0, mode: 0o755 };
    const isSinceGrant = !past || past.seq >= this.lease.granted_seq;
    return (path) => {
      const top = shown(this.#find(state, 'list', path, past));
      return {
        top,
        scope,
        entries: (depth, after = []) =>
          top.type === 'directory'
            ? descend(state, top, { depth, after, isShown }).map((entry) => entry && shown(entry))
            : [top],
        describe: (entry) =>
          scope.allows('list', entry.key)
            ? { entry, labels: labelsOf(entry), reviewStatus: this.reviewStatus(entry, state) }
            : { entry, labels: [], reviewStatus: 'approved' },
        find(key) {
          const entry = state.get(key);
          return entry && isShown(entry) ? shown(entry) : undefined;
        },
        get unfiltered() {
          return isSinceGrant && scope.allows('list', top.key) && !scope.hiddenIn(top.key).length ? state : undefined;
        },
      };
    };
  }

  /** The version of a file that this view has, or had in `commit`, in a commit that a pointer may name. */
  async locate(path: TreePath, commit?: string): Promise<Located> {
    const { catalog, branches, workspace, mainline } = this.#parts;
    if (commit !== undefined) {
      const past = this.#commit(commit);
      return this.#located(this.#file(catalog.stateAt(past), path, past), past);
    }
    if (!this.branch) return this.#located(this.#file(this.state(), path), mainline.head(this.lease.tree));
    return branches.queue(this.branch.id, async (branch) => {
      const state = workspace.state(branch);
      const entry = this.#file(state, path);
      if (identical(state.base?.get(entry.key), entry)) return this.#located(entry, workspace.base(branch));
      const since = Math.max(...trailTo(state, entry.key).map((step) => state.since(slotOf(step)) ?? 0));
      return this.#located(entry, await this.#cite(branch, since));
    });
  }

  /** A commit that a pointer may name, for a version that this view had a moment ago. */
  async commitOf(entry: Entry): Promise<Commit> {
    const { entry: now, commit } = await this.locate(entry.path);
    if (now.hash === entry.hash) return commit;
    throw new NasError('stale_read', `${entry.path} changed during this call. Repeat it.`, {
      problem: 'path_changed',
      path: entry.path,
    });
  }

  /** For asking about many paths. Unfiltered, like `state`. */
  lookUp(): (key: PathKey) => Entry | undefined {
    let state: LayerState | undefined;
    return (key) => (state ??= this.state()).get(key);
  }

  /** The version that a pointer names. One from another lease's branch exists only if it reached main. */
  follow({ path, commit: id }: Pointer): Located {
    const { catalog, past, branches, trust, mainline } = this.#parts;
    const key = keyOf(path);
    const commit = catalog.findCommit(id);
    trust.authorize(this.leaseAt(commit?.tree === this.lease.tree ? commit : undefined), 'read', path);
    if (commit?.tree !== this.lease.tree) throw unknownCommit(id);
    const { branch } = catalog.layer(commit.layer);
    const entry = catalog.stateAt(commit).get(key);
    if (!entry && past.isForgotten(commit.tree, key)) {
      throw new NasError('evidence_expired', `${path} was forgotten at the owner's wish.`, {
        problem: 'note_forgotten',
        path,
      });
    }
    if (branch === null || trust.seesBranch(this.lease, branches.get(branch)))
      return this.#located(this.#file(catalog.stateAt(this.#commit(id)), path, commit), commit);
    const merged = entry && past.mergesOf(mainline.tree(commit.tree).layer, entry);
    const isKnown = (version: { entry: Entry; commit: Commit }): boolean =>
      this.leaseAt(version.commit).scope.allows('read', version.entry.key) &&
      this.survivedUntilGrant(version.entry, version.commit);
    if (!entry || !merged?.some(isKnown)) throw unknownCommit(id);
    return this.#located(entry, commit);
  }

  /** What the branch itself has made of a path, or else what main's head has, which may be newer than its base. */
  latest(key: PathKey): Entry | undefined {
    return this.holder(key).state().get(key);
  }

  /** The view that has the latest version of a path: this one, or main. */
  holder(key: PathKey): Reader {
    const { unmerged, branches, leases } = this.#parts;
    // Main may have something else, which is not this lease's, under the name that a granted folder has here.
    const hasMovedAway =
      !leases.asOf(this.lease, Infinity).scope.allows('list', key) && this.lease.scope.allows('list', key);
    const isOwn = this.branch && (hasMovedAway || unmerged.at(branches.get(this.branch.id), key));
    return isOwn ? this : new Reader(this.#parts, this.lease, undefined);
  }

  /**
   * Opens byte ranges of one version of a file, and makes no commit. The caller passes whatever it hands on through
   * `account`, and destroys the streams.
   */
  open(path: TreePath, options: { commit?: string; ranges: (entry: Entry) => ByteRange[] }): Promise<OpenFile> {
    const { catalog } = this.#parts;
    const past = options.commit === undefined ? undefined : this.#commit(options.commit);
    return this.#withContents(past ? catalog.layer(past.layer).branch : this.branch?.id, async (contents) => {
      const entry = this.#file(past ? catalog.stateAt(past) : this.state(), path, past);
      const streams: Readable[] = [];
      for (const range of options.ranges(entry)) streams.push(await contents.open(entry, range));
      return { entry, streams };
    });
  }

  /** Charges bytes that leave the box to the lease's budget, its run's read manifest and its taint. */
  account(entry: Entry, bytes: number, glimpse = false): void {
    const { ledger, meter, reads, labels } = this.#parts;
    if (isOwner(this.lease)) return;
    ledger.lazily(() => {
      meter.spend(this.lease, 'read_bytes', bytes);
      reads.record(this.lease, this.branch?.run_id ?? this.lease.run_id, entry, bytes, glimpse);
      labels.noteRead(this.lease, entry.path, this.labelReader()(entry));
    });
  }

  /** For a call that tells something of a file's content, and hands none of it on. */
  taintBy(entry: Entry): void {
    this.#parts.labels.noteRead(this.lease, entry.path, this.labelReader()(entry));
  }

  /** A stream's chunks, for as long as the lease stands. */
  async *whileValid(stream: Readable, ticket = Ticket.current(), pace = new Pace()): AsyncGenerator<Buffer> {
    ticket?.vacate();
    for await (const chunk of stream) {
      this.#parts.trust.reconfirm(this.lease);
      yield chunk as Buffer;
      if (pace.isDue) await pace.rest();
    }
  }

  /** Of this view's changes, or of those that a commit of main made. */
  visible(changes: Change[], commit?: Commit): Promise<Change[]> {
    const [earlier, later] = [1, 0].map(
      (back) => (commit ? this.#parts.leases.asOf(this.lease, commit.seq - back) : this.lease).scope,
    );
    const sees = (scope: Scope | undefined, entry: Entry | undefined): boolean =>
      !entry || !!scope?.allows('list', entry.key) || !!scope?.leadsIn(entry.key);
    return filter(changes, ({ before, after }) => sees(earlier, before) && sees(later, after));
  }

  /** Main's last merge before a commit's number that touched a path. Unfiltered, like `state`. */
  lastMerge(key: PathKey, before: number): Commit | undefined {
    const { past, mainline } = this.#parts;
    return past.history(mainline.tree(this.lease.tree).layer, key, before, 1)[0];
  }

  leaseIn(commit: string | undefined): Lease {
    return commit === undefined || this.lease.moved_seq === 0 ? this.lease : this.leaseAt(this.#commit(commit));
  }

  /** With its grants named as they are in a commit, of main or of a branch. */
  leaseAt(commit: Commit | undefined): Lease {
    if (!commit || this.lease.moved_seq === 0) return this.lease;
    const state = this.#parts.catalog.stateAt(commit);
    return this.#parts.leases.asOf(this.lease, (state.base ?? state).seq);
  }

  pointer({ path }: Entry, commit: Commit, lines?: Lines): string {
    return formatPointer(this.#parts.name(), { path, commit: commit.id, lines });
  }

  /** Unfiltered: whoever looks at it asks the lease's scope. */
  state(): LayerState {
    const { workspace, branches, catalog, mainline } = this.#parts;
    return this.branch
      ? workspace.state(branches.get(this.branch.id))
      : catalog.stateAt(mainline.head(this.lease.tree));
  }

  /** A commit of this tree's main, or of a branch that the lease may see. */
  #commit(id: string): Commit {
    const { catalog, branches, trust } = this.#parts;
    const commit = catalog.findCommit(id);
    const layer = commit && catalog.layer(commit.layer);
    if (
      !commit ||
      !layer ||
      commit.tree !== this.lease.tree ||
      (layer.branch && !trust.seesBranch(this.lease, branches.get(layer.branch)))
    ) {
      throw unknownCommit(id);
    }
    if (!layer.kept && !commit.cited)
      throw new NasError('evidence_expired', `The commit ${id} is no longer kept.`, { problem: 'version_gone' });
    return commit;
  }

  /** History shows a lease no file that was deleted before it was granted. */
  survivedUntilGrant(entry: Entry, past: Commit | undefined): boolean {
    const { catalog, leases } = this.#parts;
    const layer = past && catalog.layer(past.layer);
    if (!past || !layer || layer.branch !== null || past.seq >= this.lease.granted_seq) return true;
    const then = catalog.state(layer, this.lease.granted_seq).byNode(entry.node);
    return (
      then !== undefined &&
      leases.asOf(this.lease, this.lease.granted_seq).scope.sees(then) &&
      (then.size > 0 || entry.size === 0)
    );
  }

  #find(state: LayerState, action: 'list' | 'read', path: TreePath, past: Commit | undefined): Entry {
    const lease = this.leaseAt(past);
    const sees = (entry: Entry | undefined): entry is Entry =>
      entry !== undefined && lease.scope.sees(entry) && this.survivedUntilGrant(entry, past);
    const key = keyOf(path);
    const entry = state.get(key);
    const isWayIn = !lease.scope.allows('list', key) && lease.scope.leadsIn(key);
    if (!isWayIn || sees(entry)) this.#parts.trust.authorize(lease, action, path);
    if (sees(entry)) return entry;

    const blocker = blockerOf(state, key);
    if (sees(blocker)) throw notADirectory(blocker);
    const folder = state.get(parentOf(key));
    let budget = 5000;
    for (const sibling of folder ? state.list(folder) : []) {
      if (budget-- === 0) break;
      if (looksLike(nameOf(sibling.key)) !== looksLike(nameOf(key)) || !sees(sibling)) continue;
      const message = `${path} was not found. Did you mean ${sibling.path}? Copy that name exactly.`;
      throw new NasError('not_found', message, { problem: 'path_missing', path, suggestion: sibling.path });
    }
    throw notFound(path);
  }

  /** What the branch moved, by itself or in its folder, still has the labels of where it came from. */
  labelReader(state = this.state()): (entry: Pick<Entry, 'key' | 'node'>) => string[] {
    const { labels } = this.#parts;
    const labelsOf = labels.reader(this.lease.tree);
    const base = state.base && !state.isBare() ? state.base : undefined;
    return ({ key, node }) => labelsOf(key, base?.byNode(node)?.key ?? key);
  }

  reviewStatus(entry: Entry, state = this.state()): Listed['reviewStatus'] {
    const { catalog, mainline } = this.#parts;
    let [main, slot] = [state.base ?? state, slotOf(entry)];
    if (state.base && state.touches(slot)) {
      main = catalog.stateAt(mainline.head(this.lease.tree));
      const merged = main.get(entry.key);
      if (!merged || !sameContent(merged, entry)) return 'unreviewed';
      slot = slotOf(merged);
    }
    return catalog.commitAt(main.layer, main.since(slot) ?? 0)?.approved_by ? 'approved' : 'auto_merged';
  }

  #file(state: LayerState, path: TreePath, past?: Commit): Entry {
    const entry = this.#find(state, 'read', path, past);
    if (entry.type === 'directory')
      throw invalid('path', `${entry.path} is a folder. List it instead.`, {
        problem: 'path_is_folder',
        path: entry.path,
      });
    if (entry.type === 'symlink') {
      throw invalid('path', `${entry.path} is a symbolic link to ${entry.target}, and the box never follows one.`, {
        problem: 'path_is_link',
        path: entry.path,
      });
    }
    return entry;
  }

  #located(entry: Entry, commit: Commit): Located {
    const { branch } = this.#parts.catalog.layer(commit.layer);
    return {
      entry,
      commit,
      asker: this.lease.family,
      open: (range) => this.#withContents(branch, (contents) => contents.open(entry, range)),
      load: () => this.#withContents(branch, (contents) => contents.load(entry)),
    };
  }

  /** In the branch's queue, since a write must not replace a file between finding its row and opening it. */
  #withContents<Result>(id: number | null | undefined, work: (contents: Contents) => Promise<Result>): Promise<Result> {
    const { branches, workspace } = this.#parts;
    const { tree } = this.lease;
    return id ? branches.queue(id, (branch) => work(workspace.contents(tree, branch))) : work(workspace.contents(tree));
  }

  async #cite(branch: Branch, since: number): Promise<Commit> {
    const { catalog, workspace, ledger } = this.#parts;
    const last = catalog.commitAt(branch.layer, catalog.layer(branch.layer).seq - 1);
    const commit = last && last.seq >= since ? last : await workspace.seal(branch);
    if (commit.cited !== 2) ledger.lazily(() => catalog.updateCommit(commit.id, { cited: 2 }));
    return commit;
  }
}
