/** What a set of changes would take out of main's files. */
import { each, filter, gather } from '../../../storage/slices.ts';
import { present } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { repositoryOf, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { isEmptied, keysOf, type Change } from '../../catalog/changes.ts';
import type { Contents } from '../../catalog/contents.ts';
import { sameContent, type Entry } from '../../catalog/entry.ts';
import type { Past } from '../../catalog/past.ts';
import { stemOf } from '../../formats/loss/compare.ts';
import { TINY_BYTES, type Comparer } from '../../formats/loss/comparer.ts';
import {
  DAMAGES,
  rescued,
  severityOf,
  UNALTERED,
  type Comparison,
  type Severity,
} from '../../formats/loss/comparison.ts';
import type { Trash } from '../../history/trash.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Wear, Worn } from './wear.ts';

interface Parts {
  catalog: Catalog;
  past: Past;
  clock: Clock;
  trash: Trash;
  comparer: Comparer;
  wear: Wear;
}

export const CAUSES = ['cut', 'replaced', ...DAMAGES] as const;

/** A file in which something that stood is gone. */
export interface Alteration {
  path: TreePath;
  /** Before and after. */
  keys: PathKey[];
  node: string;
  loss?: Loss;
}

export interface Loss {
  severity: Exclude<Severity, 'none'>;
  cause: (typeof CAUSES)[number];
  kept: number;
  size_before: number;
  size_after: number;
  /** Where the version is that it is measured against. That is older than the head's if earlier steps add to it. */
  before: { commit: string; path: TreePath };
  in_steps?: true;
  sampled?: true;
  removed?: string[];
}

export interface Tolls {
  altered: Alteration[];
  /** The other files that the lease's family has altered, and has worn, within a day. */
  earlier: { altered: number; worn: number };
  /** The nodes of files that lost much with a right: to their maker, or to their `heirs`, which now hold it. */
  excused: string[];
  heirs: string[];
}

export interface Run {
  lease: Lease;
  run_id: string;
}

interface Measured {
  change: Change & { before: Entry; after: Entry };
  comparison: Comparison;
  against: { entry: Entry; commit: Commit };
}

/** Past this many files, what they lack is not looked for elsewhere. */
const MOST_SUSPECTS = 1000;
/** Over months a file may fairly be replaced bit by bit. So that far back, only one that has shrunk to this counts. */
const SHRUNK = 0.75;
const RANKS = { none: 0, worn: 1, lost: 2 };

function lossOf({ change, comparison, against }: Measured, head: Commit): Loss | undefined {
  const severity = severityOf(comparison);
  if (severity === 'none') return undefined;
  const { kept, size, damage, sampled, removed } = comparison;
  return {
    severity,
    cause: damage ?? (size < 1 - (1 - kept) / 2 ? 'cut' : 'replaced'),
    kept: Math.floor(100 * kept) / 100,
    size_before: against.entry.size,
    size_after: change.after.size,
    before: { commit: against.commit.id, path: against.entry.path },
    in_steps: against.commit.id !== head.id || undefined,
    sampled,
    removed,
  };
}

/** Git's own files are its to rewrite, and emptying a file is deleting it. */
function isReplacement(change: Change): change is Measured['change'] {
  const { before, after } = change;
  return !!before && !!after && !sameContent(before, after) && !repositoryOf(before.key) && !isEmptied(change);
}

export class Losses {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Does the slow comparisons ahead, so that other merges do not queue behind them. */
  prepare(changes: Change[], contents: Contents): Promise<void> {
    return each(changes, (change) => {
      if (!isReplacement(change) || change.before.type !== 'file' || change.after.type !== 'file') return;
      const { before, after } = change;
      if (before.size + after.size <= TINY_BYTES || !contents.has(before)) return;
      return this.#parts.comparer.compare(before, after, contents);
    });
  }

  /** `effects` are on `head`. A person has seen both sides of the paths in `seen`. */
  async of(effects: Change[], head: Commit, run: Run, contents: Contents, seen: Set<PathKey>): Promise<Tolls> {
    const replacements = await filter(effects, (change) => isReplacement(change) && change.after.type !== 'directory');
    const tolls: Tolls = { altered: [], earlier: { altered: 0, worn: 0 }, excused: [], heirs: [] };
    if (replacements.length === 0) return tolls;
    const earlier = await this.#parts.wear.ofFamily(run.lease.family);
    const renames = new Map<string, string>();
    await each(
      effects,
      ({ kind, before, after }) => kind === 'renamed' && renames.set(stemOf(before.key), stemOf(after.key)),
    );

    const measured: Measured[] = [];
    await each(replacements as Measured['change'][], async (change) => {
      const { node, key } = change.before;
      if (seen.has(key) || this.#isOwn(node, head, run)) return tolls.excused.push(node);
      const found = await this.#measure(change, head, earlier.get(node), contents, renames);
      return found && measured.push(found);
    });
    await this.#rescue(measured, effects, contents, tolls);

    await each(measured, (found) => {
      const { change } = found;
      const alteration = {
        path: change.after.path,
        keys: keysOf(change),
        node: change.before.node,
        loss: lossOf(found, head),
      };
      tolls.altered.push(alteration);
      earlier.delete(alteration.node);
    });
    tolls.earlier = { altered: earlier.size, worn: (await filter(earlier.values(), ({ worn }) => worn)).length };
    return tolls;
  }

  /** What one write would lose of the version that main's commit `head` has, if that is much. */
  async ofWrite(before: Entry, after: Entry, head: Commit, run: Run, contents: Contents): Promise<Loss | undefined> {
    const { comparer } = this.#parts;
    if (before.type !== 'file') return undefined;
    const change = { kind: 'modified', before, after } as const;
    if (!isReplacement(change) || this.#isOwn(before.node, head, run)) return undefined;
    const comparison = await comparer.compare(before, after, contents);
    const loss = lossOf({ change, comparison, against: { entry: before, commit: head } }, head);
    return loss?.severity === 'lost' ? loss : undefined;
  }

  #isOwn(node: string, head: Commit, { lease, run_id }: Run): boolean {
    const { past, wear } = this.#parts;
    return past.isMadeBy(head, node, { run_id, lease_id: lease.id }) && !wear.settledAt(node)?.inherits;
  }

  /** Against the head and against earlier versions, whichever is worst. Undefined if it only adds. */
  async #measure(
    change: Measured['change'],
    head: Commit,
    worn: Worn | undefined,
    contents: Contents,
    renames: Map<string, string>,
  ): Promise<Measured | undefined> {
    const { catalog, past, clock, trash, comparer, wear } = this.#parts;
    const { before, after } = change;
    const areFiles = before.type === 'file' && after.type === 'file';
    const comparison = areFiles ? await comparer.compare(before, after, contents, renames) : UNALTERED;
    let worst = { change, comparison, against: { entry: before, commit: head } };
    if (!comparison.alters) return areFiles && before.mode === after.mode ? undefined : worst;

    const settled = wear.settledAt(before.node);
    const within = (span: number): number => Math.max(catalog.seqAt(head.layer, clock.now() - span), settled?.seq ?? 0);
    const reference = past.reference(head, before.node, within(trash.window())) ?? head.seq;
    const recent = [0, worn?.seq ?? 0, settled?.inherits ?? 0].map((seq) => Math.max(reference, seq));
    const distant = after.size < before.size && past.keptSincePerson(head, before.node, within(LIMITS.branchTtl));
    const compared = new Set([before.hash]);
    for (const seq of new Set(distant ? [...recent, distant] : recent)) {
      if (severityOf(worst.comparison) === 'lost') break;
      const entry = catalog.stateAt({ layer: head.layer, seq }).byNode(before.node);
      if (entry?.type !== 'file' || compared.has(entry.hash) || !contents.has(entry)) continue;
      compared.add(entry.hash);
      const longer = await comparer.compare(entry, after, contents, renames);
      if (!recent.includes(seq) && longer.size > SHRUNK) continue;
      if (RANKS[severityOf(longer)] > RANKS[severityOf(worst.comparison)])
        worst = {
          change,
          comparison: longer,
          against: { entry, commit: present(catalog.commitAt(head.layer, seq), 'commit') },
        };
    }
    return worst;
  }

  /** Counts as kept what the same changes put into other files, whole or as text. */
  async #rescue(measured: Measured[], effects: Change[], contents: Contents, tolls: Tolls): Promise<void> {
    const isSuspect = ({ comparison }: Measured): boolean =>
      severityOf(comparison) !== 'none' && !['kind', 'broken'].includes(comparison.damage ?? '');
    const suspects = (await filter(measured, isSuspect)).slice(0, MOST_SUSPECTS);
    if (suspects.length === 0) return;
    const written = await gather(effects, ({ before, after }) =>
      after?.type === 'file' && before?.hash !== after.hash && !repositoryOf(after.key) ? { before, after } : undefined,
    );
    const byHash = new Map<string | null, Entry>();
    await each(written, ({ after }) => byHash.set(after.hash, after));
    const wanted = suspects.flatMap(({ comparison, against }) =>
      byHash.has(against.entry.hash) ? [] : (comparison.missing ?? []),
    );
    const holders = new Map<number, Entry>();
    if (wanted.length && written.length > 1)
      await each(await this.#parts.comparer.gained(written, wanted, contents), ([entry, runs]) =>
        runs.forEach((run) => holders.set(run, entry)),
      );

    await each(suspects, (suspect) => {
      const { comparison, against, change } = suspect;
      const [copy, { missing = [] }] = [byHash.get(against.entry.hash), comparison];
      const heirs = copy
        ? [copy]
        : missing.flatMap((run) => holders.get(run) ?? []).filter((entry) => entry !== change.after);
      suspect.comparison = copy ? UNALTERED : rescued(comparison, heirs.length / Math.max(1, missing.length));
      if (severityOf(suspect.comparison) === severityOf(comparison)) return;
      tolls.excused.push(change.before.node);
      tolls.heirs.push(...new Set(heirs.map(({ node }) => node)));
    });
  }
}
