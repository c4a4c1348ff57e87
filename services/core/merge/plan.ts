/**
 * Works out what applying a set of changes does to a tree that may have moved on. Merging, updating a branch, restoring
 * a checkpoint, denying a proposal and reverting a merge are all this, with different changes and targets. In the names
 * here the target is "main" and the changes are "the branch's".
 */
import { extname } from 'node:path';
import { keysOf, netChanges, subjectOf, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { isLitterEntry, newDirectory, newNode, sameBytes, sameContent, subtree } from '../catalog/entry.ts';
import type { Difference, Entry, TreeState } from '../catalog/entry.ts';
import { NasError } from '../errors.ts';
import { sha256 } from '../ids.ts';
import { LIMITS } from '../limits.ts';
import { childOf, keyOf, nameOf, parentOf, rebase, repositoryOf, ROOT, type PathKey, type TreePath } from '../paths.ts';
import type { Scope } from '../trust/scope.ts';
import type { Conflict, ConflictKind, Resolution } from './conflicts.ts';
import type { Mergers } from './mergers.ts';

export interface MergeInput {
  changes: Change[];
  /** The tree that the changes led to. */
  source: TreeState;
  target: TreeState;
  /** The lease's. What it cannot see stays and is not reported; where it cannot write, a moved file is not followed. */
  scope: Scope;
  resolutions?: Resolution[];
  /** The resolutions are the owner's, and may reach outside the scope. */
  byOwner?: boolean;
  /** For undoing: a folder that gained other files stays, and one that is needed comes back. */
  undo?: boolean;
  contents: Contents;
  mergers: Mergers;
  now: number;
}

/** The draft is meaningful only when there are no conflicts. */
export interface Plan {
  draft: Draft;
  conflicts: Conflict[];
}

export function planMerge(input: MergeInput): Promise<Plan> {
  return new Planner(input).run();
}

/** Where a folder of the source is in the target. `fate` is set when main took it away. */
interface Folder {
  path: TreePath;
  fate?: 'parent_deleted' | 'moved_outside' | 'dropped';
}

/** Something to put at its new place. `origin` is where it returns if that fails. */
interface Arrival {
  change: Change;
  entry: Entry;
  origin?: Entry;
  beside?: boolean;
}

class Planner {
  readonly #in: MergeInput;
  readonly #draft: Draft;
  readonly #conflicts = new Map<PathKey, Conflict>();
  readonly #resolutions: Map<PathKey, Resolution[]>;
  readonly #folders = new Map<PathKey, Folder>();
  /** Folders that stay where main has them. */
  readonly #settled = new Set<PathKey>();
  readonly #arrivingFolders = new Set<PathKey>();
  readonly #arrivals: Arrival[] = [];
  readonly #leavingFolders: { change: Change; current: Entry }[] = [];
  /** Main's entries that the changes account for. Any other, in a folder that leaves, is a newcomer. */
  readonly #accounted = new Set<PathKey>();
  readonly #carried: { change: Change; entries: Entry[]; from: TreePath }[] = [];

  constructor(input: MergeInput) {
    this.#in = input;
    this.#draft = new Draft(input.target);
    this.#resolutions = Map.groupBy(input.resolutions ?? [], ({ key }) => key);
  }

  async run(): Promise<Plan> {
    const changes = this.#withRepositoriesWhole(this.#in.changes);
    for (const { kind, after } of changes) {
      if (after?.type === 'directory' && kind !== 'modified') this.#arrivingFolders.add(after.key);
    }
    for (const change of changes) await this.#leave(change);
    this.#leavingFolders.sort((a, b) => b.current.key.length - a.current.key.length);
    for (const { change, current } of this.#leavingFolders) this.#removeFolder(change, current);
    // Folders may now land elsewhere than was assumed while deciding what leaves.
    for (const key of this.#folders.keys()) if (!this.#settled.has(key)) this.#folders.delete(key);
    const turnedBack = this.#arrivals.filter((arrival) => !this.#arrive(arrival));
    for (const { origin } of turnedBack) if (origin) this.#placeSafely(origin, origin.path);
    for (const { change, entries, from } of this.#carried) {
      const to = this.#folder(subjectOf(change).key).path;
      for (const entry of entries) this.#placeSafely(entry, rebase(entry.path, from, to));
    }
    return { draft: this.#draft, conflicts: [...this.#conflicts.values()] };
  }

  /** Gives the resolution, or records the conflict and takes main's side, so that the others are found too. */
  #decide(subject: Entry, kind: ConflictKind, main: Entry[], branch: Entry | undefined): Resolution {
    const { key, path } = subject;
    const against = sha256(JSON.stringify(main.map((entry) => [entry.key, entry.hash, entry.target, entry.mode])));
    const resolution = this.#resolutions.get(key)?.findLast((given) => (given.against ?? against) === against);
    if (!resolution && !isLitterEntry(subject) && !this.#conflicts.has(key)) {
      this.#conflicts.set(key, { path, key, kind, against, main: main[0], branch });
    }
    return resolution ?? { key, take: 'main' };
  }

  #withContent(entry: Entry, { take, content }: Resolution): Entry {
    if (take !== 'content' || entry.type === 'directory') return entry;
    return { ...entry, type: 'file', target: null, ...this.#in.contents.add(Buffer.from(content ?? '', 'base64')) };
  }

  /** A `.git` folder is sound only as a whole, so if main changed one too, it is all of one side or the other. */
  #withRepositoriesWhole(changes: Change[]): Change[] {
    const { source, target, scope } = this.#in;
    const units = new Set(changes.flatMap(keysOf).flatMap((key) => repositoryOf(key) ?? []));
    for (const unit of units) {
      const inUnit = (entry: Entry | undefined): entry is Entry => !!entry && repositoryOf(entry.key) === unit;
      const index = (state: TreeState): Map<PathKey, Entry> =>
        new Map(subtree(state, unit, (entry) => scope.sees(entry) && !isLitterEntry(entry)).map((e) => [e.key, e]));
      const [theirs, ours] = [index(source), index(target)];
      const base = new Map(theirs);
      for (const { after } of changes) if (inUnit(after)) base.delete(after.key);
      for (const { before } of changes) if (inUnit(before)) base.set(before.key, before);
      const subject = theirs.get(unit) ?? base.get(unit);
      if (!subject || compare(base, ours).length === 0 || compare(ours, theirs).length === 0) continue;

      const { take } = this.#decide(subject, 'repository', [...ours.values()], theirs.get(unit));
      changes = changes.flatMap((change): Change[] => {
        const { before, after } = change;
        if (!inUnit(before) && !inUnit(after)) return [change];
        return after && !inUnit(after) ? [{ kind: 'added', after }] : [];
      });
      if (take === 'branch') changes = [...changes, ...netChanges(compare(ours, theirs))];
      const copy = this.#freeName(subject.path);
      for (const entry of take === 'both' ? theirs.values() : []) {
        this.#placeSafely(entry, rebase(entry.path, subject.path, copy));
      }
    }
    return changes;
  }

  /** Finds a change's entry in the target, settles its content, and takes it from its place if it goes. */
  async #leave(change: Change): Promise<void> {
    const { target, scope, byOwner } = this.#in;
    if (change.kind === 'added') return void this.#arrivals.push({ change, entry: change.after });
    const { before, after } = change;
    const subject = subjectOf(change);
    const isFolder = before.type === 'directory';
    const atPath = target.get(before.key);
    const current = target.byNode(before.node) ?? (atPath?.type === before.type ? atPath : undefined);
    const addInstead = (entry: Entry): void => void this.#arrivals.push({ change, entry });

    if (!current) {
      if (!after || (isFolder && change.kind === 'modified')) return;
      if (isFolder || sameContent(target.get(after.key), after)) return addInstead(after);
      const resolution = this.#decide(subject, 'deleted_in_main', [], after);
      return resolution.take === 'main' ? undefined : addInstead(this.#withContent(after, resolution));
    }
    this.#accounted.add(current.key);
    const mainMoved = current.key !== before.key;
    if (mainMoved && !scope.allows('write', current.key)) {
      const resolution = this.#decide(subject, 'moved_outside', [current], after);
      if (resolution.take === 'main') return;
      if (resolution.take === 'both' || !byOwner) return after && addInstead(this.#withContent(after, resolution));
      if (resolution.take === 'content') return this.#draft.set(current.key, this.#withContent(current, resolution));
    }

    if (!after) {
      if (isFolder) return mainMoved ? undefined : void this.#leavingFolders.push({ change, current });
      const untouched = !mainMoved && sameContent(current, before);
      const resolution = untouched ? undefined : this.#decide(subject, 'deleted_in_branch', [current], undefined);
      const kept = resolution && resolution.take !== 'branch' ? this.#withContent(current, resolution) : undefined;
      return this.#draft.set(current.key, kept);
    }

    let entry = await this.#mergeContent(change, current);
    let moves = change.kind === 'renamed' && keyOf(this.#destination(after).path) !== current.key;
    if (moves && mainMoved) {
      const resolution = this.#decide(subject, 'renamed_both', [current], after);
      if (resolution.take === 'both') return addInstead(after);
      entry = this.#withContent(entry, resolution);
      moves = resolution.take === 'branch';
    }
    if (!moves) {
      if (isFolder) {
        this.#folders.set(after.key, { path: current.path });
        this.#settled.add(after.key);
      }
      return this.#draft.set(current.key, entry);
    }
    if (isFolder) this.#leavingFolders.push({ change, current });
    else this.#draft.set(current.key, undefined);
    this.#arrivals.push({ change, entry, origin: current });
  }

  /** The entry as it should be, still at main's path. */
  async #mergeContent(change: Change & { before: Entry; after: Entry }, current: Entry): Promise<Entry> {
    const { before, after } = change;
    const theirs = { ...after, key: current.key, path: current.path, node: current.node };
    const mode = after.mode === before.mode ? current.mode : after.mode;
    let kind: ConflictKind = 'mode';
    if ([before.mode, mode].includes(current.mode)) {
      if (sameBytes(after, before) || sameBytes(after, current)) return { ...current, mode };
      if (sameBytes(current, before)) return { ...theirs, mode };
      const merged = await this.#mergeBytes(before, current, after);
      if (typeof merged !== 'string')
        return { ...current, ...this.#in.contents.add(merged), mode, mtime: this.#in.now };
      kind = merged;
    }
    const resolution = this.#decide(after, kind, [current], after);
    if (resolution.take === 'both') this.#arrivals.push({ change, entry: { ...after, node: newNode() }, beside: true });
    return resolution.take === 'branch' ? theirs : this.#withContent(current, resolution);
  }

  async #mergeBytes(before: Entry, current: Entry, after: Entry): Promise<Buffer | ConflictKind> {
    const { contents, mergers } = this.#in;
    if ([before, current, after].some(({ type, size }) => type !== 'file' || size > LIMITS.textBytes)) {
      return mergers.conflictKind(after.path) === 'structured' ? 'structured' : 'binary';
    }
    try {
      const versions = await Promise.all([contents.load(before), contents.load(current), contents.load(after)]);
      return await mergers.merge(after.path, ...versions);
    } catch (error) {
      if (error instanceof NasError && error.code === 'evidence_expired') return 'content';
      throw error;
    }
  }

  #removeFolder(change: Change, current: Entry): void {
    const { source, scope, undo } = this.#in;
    const newcomers = this.#draft
      .children(current.key)
      .filter((entry) => !this.#accounted.has(entry.key) && scope.sees(entry));
    if (newcomers.length && !undo && source.get(current.key)?.type !== 'directory') {
      const entries = newcomers.flatMap(({ key }) => subtree(this.#draft, key, (entry) => scope.sees(entry)));
      if (this.#decide(change.before ?? current, 'directory_changed', entries, change.after).take === 'branch') {
        for (const { key } of entries.toReversed()) this.#removeIfEmpty(key);
        if (change.after) this.#carried.push({ change, entries, from: current.path });
      }
    }
    this.#removeIfEmpty(current.key);
  }

  #removeIfEmpty(key: PathKey): void {
    if (this.#draft.children(key).length === 0) this.#draft.set(key, undefined);
  }

  #folder(key: PathKey): Folder {
    if (key === ROOT) return { path: ROOT };
    const known = this.#folders.get(key);
    if (known) return known;
    const { source, target, scope } = this.#in;
    const entry = source.get(key);
    const current =
      entry && !this.#arrivingFolders.has(key) ? (target.byNode(entry.node) ?? target.get(key)) : undefined;
    let folder: Folder;
    if (current?.type === 'directory') {
      const outside = current.key !== key && !scope.allows('write', current.key);
      folder = { path: current.path, fate: outside ? 'moved_outside' : undefined };
    } else {
      const { path, fate } = this.#destination(entry ?? { key, path: key });
      folder = { path, fate: fate ?? (this.#arrivingFolders.has(key) ? undefined : 'parent_deleted') };
    }
    this.#folders.set(key, folder);
    return folder;
  }

  #destination({ key, path }: Pick<Entry, 'key' | 'path'>): Folder {
    const parent = this.#folder(parentOf(key));
    return { path: childOf(parent.path, nameOf(path)), fate: parent.fate };
  }

  /** False if it did not land. */
  #arrive(arrival: Arrival): boolean {
    const { key } = subjectOf(arrival.change);
    const path = this.#land(arrival);
    if (arrival.entry.type === 'directory') this.#folders.set(key, path ? { path } : { path: key, fate: 'dropped' });
    return path !== undefined;
  }

  #land({ change, entry, beside }: Arrival): TreePath | undefined {
    const { source, scope, undo, byOwner, now } = this.#in;
    const subject = subjectOf(change);
    const destination = this.#destination(subject);
    let { path, fate } = destination;
    if (fate === 'dropped') return undefined;
    if (!fate && keyOf(path) !== subject.key && !scope.allows('write', keyOf(path))) fate = 'moved_outside';
    if (fate === 'moved_outside' || (fate && (!undo || isLitterEntry(entry)))) {
      const resolution = this.#decide(subject, fate, [], subject);
      if (resolution.take === 'main') return undefined;
      if (fate === 'moved_outside' && (resolution.take === 'both' || !byOwner)) path = subject.path;
      entry = this.#withContent(entry, resolution);
    }
    if (beside || fate) return this.#placeSafely(entry, path).path;

    const occupant = this.#draft.get(keyOf(path));
    if (occupant && (entry.type === 'directory' ? sameBytes : sameContent)(occupant, entry)) return occupant.path;
    const isStranger = ({ key }: Entry): boolean => !source.get(keyOf(childOf(parentOf(subject.key), nameOf(key))));
    const rival = occupant ?? (undo ? undefined : this.#draft.namesakes(keyOf(path)).find(isStranger));
    if (rival) {
      const rivals = subtree(this.#draft, rival.key);
      const resolution = this.#decide(subject, occupant ? 'added_both' : 'name_clash', rivals, subject);
      const joinable = rival.type === 'directory' && entry.type === 'directory' && scope.allows('write', rival.key);
      if (resolution.take === 'main') return joinable ? rival.path : undefined;
      entry = this.#withContent(entry, resolution);
      if (resolution.take === 'both' || !rivals.every(({ key }) => scope.allows('write', key)))
        path = this.#freeName(path);
      else for (const { key } of rivals) this.#draft.set(key, undefined);
    }
    return this.#draft.place(this.#unique(entry), path, now).path;
  }

  /** Places an entry without replacing anything: where a name is taken, by it or a parent, it uses another. */
  #placeSafely(entry: Entry, path: TreePath): Entry {
    const parent = this.#draft.get(keyOf(parentOf(path)));
    if (parent?.type !== 'directory') {
      const like = this.#in.source.get(keyOf(parentOf(path)));
      const folder = like?.type === 'directory' ? like : newDirectory(parentOf(path), this.#in.now);
      path = childOf(this.#placeSafely(folder, parentOf(path)).path, nameOf(path));
    }
    const occupant = this.#draft.get(keyOf(path));
    if (occupant?.type === 'directory' && entry.type === 'directory') return occupant;
    return this.#draft.place(this.#unique(entry), occupant ? this.#freeName(path) : path, this.#in.now);
  }

  #unique(entry: Entry): Entry {
    return this.#draft.byNode(entry.node) ? { ...entry, node: newNode() } : entry;
  }

  /** "plan (branch).md", then "plan (branch 2).md". */
  #freeName(path: TreePath): TreePath {
    const extension = extname(path);
    const stem = path.slice(0, path.length - extension.length);
    for (let count = 1; ; count++) {
      const candidate = `${stem} (branch${count > 1 ? ` ${count}` : ''})${extension}` as TreePath;
      const key = keyOf(candidate);
      if (this.#draft.namesakes(key).length === 0 && !this.#in.source.get(key)) return candidate;
    }
  }
}

function compare(from: Map<PathKey, Entry>, to: Map<PathKey, Entry>): Difference[] {
  return [...new Set([...from.keys(), ...to.keys()])]
    .map((key) => ({ key, before: from.get(key), after: to.get(key) }))
    .filter(({ before, after }) => !sameContent(before, after));
}
