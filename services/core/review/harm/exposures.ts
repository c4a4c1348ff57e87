/** Whom a set of changes would let read what is hidden from them. An exclusion or a label goes along with a move by itself. */
import { each, filter, gather, some, sorted } from '../../../storage/slices.ts';
import { isAsideOf, isWithin, keyOf, nameOf, rebase, ROOT, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Anchors, Copy } from '../../catalog/anchors.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { staysBehind, type Change } from '../../catalog/changes.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Move } from '../../catalog/moves.ts';
import type { Past } from '../../catalog/past.ts';
import type { TreeState } from '../../catalog/tree.ts';
import type { Comparer } from '../../formats/loss/comparer.ts';
import { isMember, isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import { roleOfNote } from '../../trust/notes-folder.ts';
import type { Reads } from '../../trust/reads.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  anchors: Anchors;
  leases: Leases;
  reads: Reads;
  comparer: Comparer;
}

export interface Exposure {
  path: TreePath;
  /** Where it, or most of its text, is hidden. */
  from: TreePath;
  how: 'moved' | 'copied';
  /** Leases by their roles, and members by their names. */
  to: string[];
}

export interface Sight {
  exposures: Exposure[];
  copies: Copy[];
  /** The paths that a grant or a member's folder names. */
  named: PathKey[];
}

/** Of what the run has read, so many paths are looked at, and the text of so many is looked for in what it wrote. */
const MOST = { reads: 5000, sources: 200 };
const SIZES_TRIED = 50;
const FEWEST_RUNS = 3;

const reads = ({ scope }: Lease, { key }: { key: PathKey }): boolean => scope.allows('read', key);
const nameOfReader = (lease: Lease): string => (isOwner(lease) ? lease.principal : lease.role);

/** Whether somebody lacks what is in one of these places. A lease that has expired is renewed for what its folders hold by then. */
function isHiddenFrom(reader: Lease, places: { key: PathKey }[]): boolean {
  if (reader.state === 'expired') return places.every(({ key }) => reader.scope.isUnderExclusion(key));
  return !places.some((place) => reads(reader, place));
}

/** What a move shows a reader, under its new name. */
function shownBy({ before, after }: Move, reader: Lease, result: TreeState): PathKey | undefined {
  const { scope } = reader;
  const origin = (key: PathKey): PathKey => keyOf(rebase(key, after.key, before.key));
  const inner =
    after.type === 'directory'
      ? [
          ...scope.roots('read').filter((key) => isWithin(key, after.key)),
          ...scope.hiddenIn(before.key).map((key) => keyOf(rebase(key, before.key, after.key))),
        ]
      : [];
  // A note that stays a note stays hidden.
  const staysHidden = (key: PathKey): boolean =>
    scope.isUnderExclusion(origin(key)) || (!!roleOfNote(key) && scope.excludes(origin(key)));
  return [after.key, ...inner].find(
    (key) => scope.allows('read', key) && !scope.allows('read', origin(key)) && !staysHidden(key) && result.get(key),
  );
}

/** First those that share a name with a file that was written, and then those nearest in size to what one gained. */
async function likeliest(sources: Entry[], written: { before?: Entry; after: Entry }[]): Promise<Entry[]> {
  if (sources.length <= MOST.sources) return sources;
  const names = new Set(await gather(written, ({ after }) => nameOf(after.key)));
  const gains = written.slice(0, SIZES_TRIED).map(({ before, after }) => Math.abs(after.size - (before?.size ?? 0)));
  const ranked = await gather(sources, (entry) => {
    const gaps = gains.map((gain) => Math.abs(Math.log((entry.size + 1) / (gain + 1))));
    return { entry, gap: names.has(nameOf(entry.key)) ? -1 : Math.min(...gaps) };
  });
  return (await sorted(ranked, (a, b) => a.gap - b.gap)).slice(0, MOST.sources).map(({ entry }) => entry);
}

