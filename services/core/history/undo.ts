import type { Engine } from '../../storage/engine.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { netChanges, inverses } from '../catalog/changes.ts';
import { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { inside, type Entry } from '../catalog/entry.ts';
import { requireFewEnough } from '../catalog/tree.ts';
import { invalid, NasError, notFound } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { conflictError, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../formats/mergers.ts';
import { planMerge } from '../merge/plan.ts';
import { keyOf, rebase, ROOT, type TreePath } from '../base/paths.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import type { Mainline, Turn } from './mainline.ts';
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
      const commit = await this.#merge(turn, owner, draft, contents, `Restore ${from} from the trash`, restored);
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
      return await this.#merge(turn, owner, draft, contents, `Restore ${path} from ${from.id}`);
    });
  }

  /** Undoes merges, given newest first, as one new merge. What came after them stays. */
  revert(owner: Lease, commits: Commit[], resolutions: Resolution[]): Promise<Commit> {
    const { catalog, mergers, clock, mainline, trust, leases } = this.#parts;
    return mainline.queue(owner.tree, async (turn) => {
      const made = mainline.recall();
      if (made) return made.commit;
      await using contents = this.#contents(turn);
      const whole = new Draft(turn.state);
      let paths = 0;
      for (const commit of commits) {
        const differences = await catalog.differencesOf(commit);
        requireFewEnough((paths += differences.length), 'Revert the merges one at a time, newest first.');
        const [earlier, later] = [leases.asOf(owner, commit.seq - 1), leases.asOf(owner, commit.seq)];
        await each(differences, ({ before, after }) => {
          trust.authorizePerson(earlier, [before]);
          trust.authorizePerson(later, [after]);
        });
        const { draft, conflicts } = await planMerge({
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
        if (conflicts.length)
          throw conflictError(
            conflicts,
            'Revert again with "resolve": take main for the newer side, branch for the older.',
          );
        await each(await draft.differences(), (difference) => whole.set(difference, difference.after));
      }
      const [only] = commits;
      return await this.#merge(
        turn,
        owner,
        whole,
        contents,
        `Revert ${commits.length === 1 ? only?.id : only?.run_id}`,
      );
    });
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

  #contents(turn: Turn): Contents {
    return new Contents(this.#parts.ledger, this.#parts.catalog, this.#parts.engine, [turn.head.layer]);
  }

  async #merge(
    turn: Turn,
    owner: Lease,
    draft: Draft,
    contents: Contents,
    intent: string,
    memo?: string,
  ): Promise<Commit> {
    const differences = await draft.differences();
    if (differences.length === 0) return turn.head;
    await this.#parts.trust.authorizeDifferences(owner, differences);
    const { id: lease_id, principal } = owner;
    const provenance = { run_id: newId('run'), lease_id, principal, intent, proposal_id: null, approved_by: principal };
    return turn.merge(differences, contents, provenance, memo);
  }
}
