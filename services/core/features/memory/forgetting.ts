/** Taking a note out of everything that the box can show. Its bytes stay in snapshots until those go. */
import type { Commit, Catalog } from '../../catalog/catalog.ts';
import { keysOf } from '../../catalog/changes.ts';
import { slotOf, type Difference, type Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import { invalid, notFound, present } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { PERIODS, type Snapshots } from '../../history/snapshots.ts';
import { keyOf, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Audit } from '../../ledger/audit.ts';
import type { Gate, Gates } from '../../review/gates.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import type { Reader } from '../../view/reader.ts';
import { roleOfNote } from '../../trust/notes-folder.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Trash } from '../../history/trash.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Proposals } from '../../review/proposals.ts';
import type { Review } from '../../review/review.ts';
import type { Rows } from '../../catalog/rows.ts';
import type { PastVersion, Past } from '../../catalog/past.ts';
import { some } from '../../../storage/slices.ts';

interface Parts {
  ledger: Ledger;
  audit: Audit;
  catalog: Catalog;
  past: Past;
  rows: Rows;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  trash: Trash;
  snapshots: Snapshots;
  checkouts: { dropVersions(): void };
  branches: Branches;
  workspace: Workspace;
  gates: Gates;
  proposals: Proposals;
  review: Review;
  git: { forget(hashes: string[]): Promise<void> };
  indexer: { erase(versions: Entry[]): Promise<void> };
  photos: { erase(versions: Entry[]): Promise<void> };
}

/** A snapshot that still has the bytes. Without `until`, it stays until the owner deletes it. */
export interface Holder {
  commit: string;
  names: string[];
  branch?: string;
  until?: number;
}

function requireNote(path: TreePath, field: string): PathKey {
  if (roleOfNote(keyOf(path))) return keyOf(path);
  throw invalid(field, 'only a note, under /agents/ROLE/memory/notes/, can be forgotten. Delete other files.', {
    problem: 'not_a_note',
  });
}

export class Forgetting {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Asking twice gives the same gate. */
  ask(reader: Reader, path: TreePath, reason: string): Gate {
    const { gates } = this.#parts;
    const { lease } = reader;
    const key = requireNote(path, 'forget');
    if (isOwner(lease)) throw invalid('forget', 'the operator need not ask. Use operator/memory/forget.');
    if (!lease.scope.allows('read', key) || reader.latest(key)?.type !== 'file') throw notFound(path);
    const message = 'The lease asks that a note be forgotten, which cannot be undone.';
    return (
      gates.ofLease(lease.id).find(({ status, request }) => status === 'pending' && request.forget === key) ??
      gates.open(lease, {
        kind: 'forget',
        reasons: [{ code: 'forget', message, paths: [path] }],
        request: { reason, forget: key },
      })
    );
  }

  /** If it is cut short, running it again finishes it. */
  async forget(owner: Lease, path: TreePath): Promise<Holder[]> {
    const { ledger, catalog, past, rows, trash, branches, workspace, mainline, proposals, review, gates } = this.#parts;
    const { tree, principal } = owner;
    const key = requireNote(path, 'path');
    this.#parts.trust.authorizePerson(owner, [{ key }]);
    // A file that was moved in from elsewhere keeps its history there.
    const find = (): PastVersion[] =>
      past.versions(tree, key).filter((each) => each.type === 'file' && roleOfNote(each.key));
    const versions = find();
    if (versions.length === 0) throw notFound(path);
    const keys = [...new Set(versions.map((each) => each.key))];
    const removalFrom = (state: TreeState): Difference[] =>
      keys
        .flatMap((key) => state.get(key) ?? [])
        .filter((entry) => versions.some(({ node }) => node === entry.node))
        .map((before) => ({ ...slotOf(before), before }));

    const writers = new Set(versions.flatMap(({ layer }) => catalog.layer(layer).branch ?? []));
    for (const id of writers) {
      for (const proposal of proposals.openOn(id)) {
        if (
          !(await some(await proposals.changes(proposal), (change) =>
            keysOf(change).some((each) => keys.includes(each)),
          ))
        )
          continue;
        await review.withdraw(proposal, { by: principal, reason: 'A note in it was forgotten. Propose again.' });
      }
      await branches.queue(id, async (branch) => {
        if (branch.state === 'gone') return;
        await using contents = workspace.contents(tree, branch);
        await workspace.apply(branch, removalFrom(workspace.state(branch)), contents);
      });
    }
    const held = await mainline.queue(tree, async (turn) => {
      const provenance = {
        run_id: newId('run'),
        lease_id: owner.id,
        principal,
        proposal_id: null,
        approved_by: principal,
      };
      const removal = removalFrom(turn.state);
      if (removal.length)
        await turn.merge(removal, workspace.contents(tree), { ...provenance, intent: 'Forget a note' });
      return find();
    });
    await trash.remove(await trash.list(tree, (entry) => keys.includes(entry.key)));
    ledger.transaction(() => {
      rows.forget(tree, held);
      for (const gate of gates.pendingOfKind('forget'))
        if (keys.includes(gate.request.forget as PathKey) && this.#parts.leases.get(gate.lease_id).tree === tree)
          gates.close(gate.id, 'approved', { by: principal });
    });
    this.#parts.checkouts.dropVersions();
    await this.#parts.git.forget(held.flatMap(({ hash }) => hash ?? []));
    await this.#parts.indexer.erase([...versions, ...held]);
    await this.#parts.photos.erase([...versions, ...held]);
    // A note is named after its first words, and a short one can be guessed from its hash.
    const traces = [...versions, ...held].flatMap(({ path, key, hash }) => [path, key, hash ?? path]);
    await this.#parts.audit.redact(principal, [...new Set([path, ...traces])]);
    return this.#holdersOf(tree, held);
  }

  async #holdersOf(tree: string, versions: PastVersion[]): Promise<Holder[]> {
    const { catalog, branches, snapshots, trash } = this.#parts;
    const commits = new Map<string, Commit>();
    for (const { layer, since, until } of versions)
      for (const commit of catalog.keptCommits(layer, since, until)) commits.set(commit.id, commit);
    const named = Map.groupBy(snapshots.list(tree), ({ commit_id }) => commit_id);
    const inTrash = Map.groupBy(await trash.list(tree), ({ held_in }) => held_in);
    const retention = snapshots.retention();
    const endOf = (id: number): number => {
      const { state, expires_at } = branches.get(id);
      return state === 'gone' ? 0 : expires_at + (state === 'active' ? trash.window() : 0);
    };
    return [...commits.values()].reverse().map(({ id, layer, superseded_at }) => {
      const { branch } = catalog.layer(layer);
      if (branch !== null)
        return {
          commit: id,
          names: [],
          branch: branches.get(branch).name,
          until: Math.max(this.#parts.clock.now(), endOf(branch)),
        };
      const pins = named.get(id) ?? [];
      const until = Math.max(
        (superseded_at ?? this.#parts.clock.now()) + trash.window(),
        ...pins.map(({ kind, created_at }) =>
          kind === 'named' ? Infinity : created_at + retention[kind] * PERIODS[kind],
        ),
        ...(inTrash.get(id) ?? []).map(({ expires_at }) => expires_at),
        ...catalog.layersOver(id).map((over) => endOf(present(over.branch, 'branch'))),
      );
      return { commit: id, names: pins.map(({ name }) => name), until: until === Infinity ? undefined : until };
    });
  }
}