export class Exposures {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** For a person's own changes: what hides a file goes with each copy of it. */
  async copiesBy(person: Lease, effects: Change[], head: Commit): Promise<Copy[]> {
    if (!this.#parts.anchors.anyWithholding(head.tree)) return [];
    return this.#withheld(head.tree, await this.#copies(person, effects, head));
  }

  /** `effects` take `head` to `result`. */
  async of(lease: Lease, effects: Change[], head: Commit, result: TreeState, contents: Contents): Promise<Sight> {
    const { anchors, leases } = this.#parts;
    const everybody = leases.readersOf(head.tree).filter((reader) => isMember(reader) || !isOwner(reader));
    const live = everybody.filter(({ state }) => state !== 'expired');
    const named = [...new Set(live.flatMap(({ terms }) => terms.grants.map(({ path }) => keyOf(path))))];
    const readers = everybody.filter(({ scope, terms }) => !scope.allows('read', ROOT) || terms.exclude.length > 0);
    const exposures = new Map<TreePath, Exposure>();
    const expose = (path: TreePath, from: TreePath, how: Exposure['how'], to: Lease[]): boolean => {
      if (to.length)
        exposures.set(path, {
          path,
          from,
          how,
          to: [...new Set([...(exposures.get(path)?.to ?? []), ...to.map(nameOfReader)])],
        });
      return to.length > 0;
    };
    await each(readers.length ? effects : [], (change) => {
      if (change.kind !== 'renamed' || staysBehind(change)) return;
      const to = readers.filter((reader) => reader.state !== 'expired' && shownBy(change, reader, result));
      expose(change.after.path, change.before.path, 'moved', to);
    });

    const copies = readers.length || anchors.anyWithholding(head.tree) ? await this.#copies(lease, effects, head) : [];
    await each(copies, (copy) => {
      const [places, key] = [copy.from.map((from) => ({ key: from })), keyOf(copy.to)];
      const to = readers.filter((reader) => reads(reader, { key }) && isHiddenFrom(reader, places));
      copy.isRevealed = expose(copy.to, copy.from[0] ?? ROOT, 'copied', to);
    });
    const exact = new Set(copies.map(({ to }) => to));
    for (const { source, copy, to } of await this.#retold(lease, effects, head, readers, exact, contents))
      expose(copy.path, source.path, 'copied', to);
    return { exposures: [...exposures.values()], copies: await this.#withheld(head.tree, copies), named };
  }

  #withheld(tree: string, copies: Copy[]): Promise<Copy[]> {
    return filter(copies, ({ from }) => from.every((key) => this.#parts.anchors.withholds(tree, key)));
  }

  /** Bytes that are the same as a file's that their writer cannot read are no copy, and must not tell of that file. */
  #copies(writer: Lease, effects: Change[], head: Commit): Promise<Copy[]> {
    const { catalog, past } = this.#parts;
    const state = catalog.stateAt(head);
    return gather(effects, ({ before, after }) => {
      if (!after?.hash || after.size === 0 || before?.hash === after.hash) return undefined;
      const { now, earlier } = past.holdersOf(state, after.hash);
      const holders = [...now, ...earlier];
      const isCopy = holders.some((holder) => reads(writer, holder)) && !holders.some(({ key }) => key === after.key);
      return isCopy ? { from: [...new Set(holders.map(({ key }) => key))], to: after.path } : undefined;
    });
  }

  /** The files that gained most of the text of one that the run has read or changed, and that their readers lack. */
  async #retold(
    lease: Lease,
    effects: Change[],
    head: Commit,
    readers: Lease[],
    exact: Set<TreePath>,
    contents: Contents,
  ): Promise<{ source: Entry; copy: Entry; to: Lease[] }[]> {
    const { catalog, comparer } = this.#parts;
    const concerned = new Set<Lease>();
    const written = await gather(readers.length ? effects : [], ({ before, after }) => {
      // A note is hidden by what its writer read, and a conflict's other side by what hides the first.
      if (after?.type !== 'file' || before?.hash === after.hash || exact.has(after.path) || roleOfNote(after.key))
        return undefined;
      const seeing = readers.filter((reader) => reads(reader, after));
      for (const reader of seeing) concerned.add(reader);
      return seeing.length ? { before, after } : undefined;
    });
    if (written.length === 0) return [];

    const state = catalog.stateAt(head);
    const sources = new Map<string, Entry>();
    const consider = (key: PathKey | undefined): boolean => {
      const entry =
        key && [...concerned].some((reader) => isHiddenFrom(reader, [{ key }])) ? state.get(key) : undefined;
      if (entry?.type === 'file' && reads(lease, entry)) sources.set(entry.node, entry);
      return sources.size >= MOST.reads;
    };
    if (!(await some(effects, ({ before, after }) => before?.hash !== after?.hash && consider(before?.key))))
      await some(this.#parts.reads.ofCircle(lease.circle).take(MOST.reads), (path) => consider(keyOf(path)));

    const samples = new Map<Entry, number[]>();
    for (const source of await likeliest([...sources.values()], written))
      samples.set(source, await comparer.runsIn(source, contents));
    const wanted = [...samples.values()].flat();
    const found: { source: Entry; copy: Entry; to: Lease[] }[] = [];
    await each(wanted.length ? await comparer.gained(written, wanted, contents) : [], ([copy, runs]) => {
      const gained = new Set(runs);
      for (const [source, sample] of runs.length >= FEWEST_RUNS ? samples : []) {
        const shared = sample.filter((run) => gained.has(run)).length;
        if (
          shared < Math.max(FEWEST_RUNS, sample.length / 2) ||
          source.node === copy.node ||
          isAsideOf(copy.key, source.key)
        )
          continue;
        found.push({
          source,
          copy,
          to: readers.filter((reader) => reads(reader, copy) && isHiddenFrom(reader, [source])),
        });
      }
    });
    return found;
  }
}
