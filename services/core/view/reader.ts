import type { Readable } from 'node:stream';
import type { ByteRange } from '../../storage/engine.ts';
import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import type { Commit, LayerState } from '../catalog/catalog.ts';
import { keysOf, type Change } from '../catalog/changes.ts';
import { sameContent, type Entry } from '../catalog/entry.ts';
import { invalid, NasError, notADirectory, notFound } from '../errors.ts';
import { ancestorsOf, keyOf, nameOf, namesOf, parentOf, type TreePath } from '../paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';

export interface Listed {
  entry: Entry;
  labels: string[];
  reviewStatus: 'unreviewed' | 'auto_merged' | 'approved';
}

export interface OpenFile {
  entry: Entry;
  /** Where these bytes can be found again. */
  commit: Commit;
  streams: Readable[];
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
  readonly lease: Lease;
  /** Undefined for main. */
  readonly branch: Branch | undefined;
  readonly #box: Box;

  constructor(box: Box, lease: Lease, branch: Branch | undefined) {
    this.#box = box;
    this.lease = lease;
    this.branch = branch;
  }

  /** Undefined for what is missing or not granted. */
  stat(path: TreePath): Entry | undefined {
    const entry = this.#state().get(keyOf(path));
    return entry && this.lease.scope.allows('list', entry.key) ? entry : undefined;
  }

  /** A folder's entries after the name `after`. A file lists as itself, and a folder that is only the way in is bare. */
  *list(path: TreePath, after?: string, commit?: string): Generator<Listed> {
    const { scope } = this.lease;
    const past = commit === undefined ? undefined : this.#commit(commit);
    const state = past ? this.#box.catalog.stateAt(past) : this.#state();
    const top = this.#find(state, 'list', path, past);
    const labelsOf = this.#labelReader(state);
    for (const entry of top.type === 'directory' ? state.list(top.key, after) : [top]) {
      if (!scope.sees(entry) || !this.#survivedUntilGrant(entry, past)) continue;
      if (scope.allows('list', entry.key)) {
        yield { entry, labels: labelsOf(entry), reviewStatus: this.#reviewStatus(state, entry) };
      } else yield { entry: { ...entry, mtime: 0, mode: 0o755 }, labels: [], reviewStatus: 'approved' };
    }
  }

  /**
   * Opens byte ranges of one version of a file. The caller passes whatever it hands on through `account`, and destroys
   * the streams. With `cite`, the commit is one that a pointer may name.
   */
  open(
    path: TreePath,
    options: { commit?: string; cite?: boolean; ranges: (entry: Entry) => ByteRange[] },
  ): Promise<OpenFile> {
    const { branches, catalog, workspace, mainline } = this.#box;
    const past = options.commit === undefined ? undefined : this.#commit(options.commit);
    const ownerOfPast = past && catalog.layer(past.layer).branch;
    const id = past ? ownerOfPast : this.branch?.id;
    const open = async (branch?: Branch): Promise<OpenFile> => {
      const state = past ? catalog.stateAt(past) : this.#state();
      const entry = this.#find(state, 'read', path, past);
      if (entry.type === 'directory') throw invalid('path', `${entry.path} is a folder. List it instead.`);
      if (entry.type === 'symlink') {
        throw invalid('path', `${entry.path} is a symbolic link to ${entry.target}, and the box never follows one.`);
      }
      let commit = past ?? (branch ? workspace.base(branch) : mainline.head(this.lease.tree));
      if (!past && branch && options.cite && state.touches(entry.key))
        commit = await this.#cite(branch, state.since(entry.key));
      await using contents = workspace.contents(this.lease.tree, ...(branch ? [branch] : []));
      const streams: Readable[] = [];
      for (const range of options.ranges(entry)) streams.push(await contents.open(entry, range));
      return { entry, commit, streams };
    };
    // A write must not replace the file between finding its row and opening it.
    return id ? branches.queue(id, open) : open();
  }

  /** Charges bytes that leave the box to the lease's budget, its run's read manifest and its taint. */
  account(entry: Entry, bytes: number): void {
    const { ledger, meter, reads, labels } = this.#box;
    if (isOwner(this.lease)) return;
    ledger.lazily(() => {
      meter.spend(this.lease, 'read_bytes', bytes);
      reads.record(this.lease, this.branch?.run_id ?? this.lease.run_id, entry, bytes);
      labels.noteRead(this.lease, entry.path, this.#labelReader(this.#state())(entry));
    });
  }

  /** A stream's chunks, for as long as the lease stands. */
  async *whileValid(stream: Readable): AsyncGenerator<Buffer> {
    for await (const chunk of stream) {
      this.#box.trust.reconfirm(this.lease);
      yield chunk as Buffer;
    }
  }

  visible(changes: Change[]): Change[] {
    const { scope } = this.lease;
    return changes.filter((change) => keysOf(change).every((key) => scope.allows('list', key) || scope.leadsIn(key)));
  }

  pointer(entry: Entry, commit: Commit, lines?: { first: number; last: number }): string {
    const path = namesOf(entry.path).map(encodeURIComponent).join('/');
    return `nas://${this.#box.name()}/${path}@${commit.id}${lines ? `#L${lines.first}-L${lines.last}` : ''}`;
  }

  #state(): LayerState {
    const { workspace, branches, catalog, mainline } = this.#box;
    return this.branch
      ? workspace.state(branches.get(this.branch.id))
      : catalog.stateAt(mainline.head(this.lease.tree));
  }

  /** A commit of this tree's main, or of a branch that the lease may see. */
  #commit(id: string): Commit {
    const { catalog, branches, trust } = this.#box;
    const commit = catalog.findCommit(id);
    const layer = commit && catalog.layer(commit.layer);
    if (
      !commit ||
      !layer ||
      commit.tree !== this.lease.tree ||
      (layer.branch && !trust.seesBranch(this.lease, branches.get(layer.branch)))
    ) {
      throw new NasError('not_found', `There is no commit ${id}. Use one from a pointer, a checkpoint or a merge.`);
    }
    if (!layer.kept && !commit.cited) throw new NasError('evidence_expired', `The commit ${id} is no longer kept.`);
    return commit;
  }

  /** History shows a lease no file that was deleted before it was granted. */
  #survivedUntilGrant(entry: Entry, past: Commit | undefined): boolean {
    const { catalog } = this.#box;
    const layer = past && catalog.layer(past.layer);
    if (!past || !layer || layer.branch !== null || past.seq >= this.lease.granted_seq) return true;
    const then = catalog.state(layer, this.lease.granted_seq).byNode(entry.node);
    return then !== undefined && this.lease.scope.sees(then) && (then.size > 0 || entry.size === 0);
  }

