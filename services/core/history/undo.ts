import type { Engine } from '../../storage/engine.ts';
import type { Copy } from '../catalog/anchors.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { digestOfChanges, inverses, netChanges, type Change } from '../catalog/changes.ts';
import { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { inside, type Entry } from '../catalog/entry.ts';
import { requireFewEnough } from '../catalog/tree.ts';
import { invalid, NasError, notFound, present } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { conflictError, type Conflict, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../formats/mergers.ts';
import { planMerge, type Plan } from '../merge/plan.ts';
import { isWithin, keyOf, rebase, ROOT, type TreePath } from '../base/paths.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import type { Extras, Mainline, Turn } from './mainline.ts';
import type { Trash } from './trash.ts';
import { draftRestore } from './past-version.ts';
import { each, gather } from '../../storage/slices.ts';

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

/** The owner's ways back. Each is a new merge, so each can be undone in turn. */
export class Undo {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Never overwrites. */
  restoreFromTrash(
    owner: Lease,
    which: { id: string } | { path: TreePath },
    to?: TreePath,
  ): Promise<{ path: TreePath; commit: Commit }> {
    const { trash, mainline, trust } = this.#parts;
    for (const path of ['path' in which ? which.path : undefined, to])
      trust.authorizePerson(owner, [path && { key: keyOf(path) }]);
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return { path: made.memo as TreePath, commit: made.commit };
      const found = await ('id' in which ? trash.byId(owner.tree, which.id) : trash.byPath(owner.tree, which.path));
      const from = 'id' in which ? (found[0]?.entry.path ?? ROOT) : which.path;
      const draft = new Draft(turn.state);
      let restored = to ?? from;
      const copies: Copy[] = to ? [{ from: [keyOf(from)], to }] : [];
      await each(found, ({ entry, members }) => {
        const [top] = members;
        if (!top) return undefined;
        trust.authorizePerson(trash.keeperOf(owner, entry), [top]);
        // It returns to its folder, wherever that has moved.
        const folder = turn.state.folder(top.parent);
        const followed = folder && inside(folder, top);
        const home = followed && owner.scope.allows('write', followed.key) ? followed.path : top.path;
        if (!to && top.key === keyOf(from)) restored = home;
        return each(members, (member) =>
          this.#putBack(draft, member, to ? rebase(member.path, from, to) : rebase(member.path, top.path, home)),
        );
      });
      await using contents = this.#contents(turn);
      const commit = await this.#merge(turn, owner, draft, contents, `Restore ${from} from the trash`, {
        memo: restored,
        copies,
      });
      await trash.remove(
        await gather(found, ({ entry, members }) => (members[0]?.key === entry.key ? entry : undefined)),
      );
      return { path: restored, commit };
    });
  }

  /** Makes a path, or the whole tree, as it was in an earlier commit. What it did not hold then goes to the trash. */
  restoreVersion(owner: Lease, from: Commit, path: TreePath, to = path): Promise<Commit> {
    const { catalog, clock, mainline, trust, leases } = this.#parts;
    trust.authorizePerson(leases.asOf(owner, from.seq), [{ key: keyOf(path) }]);
    trust.authorizePerson(owner, [{ key: keyOf(to) }]);
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return made.commit;
      const top = catalog.stateAt(from).get(keyOf(path));
      if (!top) throw notFound(path);
      if (to === ROOT && top.type !== 'directory') throw invalid('to', 'a file cannot replace the top folder.');
      const draft = await draftRestore({ catalog, head: turn.head, from, top, to, now: clock.now() });
      await using contents = this.#contents(turn);
      const copies = keyOf(to) === top.key ? [] : [{ from: [top.key], to }];
      const commit = await this.#merge(turn, owner, draft, contents, `Restore ${path} from ${from.id}`, { copies });
      await this.#parts.trash.dropReturned(commit, ({ key }) => isWithin(key, keyOf(to)));
      return commit;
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
        throw new NasError('stale_read', 'main has changed, so undoing would no longer do what was shown. Look again.');
      const { lease_id, intent, principal } = present(commits[0], 'commit');
      const lease = leases.find(lease_id ?? '');
      const who = lease && !isOwner(lease) ? lease.role : principal;
      const words = `Undo ${commits.length === 1 ? 'a change' : `${commits.length} changes`} by ${who}${intent ? `: ${intent}` : ''}`;
      const undoes = commits.map(({ id }) => id);
      const commit = await this.#merge(turn, owner, draft, contents, words, { undoes });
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
    if (commits.length === 0) throw invalid('commit', 'it has been undone already. To bring it back, revert the undo.');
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

  #putBack(draft: Draft, entry: Entry, path: TreePath): void {
    const occupant = draft.get(keyOf(path));
    const emptied = occupant?.node === entry.node && occupant.type === 'file' && occupant.size === 0;
    if (occupant && !emptied) {
      const message = `${occupant.path} exists in main, and restoring never overwrites. Give another path as "to".`;
      throw new NasError('already_exists', message, { path: occupant.path });
    }
    draft.place(emptied ? entry : draft.unique(entry), path, this.#parts.clock.now());
  }

  #contents(turn: Pick<Turn, 'head'>): Contents {
    return new Contents(this.#parts.ledger, this.#parts.catalog, this.#parts.engine, [turn.head.layer]);
  }

  async #merge(
    turn: Turn,
    owner: Lease,
    draft: Draft,
    contents: Contents,
    intent: string,
    extras: Extras,
  ): Promise<Commit> {
    const differences = await draft.differences();
    if (differences.length === 0) return turn.head;
    await this.#parts.trust.authorizeDifferences(owner, differences);
    const { id: lease_id, principal } = owner;
    const provenance = { run_id: newId('run'), lease_id, principal, intent, proposal_id: null, approved_by: principal };
    return turn.merge(differences, contents, provenance, extras);
  }
}
