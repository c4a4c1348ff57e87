/**
 * Works out what applying a set of changes does to a tree that may have moved on. Merging, updating a branch, restoring
 * a checkpoint, denying a proposal and reverting a merge are all this, with different changes and targets. In the names
 * here the target is "main" and the changes are "the branch's".
 *
 * First all that goes or moves is lifted out of the draft, a folder with whatever main has in it. Then each arrival is
 * put into the folder that stands for its own, wherever that has come to be.
 */
import { subjectOf, staysBehind, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { isLitterEntry, newNode, sameBytes, sameContent, slotOf, idOf, inside, type Entry } from '../catalog/entry.ts';
import { subtree, holdsAny, type TreeState } from '../catalog/tree.ts';
import { present } from '../base/errors.ts';
import { sha256 } from '../base/ids.ts';
import { byKey, childOf, keyOf, nameOf, parentOf, repositoryOf, type PathKey, type TreePath } from '../base/paths.ts';
import type { Scope } from '../trust/scope.ts';
import type { Conflict, ConflictKind, Resolution } from './conflicts.ts';
import type { Mergers } from '../formats/mergers.ts';
import { withUnitsWhole } from './units.ts';
import { inForm, inPlaceOf, joinVersions, mergeVersions } from './versions.ts';
import { Placer } from './placing.ts';
import { each, some, sorted } from '../../storage/slices.ts';

export interface MergeInput {
  /** Folders first. */
  changes: Change[];
  /** The tree that the changes led to. */
  source: TreeState;
  target: TreeState;
  /** The lease's. What it cannot see stays and is not reported; where it cannot write, a moved file is not followed. */
  scope: Scope;
  resolutions?: Resolution[];
  /** Entries of the source that stay where main has them, though a folder above them moves. */
  kept?: Entry[];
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

export async function planMerge(input: MergeInput): Promise<Plan> {
  return new Planner({ ...input, resolutions: await inForm(input) }).run();
}

/** Where something of the source belongs in the draft. `fate` is set when its folder is not there. */
interface Place {
  path: TreePath;
  fate?: 'parent_deleted' | 'moved_outside' | 'dropped';
}

/** Something to put where the source has `subject`. `origin` is where it returns if that fails. */
interface Arrival {
  subject: Entry;
  entry: Entry;
  origin?: Entry;
  beside?: boolean;
}

class Planner {
  readonly #in: MergeInput;
  readonly #draft: Draft;
  readonly #placer: Placer;
  readonly #conflicts = new Map<PathKey, Conflict>();
  readonly #resolutions: Map<PathKey, Resolution[]>;
  /** By the source's node: main's folder that stands for it, where it has come to be, and those still on their way. */
  readonly #counterparts = new Map<string, Entry | undefined>();
  readonly #places = new Map<string, Place>();
  readonly #awaited = new Set<string>();
  /** Main's folders that have been lifted and not put down. */
  readonly #lifted = new Set<string>();
  readonly #arrivals: Arrival[] = [];
  readonly #deletedFolders: { before: Entry; current: Entry }[] = [];
  /** Main's nodes that the changes account for. Any other, in a folder that is deleted, is a newcomer. */
  readonly #accounted = new Set<string>();
  /** By the source's node. */
  readonly #kinds = new Map<string, Change['kind']>();
  readonly #staying = new Map<PathKey, Entry>();

  constructor(input: MergeInput) {
    this.#in = input;
    this.#draft = new Draft(input.target);
    this.#placer = new Placer(this.#draft, input);
    this.#resolutions = Map.groupBy(input.resolutions ?? [], ({ key }) => key);
  }

  async run(): Promise<Plan> {
    const { source, target, scope } = this.#in;
    const { changes, beside } = await withUnitsWhole(this.#in.changes, {
      source,
      target,
      scope,
      counterpart: (node) => this.#counterpart(node),
      decide: (subject, main, branch) =>
        this.#decide(subject, repositoryOf(subject.key) ? 'repository' : 'package', main, branch),
    });
    await each(changes, ({ kind, after }) => after && this.#kinds.set(after.node, kind));
    for (const top of beside) await this.#copy({ subject: top, entry: top, beside: true }, () => true);
    await each(changes, (change) => this.#leave(change));
    await each(this.#in.kept ?? [], ({ node }) => this.#keep(target.byNode(node)));
    await each(await sorted(this.#deletedFolders, (a, b) => b.current.key.length - a.current.key.length), (folder) =>
      this.#deleteFolder(folder),
    );
    await each(await sorted([...this.#staying.values()], byKey), (entry) => this.#placer.place(entry, entry.path));
    await this.#arriveAll();
    return { draft: this.#draft, conflicts: [...this.#conflicts.values()] };
  }

  /** Gives the resolution, or records the conflict and takes main's side, so that the others are found too. */
  #decide(subject: Entry, kind: ConflictKind, main: Entry[], branch: Entry | undefined, base?: Entry): Resolution {
    const { key, path } = subject;
    const against = sha256(JSON.stringify(main.map((entry) => [entry.key, entry.hash, entry.target, entry.mode])));
    const resolution = this.#resolutions.get(key)?.findLast((given) => (given.against ?? against) === against);
    if (!resolution && !isLitterEntry(subject) && !this.#conflicts.has(key)) {
      this.#conflicts.set(key, { path, key, kind, against, main: main[0], branch, base });
    }
    return resolution ?? { key, take: 'main' };
  }

  #withContent(entry: Entry, { take, content }: Resolution): Entry {
    if (take !== 'content' || entry.type === 'directory') return entry;
    return { ...entry, type: 'file', target: null, ...this.#in.contents.add(Buffer.from(content ?? '', 'base64')) };
  }

  /** Main's folder for one of the source: the same node or, failing that, a stranger of its name. */
  #counterpart(node: string): Entry | undefined {
    if (this.#counterparts.has(node)) return this.#counterparts.get(node);
    const { source, target } = this.#in;
    let found = target.byNode(node);
    const own = found ? undefined : source.byNode(node);
    const above = own && this.#counterpart(own.parent);
    const namesake = above && target.child(above, nameOf(own.key));
    if (namesake?.type === 'directory' && !source.byNode(namesake.node)) found = namesake;
    this.#counterparts.set(node, found);
    return found;
  }

  /** Main's entry for one of the merge base: the same node or, failing that, what has taken its place. */
  #find(before: Entry): Entry | undefined {
    const { source, target } = this.#in;
    const same = target.byNode(before.node);
    if (same) return same;
    const heir = target.at(slotOf(before)) ?? target.get(before.key);
    return heir?.type === before.type && !(heir.type === 'directory' && source.byNode(heir.node)) ? heir : undefined;
  }

  /** Finds a change's entry in the target, settles its content, and takes it from its place if it goes. */
  async #leave(change: Change): Promise<void> {
    const { scope, byOwner } = this.#in;
    if (change.kind === 'added') return this.#await({ subject: change.after, entry: change.after });
    const { before, after } = change;
    if (staysBehind(change) && scope.excludes(before.key)) return this.#keepHidden(before.key);
    const subject = subjectOf(change);
    const current = this.#find(before);
    if (!current) return this.#leaveDeleted(change);
    this.#accounted.add(current.node);
    if (after?.type === 'directory') this.#counterparts.set(after.node, current);
    const isElsewhere = current.key !== before.key;
    const keepBoth = (entry: Entry): Promise<void> =>
      this.#copy({ subject, entry }, ({ node }) => ['modified', undefined].includes(this.#kinds.get(node)));
    if (isElsewhere && !scope.allows('write', current.key)) {
      const resolution = this.#decide(subject, 'moved_outside', [current], after);
      if (resolution.take === 'main') return;
      if (resolution.take === 'both' || !byOwner) return after && keepBoth(this.#withContent(after, resolution));
      if (resolution.take === 'content') return void this.#draft.put(this.#withContent(current, resolution));
    }

    if (!after) {
      if (before.type === 'directory')
        return isElsewhere ? undefined : void this.#deletedFolders.push({ before, current });
      const untouched = !isElsewhere && sameContent(current, before);
      const resolution = untouched ? undefined : this.#decide(subject, 'deleted_in_branch', [current], undefined);
      const kept = resolution && resolution.take !== 'branch' ? this.#withContent(current, resolution) : undefined;
      return this.#draft.set(slotOf(current), kept);
    }

    let entry = await this.#mergeContent(before, current, after);
    const isThere = (): boolean =>
      nameOf(after.key) === nameOf(current.key) && this.#counterpart(after.parent)?.node === current.parent;
    let moves = change.kind === 'renamed' && !isThere();
    if (moves && isElsewhere && idOf(slotOf(current)) !== idOf(slotOf(before))) {
      const resolution = this.#decide(subject, 'renamed_both', [current], after);
      if (resolution.take === 'both') return keepBoth(after);
      entry = this.#withContent(entry, resolution);
      moves = resolution.take === 'branch';
    }
    if (!moves) return void this.#draft.put(entry);
    this.#draft.remove(current);
    if (current.type === 'directory') {
      this.#lifted.add(current.node);
      for (const key of scope.hiddenIn(current.key)) this.#keepHidden(key);
    }
    this.#await({ subject, entry, origin: current });
  }

  /** The same for an entry that main has deleted. */
  async #leaveDeleted({ kind, after }: Change): Promise<void> {
    const { source, target, scope } = this.#in;
    if (!after || (after.type === 'directory' && kind === 'modified')) return;
    const wasLost = (entry: Entry): boolean =>
      !this.#kinds.has(entry.node) && !target.byNode(entry.node) && scope.sees(entry);
    const folder = this.#counterpart(after.parent);
    const losesNothing =
      after.type === 'directory'
        ? !(await holdsAny(source, after, wasLost))
        : sameContent(folder && target.child(folder, nameOf(after.key)), after);
    if (losesNothing) return this.#await({ subject: after, entry: after });
    const resolution = this.#decide(after, 'deleted_in_main', [], after);
    if (resolution.take !== 'main')
      await this.#copy({ subject: after, entry: this.#withContent(after, resolution) }, wasLost);
  }

  async #mergeContent(before: Entry, current: Entry, after: Entry): Promise<Entry> {
    const merged = await mergeVersions(before, current, after, this.#in);
    if (typeof merged !== 'string') return merged;
    const resolution = this.#decide(after, merged, [current], after, before);
    const { key, take, hunks } = resolution;
    if ((take === 'main' || take === 'branch') && this.#resolutions.get(key)?.includes(resolution)) {
      const joined = await joinVersions([before, current, after], { hunks, rest: take }, this.#in);
      if (joined) return joined.entry;
    }
    if (resolution.take === 'both' && after.type !== 'directory')
      this.#await({ subject: after, entry: { ...after, node: newNode() }, beside: true });
    return resolution.take === 'branch' ? inPlaceOf(current, after) : this.#withContent(current, resolution);
  }

  /** What the lease cannot see keeps its path, whatever becomes of the folders above it. */
  #keepHidden(key: PathKey): void {
    if (!this.#in.scope.excludes(parentOf(key))) this.#keep(this.#in.target.get(key));
  }

  #keep(entry: Entry | undefined): void {
    if (!entry) return;
    this.#staying.set(entry.key, entry);
    this.#draft.remove(entry);
  }

  async #deleteFolder({ before, current }: { before: Entry; current: Entry }): Promise<void> {
    const { scope, undo } = this.#in;
    const draft = this.#draft;
    const isNewcomer = (entry: Entry): boolean => !this.#accounted.has(entry.node) && scope.sees(entry);
    if (!undo && (await holdsAny(draft, current, isNewcomer))) {
      const isAtStake = (entry: Entry): boolean =>
        entry === current || (entry.parent === current.node ? isNewcomer(entry) : scope.sees(entry));
      const entries = (await subtree(draft, current, isAtStake)).slice(1);
      if (this.#decide(before, 'directory_changed', entries, undefined).take === 'branch')
        await draft.removeAll(entries);
    }
    await draft.removeAll([current]);
  }

  #await(arrival: Arrival): void {
    this.#arrivals.push(arrival);
    if (arrival.entry.type === 'directory') this.#awaited.add(arrival.subject.node);
  }

  /** Adds an entry of the source as a new one, with those of its contents that are wanted. */
  async #copy(top: Arrival, isWanted: (entry: Entry) => boolean): Promise<void> {
    const { source, target, scope } = this.#in;
    const asNew = (entry: Entry): Entry => (target.byNode(entry.node) ? { ...entry, node: newNode() } : entry);
    this.#await({ ...top, entry: asNew(top.entry) });
    const all = await subtree(
      source,
      top.subject,
      (entry) => entry === top.subject || (scope.sees(entry) && isWanted(entry)),
    );
    await each(all.slice(1), (subject) => this.#await({ subject, entry: asNew(subject) }));
  }

  /** In rounds, since an arrival's folder may be inside another that has yet to land. */
  async #arriveAll(): Promise<void> {
    let waiting = this.#arrivals;
    const turnedBack: Entry[] = [];
    while (waiting.length || turnedBack.length) {
      const later: Arrival[] = [];
      await each(waiting, async (arrival) => {
        const place = this.#placeOf(arrival.subject);
        if (!place) return later.push(arrival);
        return this.#settle(arrival, await this.#land(arrival, place), turnedBack);
      });
      const isStuck = later.length === waiting.length;
      waiting = later;
      if (!isStuck) continue;
      if (turnedBack.length === 0) waiting = await this.#breakLoop(waiting, turnedBack);
      await each(await sorted(turnedBack.splice(0), byKey), (origin) => {
        const folder = this.#draft.byNode(origin.parent);
        this.#lifted.delete(origin.node);
        return this.#placer.place(origin, folder ? inside(folder, origin).path : origin.path);
      });
    }
  }

  #settle({ subject, entry, origin }: Arrival, landed: Entry | undefined, turnedBack: Entry[]): void {
    if (!landed && origin) turnedBack.push(origin);
    if (entry.type !== 'directory') return;
    this.#awaited.delete(subject.node);
    if (landed) this.#lifted.delete(entry.node);
    if (landed) this.#places.set(subject.node, { path: landed.path });
    else if (!origin) this.#places.set(subject.node, { path: subject.path, fate: 'dropped' });
  }

  /** Each side has moved a folder into the other's. */
  async #breakLoop(waiting: Arrival[], turnedBack: Entry[]): Promise<Arrival[]> {
    const looped = present(
      waiting.find(({ origin }) => origin?.type === 'directory'),
      'folder in a loop',
    );
    const { subject, entry, origin } = looped;
    const { take } = this.#decide(subject, 'renamed_both', [present(origin, 'origin')], subject);
    this.#settle(looped, take === 'main' ? undefined : await this.#placer.place(entry, subject.path), turnedBack);
    return waiting.filter((arrival) => arrival !== looped);
  }

  /** Undefined while its folder is on its way. */
  #placeOf({ parent, path }: Entry): Place | undefined {
    const folder = this.#places.get(parent) ?? this.#findFolder(parent);
    if (folder) this.#places.set(parent, folder);
    return folder && { path: childOf(folder.path, nameOf(path)), fate: folder.fate };
  }

  #findFolder(node: string): Place | undefined {
    if (this.#awaited.has(node)) return undefined;
    const counterpart = this.#counterpart(node);
    const current = counterpart && this.#draft.byNode(counterpart.node);
    if (current) return { path: current.path };
    if (counterpart && this.#isOnItsWay(counterpart)) return undefined;
    const place = this.#placeOf(present(this.#in.source.byNode(node), 'folder of the source'));
    return place && { path: place.path, fate: place.fate ?? 'parent_deleted' };
  }

  /** Whether a folder of main that is out of reach was lifted, by itself or inside another, rather than deleted. */
  #isOnItsWay({ node }: Entry): boolean {
    return this.#draft.holds(node) || this.#lifted.has(node);
  }

  async #land({ subject, entry, origin, beside }: Arrival, place: Place): Promise<Entry | undefined> {
    const { source, scope, undo, byOwner, now } = this.#in;
    const [draft, placer] = [this.#draft, this.#placer];
    let { path, fate } = place;
    if (fate === 'dropped') return undefined;
    if (keyOf(path) !== subject.key && !scope.allows('write', keyOf(path))) fate = 'moved_outside';
    if (fate === 'moved_outside' || (fate && (!undo || isLitterEntry(entry)))) {
      const resolution = this.#decide(subject, fate, [], subject);
      if (resolution.take === 'main') return undefined;
      if (fate === 'moved_outside' && (resolution.take === 'both' || !byOwner)) path = subject.path;
      entry = this.#withContent(entry, resolution);
    }
    if (beside || fate) return placer.place(entry, beside && draft.get(keyOf(path)) ? placer.freeName(path) : path);

    const occupant = draft.get(keyOf(path));
    const carries = origin?.type === 'directory';
    if (occupant && carries && (await placer.makesWay(occupant))) return placer.absorb(entry, occupant);
    if (occupant && !carries && (entry.type === 'directory' ? sameBytes : sameContent)(occupant, entry))
      return occupant;
    const isStranger = ({ key }: Entry): boolean => !source.at({ parent: subject.parent, name: nameOf(key) });
    const rival = occupant ?? (undo ? undefined : placer.namesakes(path).find(isStranger));
    if (rival) {
      const rivals = await subtree(draft, rival);
      const resolution = this.#decide(subject, occupant ? 'added_both' : 'name_clash', rivals, subject);
      const joinable = rival.type === 'directory' && entry.type === 'directory' && !carries;
      if (resolution.take === 'main') return joinable && scope.allows('write', rival.key) ? rival : undefined;
      entry = this.#withContent(entry, resolution);
      if (resolution.take === 'both' || (await some(rivals, ({ key }) => !scope.allows('write', key))))
        path = placer.freeName(path);
      else await draft.removeAll(rivals);
    }
    return draft.place(draft.unique(entry), path, now);
  }
}
