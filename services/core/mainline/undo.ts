import type { Engine } from '../../storage/engine.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { inverse, netChanges } from '../catalog/changes.ts';
import { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import { newNode, requireFewEnough, sameContent, subtree, type Entry } from '../catalog/entry.ts';
import { invalid, NasError, notFound } from '../errors.ts';
import { newId } from '../ids.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../limits.ts';
import { conflictError, type Resolution } from '../merge/conflicts.ts';
import type { Mergers } from '../merge/mergers.ts';
import { planMerge } from '../merge/plan.ts';
import { keyOf, rebase, ROOT, type TreePath } from '../paths.ts';
import type { Lease } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import type { Mainline, Turn } from './mainline.ts';
import type { Trash } from './trash.ts';

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  trash: Trash;
  mergers: Mergers;
  trust: Trust;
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
      const found = 'id' in which ? trash.byId(owner.tree, which.id) : trash.byPath(owner.tree, which.path);
      const from = 'id' in which ? (found[0]?.entry.path ?? ROOT) : which.path;
      trust.authorizePerson(owner, [{ key: keyOf(from) }]);
      const draft = new Draft(turn.state);
      for (const member of found.flatMap(({ members }) => members)) {
        const path = to ? rebase(member.path, from, to) : member.path;
        const occupant = draft.get(keyOf(path));
        const emptied = occupant?.node === member.node && occupant.type === 'file' && occupant.size === 0;
        if (occupant && !emptied) {
          const message = `${occupant.path} exists in main, and restoring never overwrites. Give another path as "to".`;
          throw new NasError('already_exists', message, { path: occupant.path });
        }
        this.#put(draft, member, path);
      }
      await using contents = this.#contents(turn);
      const commit = await this.#merge(turn, owner, draft, contents, `Restore ${from} from the trash`);
      await trash.remove(found.filter(({ entry, members }) => members[0]?.key === entry.key).map(({ entry }) => entry));
      return { path: to ?? from, commit };
    });
  }

  /** Makes a path, or the whole tree, as it was in an earlier commit. What it did not hold then goes to the trash. */
  restoreVersion(owner: Lease, from: Commit, path: TreePath, to = path): Promise<Commit> {
    this.#parts.trust.authorizePerson(owner, [{ key: keyOf(path) }, { key: keyOf(to) }]);
    return this.#parts.mainline.queue(owner.tree, async (turn) => {
      const { catalog } = this.#parts;
      const past = catalog.stateAt(from);
      const top = past.get(keyOf(path));
      if (!top) throw notFound(path);
      if (to === ROOT && top.type !== 'directory') throw invalid('to', 'a file cannot replace the top folder.');
      // In place, only what has changed since is looked at, so the cost does not grow with the tree.
      const changed =
        keyOf(to) === top.key
          ? catalog.changedSince(from.layer, from.seq, top.key, LIMITS.changedPaths + 1)
          : undefined;
      const replaced = changed ?? subtree(turn.state, keyOf(to)).map(({ key }) => key);
      requireFewEnough(replaced.length, `Restore the folders of ${path} one at a time.`);
      const wanted = changed?.flatMap((key) => past.get(key) ?? []) ?? subtree(past, top.key);
      const draft = new Draft(turn.state);
      for (const key of replaced) if (key !== ROOT) draft.set(key, undefined);
      for (const entry of wanted) {
        const destination = rebase(entry.path, path, to);
        const current = turn.state.get(keyOf(destination));
        if (destination !== ROOT)
          this.#put(draft, current && sameContent(current, entry) ? current : entry, destination);
      }
      await using contents = this.#contents(turn);
      return await this.#merge(turn, owner, draft, contents, `Restore ${path} from ${from.id}`);
    });
  }

  /** Undoes merges, given newest first, as one new merge. What came after them stays. */
  revert(owner: Lease, commits: Commit[], resolutions: Resolution[]): Promise<Commit> {
    const { catalog, mergers, clock, mainline, trust } = this.#parts;
    return mainline.queue(owner.tree, async (turn) => {
      await using contents = this.#contents(turn);
      const whole = new Draft(turn.state);
      let paths = 0;
      for (const commit of commits) {
        const differences = catalog.differencesOf(commit);
        requireFewEnough((paths += differences.length), 'Revert the merges one at a time, newest first.');
        trust.authorizePerson(
          owner,
          differences.flatMap(({ before, after }) => [before, after]),
        );
        const { draft, conflicts } = await planMerge({
          changes: netChanges(differences).map(inverse),
          source: catalog.state(catalog.layer(commit.layer), commit.seq - 1),
          ...{ target: whole, scope: owner.scope, resolutions, byOwner: true, undo: true },
          ...{ contents, mergers, now: clock.now() },
        });
        if (conflicts.length)
          throw conflictError(
            conflicts,
            'Revert again with "resolve": take main for the newer side, branch for the older.',
          );
        for (const { key, after } of draft.differences()) whole.set(key, after);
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

  #put(draft: Draft, entry: Entry, path: TreePath): void {
    const twin = draft.byNode(entry.node);
    draft.place(
      twin && twin.key !== keyOf(path) ? { ...entry, node: newNode() } : entry,
      path,
      this.#parts.clock.now(),
    );
  }

  #contents(turn: Turn): Contents {
    return new Contents(this.#parts.ledger, this.#parts.engine, [turn.head.layer]);
  }

  async #merge(turn: Turn, owner: Lease, draft: Draft, contents: Contents, intent: string): Promise<Commit> {
    const differences = draft.differences();
    if (differences.length === 0) return turn.head;
    this.#parts.trust.authorizePerson(
      owner,
      differences.flatMap(({ before, after }) => [before, after]),
    );
    const { id: lease_id, principal } = owner;
    const provenance = { run_id: newId('run'), lease_id, principal, intent, proposal_id: null, approved_by: principal };
    return turn.merge(differences, contents, provenance);
  }
}