  #find(state: LayerState, action: 'list' | 'read', path: TreePath, past: Commit | undefined): Entry {
    const sees = (entry: Entry | undefined): entry is Entry =>
      entry !== undefined && this.lease.scope.sees(entry) && this.#survivedUntilGrant(entry, past);
    const key = keyOf(path);
    const entry = state.get(key);
    const isWayIn = !this.lease.scope.allows('list', key) && this.lease.scope.leadsIn(key);
    if (!isWayIn || sees(entry)) this.#box.trust.authorize(this.lease, action, path);
    if (sees(entry)) return entry;

    const blocker = ancestorsOf(key)
      .map((each) => state.get(each))
      .find((each) => each?.type !== 'directory');
    if (sees(blocker)) throw notADirectory(blocker);
    let budget = 5000;
    for (const sibling of state.list(parentOf(key))) {
      if (budget-- === 0) break;
      if (looksLike(nameOf(sibling.key)) !== looksLike(nameOf(key)) || !sees(sibling)) continue;
      const message = `${path} was not found. Did you mean ${sibling.path}? Copy that name exactly.`;
      throw new NasError('not_found', message, { path, suggestion: sibling.path });
    }
    throw notFound(path);
  }

  /** A file that the branch moved still has the labels of where it came from. */
  #labelReader(state: LayerState): (entry: Entry) => string[] {
    const labelsOf = this.#box.labels.reader(this.lease.tree);
    return ({ key, node }) => labelsOf(key, (state.base && state.touches(key) && state.base.byNode(node)?.key) || key);
  }

  #reviewStatus(state: LayerState, entry: Entry): Listed['reviewStatus'] {
    const { catalog, mainline } = this.#box;
    let main = state.base ?? state;
    if (state.base && state.touches(entry.key)) {
      main = catalog.stateAt(mainline.head(this.lease.tree));
      if (!sameContent(main.get(entry.key), entry)) return 'unreviewed';
    }
    return catalog.commitAt(main.layer, main.since(entry.key) ?? 0)?.approved_by ? 'approved' : 'auto_merged';
  }

  async #cite(branch: Branch, since = Infinity): Promise<Commit> {
    const { catalog, workspace, ledger } = this.#box;
    const last = catalog.commitAt(branch.layer, catalog.layer(branch.layer).seq - 1);
    const commit = last && last.seq >= since ? last : await workspace.seal(branch);
    if (commit.cited !== 2) ledger.lazily(() => ledger.update('commits', commit.id, { cited: 2 }));
    return commit;
  }
}
