import type { Engine } from '../../storage/engine.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { digestOfChanges, inverses, netChanges, type Change } from '../catalog/changes.ts';
import { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import type { Difference } from '../catalog/entry.ts';
import { holdsAny, requireFewEnough } from '../catalog/tree.ts';
import { invalid, NasError, notFound, present } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { conflictError, type Conflict, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../formats/mergers.ts';
import { planMerge, type Plan } from '../merge/plan.ts';
import { isWithin, keyOf, namesOf, rebase, ROOT, type TreePath } from '../base/paths.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import type { Extras, Mainline, Turn } from './mainline.ts';
import type { Salvage, Trash, TrashEntry } from './trash.ts';
import { countEffects, draftRestore, type Effects } from './past-version.ts';
import { PuttingBack, targetOf, type Destination, type Source } from './putting-back.ts';
import { each } from '../../storage/slices.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
  mergers: Mergers;
  trust: Trust;
  leases: Leases;
}

export interface Reversal extends Plan {
  /** Those that are not undone yet. */
  commits: Commit[];
  head: Commit;
  effects: Change[];
  contents: Contents;
  digest: string;
}

interface Restoring {
  /** Each is an entry, a path in an entry, or the newest of a path. */
  wanted: { id?: string; path?: TreePath }[];
  to?: Destination;
  /** Whether one of `wanted` gets another name when its own is taken. What is inside a folder always does. */
  keepBoth: boolean;
  /** The word in that other name. */
  mark: string;
}

interface Restored extends Pick<PuttingBack, 'files' | 'identical' | 'keptApart'> {
  /** Of the topmost. */
  path: TreePath;
  keptApartCount: number;
  isChanged: boolean;
}

export type Rollback = Effects & { path: TreePath };

const MOST_NAMED = 200;

/** The owner's ways back. Each is a new merge, so each can be undone in turn. */
export class Undo {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** All of it in one merge, or none. Never overwrites. */
  restoreFromTrash(owner: Lease, { wanted, to, keepBoth, mark }: Restoring): Promise<Restored & { commit: Commit }> {
    const { catalog, clock, trash, mainline, trust } = this.#parts;
    const named = [...wanted.map(({ id, path }) => (id ? undefined : path)), to?.path];
    trust.authorizePerson(
      owner,
      named.map((path) => path && { key: keyOf(path) }),
    );
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return { ...(JSON.parse(made.memo ?? '{}') as Restored), commit: made.commit };
      const back = new PuttingBack(turn.state, { scope: owner.scope, mark, now: clock.now() });
      const [paths, whole, parted]: [TreePath[], TrashEntry[], Set<string>] = [[], [], new Set()];
      for (const { source, found } of await this.#salvages(owner, wanted)) {
        const target = to && targetOf(turn.state, source, { ...to, isFolder: to.isFolder || wanted.length > 1 });
        if (target) back.copies.push({ from: [keyOf(source.path)], to: target });
        let landed = target ?? source.path;
        await each(found, async ({ entry, members }) => {
          const [top] = members;
          if (!top) return;
          const isSource = top.key === keyOf(source.path);
          const home = target
            ? rebase(top.path, source.path, target)
            : back.homeOf(top, catalog.stateAt(catalog.commit(entry.held_in)));
          const path = await back.bring(members, home, isSource && !keepBoth);
          if (isSource) landed = path;
          if (top.key === entry.key) whole.push(entry);
          else parted.add(entry.id);
        });
        paths.push(landed);
      }
      const { draft, copies, files, identical, keptApart } = back;
      const restored: Restored = {
        path: present(paths[0], 'path'),
        files,
        identical,
        keptApart: keptApart.slice(0, MOST_NAMED),
        keptApartCount: keptApart.length,
        isChanged: !draft.slots().next().done,
      };
      await using contents = this.#contents(turn);
      const intent = `Restore ${paths.length > 1 ? `${paths.length} items` : restored.path} from the trash`;
      const commit = await this.#merge(turn, owner, await draft.differences(), contents, intent, {
        memo: JSON.stringify(restored),
        copies,
      });
      await trash.remove(whole);
      if (parted.size) await trash.dropReturned(commit, ({ id }) => parted.has(id));
      return { ...restored, commit };
    });
  }

  /**
   * Makes a path, or the whole tree, as it was in an earlier commit. What it did not hold then goes to the trash. A dry
   * run gives the head.
   */
  restoreVersion(
    owner: Lease,
    from: Commit,
    { path, to, isDryRun }: { path: TreePath; to?: Destination; isDryRun?: boolean },
  ): Promise<Rollback & { commit: Commit }> {
    const { catalog, clock, mainline, trust, leases, trash } = this.#parts;
    trust.authorizePerson(leases.asOf(owner, from.seq), [{ key: keyOf(path) }]);
    trust.authorizePerson(owner, [{ key: keyOf(to?.path ?? path) }]);
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return { ...(JSON.parse(made.memo ?? '{}') as Rollback), commit: made.commit };
      const top = catalog.stateAt(from).get(keyOf(path));
      if (!top) throw notFound(path);
      const target = to ? targetOf(turn.state, top, to) : path;
      const occupant = top.key === ROOT && target !== ROOT ? turn.state.get(keyOf(target)) : undefined;
      if (occupant && (occupant.type !== 'directory' || (await holdsAny(turn.state, occupant))))
        throw invalid('to', 'the whole tree goes only into a new or empty folder.', { problem: 'restore_needs_empty' });
      const draft = await draftRestore({ catalog, head: turn.head, from, top, to: target, now: clock.now() });
      const differences = await draft.differences();
      await trust.authorizeDifferences(owner, differences);
      const rollback = { path: target, ...(await countEffects(await netChanges(differences))) };
      if (isDryRun) return { ...rollback, commit: turn.head };
      await using contents = this.#contents(turn);
      const copies = keyOf(target) === top.key ? [] : [{ from: [top.key], to: target }];
      const extras = { copies, memo: JSON.stringify(rollback) };
      const commit = await this.#merge(turn, owner, differences, contents, `Restore ${path} from ${from.id}`, extras);
      await trash.dropReturned(commit, ({ key }) => isWithin(key, keyOf(target)));
      return { ...rollback, commit };
    });
  }

  /** Undoes merges, given newest first, as one new merge. What came after them stays. With `shown`, only if it is that preview's. */
  revert(owner: Lease, asked: Commit[], resolutions: Resolution[], shown?: string): Promise<Commit> {
    const { mainline, leases, trash } = this.#parts;
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return made.commit;
      const { commits, draft, conflicts, contents, digest } = await this.#planRevert(
        owner,
        turn.head,
        asked,
        resolutions,
      );
      if (conflicts.length)
        throw conflictError(
          conflicts,
          'Revert again with "resolve": take main for the newer side, branch for the older.',
        );
      if ((shown ?? digest) !== digest)
        throw new NasError(
          'stale_read',
          'main has changed, so undoing would no longer do what was shown. Look again.',
          { problem: 'undo_outdated' },
        );
      const { lease_id, intent, principal } = present(commits[0], 'commit');
      const lease = leases.find(lease_id ?? '');
      const who = lease && !isOwner(lease) ? lease.role : principal;
      const words = `Undo ${commits.length === 1 ? 'a change' : `${commits.length} changes`} by ${who}${intent ? `: ${intent}` : ''}`;
      const undoes = commits.map(({ id }) => id);
      const commit = await this.#merge(turn, owner, await draft.differences(), contents, words, { undoes });
      const undone = new Set(undoes);
      await trash.dropReturned(commit, ({ deleted_by }) => undone.has(deleted_by));
      return commit;
    });
  }

  /** What `revert` would do. While there are conflicts, only they mean anything. */
  preview(owner: Lease, asked: Commit[], resolutions: Resolution[]): Promise<Reversal> {
    return this.#planRevert(owner, this.#parts.mainline.head(owner.tree), asked, resolutions);
  }

  async #planRevert(owner: Lease, head: Commit, asked: Commit[], resolutions: Resolution[]): Promise<Reversal> {
    const { catalog, mergers, clock, trust, leases } = this.#parts;
    const commits = asked.filter(({ id }) => !catalog.undoneBy(id));
    if (commits.length === 0)
      throw invalid('commit', 'it has been undone already. To bring it back, revert the undo.', {
        problem: 'undone_already',
      });
    const contents = this.#contents({ head });
    const [whole, conflicts]: [Draft, Conflict[]] = [new Draft(catalog.stateAt(head)), []];
    let paths = 0;
    for (const commit of commits) {
      const differences = await catalog.differencesOf(commit);
      requireFewEnough((paths += differences.length), 'Revert the merges one at a time, newest first.');
      const [earlier, later] = [leases.asOf(owner, commit.seq - 1), leases.asOf(owner, commit.seq)];
      await each(differences, ({ before, after }) => {
        trust.authorizePerson(earlier, [before]);
        trust.authorizePerson(later, [after]);
      });
      const plan = await planMerge({
        changes: await inverses(await netChanges(differences)),
        source: catalog.state(catalog.layer(commit.layer), commit.seq - 1),
        target: whole,
        scope: owner.scope,
        resolutions,
        byOwner: true,
        undo: true,
        contents,
        mergers,
        now: clock.now(),
      });
      await each(plan.conflicts, (conflict) => conflicts.push(conflict));
      await each(await plan.draft.differences(), (difference) => whole.set(difference, difference.after));
    }
    const differences = await whole.differences();
    await trust.authorizeDifferences(owner, differences);
    const effects = await netChanges(differences);
    const distinct = [...new Map(conflicts.map((conflict) => [conflict.key, conflict])).values()];
    return {
      commits,
      head,
      draft: whole,
      conflicts: distinct,
      contents,
      effects,
      digest: await digestOfChanges(effects),
    };
  }

  /** A folder comes before what was deleted from it earlier. */
  async #salvages(owner: Lease, wanted: Restoring['wanted']): Promise<{ source: Source; found: Salvage[] }[]> {
    const { trash, trust } = this.#parts;
    const all: { source: Source; found: Salvage[] }[] = [];
    let paths = 0;
    await each(wanted, async ({ id, path }) => {
      if (id) {
        const entry = trash.entry(owner.tree, id);
        // Before it is looked for, so that the answer does not tell what lay outside a member's folders.
        trust.authorizePerson(trash.keeperOf(owner, entry), [{ key: path ? keyOf(path) : entry.key }]);
      }
      const found = await (id ? trash.byId(owner.tree, id, path) : trash.byPath(owner.tree, path ?? ROOT));
      await each(found, ({ entry, members }) => {
        trust.authorizePerson(trash.keeperOf(owner, entry), members.slice(0, 1));
        requireFewEnough((paths += members.length), 'Restore fewer at once.');
      });
      const top = found[0]?.members[0];
      const isWhole = top && (!path || top.key === keyOf(path));
      all.push({ source: isWhole ? top : { path: path ?? ROOT, type: 'directory' }, found });
    });
    return all.sort((a, b) => namesOf(a.source.path).length - namesOf(b.source.path).length);
  }

  #contents(turn: Pick<Turn, 'head'>): Contents {
    return new Contents(this.#parts.ledger, this.#parts.catalog, this.#parts.engine, [turn.head.layer]);
  }

  async #merge(
    turn: Turn,
    owner: Lease,
    differences: Difference[],
    contents: Contents,
    intent: string,
    extras: Extras,
  ): Promise<Commit> {
    if (differences.length === 0) return turn.head;
    await this.#parts.trust.authorizeDifferences(owner, differences);
    const { id: lease_id, principal } = owner;
    const provenance = { run_id: newId('run'), lease_id, principal, intent, proposal_id: null, approved_by: principal };
    return turn.merge(differences, contents, provenance, extras);
  }
}
