/** Taking a note out of everything that the box can show. Its bytes stay in snapshots until those go. */
import type { Box } from '../box.ts';
import type { Commit } from '../catalog/catalog.ts';
import { keysOf } from '../catalog/changes.ts';
import type { Difference, TreeState } from '../catalog/entry.ts';
import { invalid, notFound } from '../errors.ts';
import { newId } from '../ids.ts';
import { PERIODS } from '../mainline/snapshots.ts';
import { keyOf, type PathKey, type TreePath } from '../paths.ts';
import type { Gate } from '../proposals/gates.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import type { Reader } from '../view/reader.ts';
import { roleOfNote } from './folders.ts';

type Versions = ReturnType<Box['catalog']['versions']>;

/** A snapshot that still has the bytes. Without `until`, it stays until the owner deletes it. */
export interface Holder {
  commit: string;
  names: string[];
  branch?: string;
  until?: number;
}

function requireNote(path: TreePath, field: string): PathKey {
  if (roleOfNote(keyOf(path))) return keyOf(path);
  throw invalid(field, 'only a note, under /agents/ROLE/memory/notes/, can be forgotten. Delete other files.');
}

/** Asking twice gives the same gate. */
export function askToForget({ gates }: Box, reader: Reader, path: TreePath, reason: string): Gate {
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
export async function forget(box: Box, owner: Lease, path: TreePath): Promise<Holder[]> {
  const { ledger, catalog, branches, workspace, mainline, proposals, review, gates } = box;
  const { tree, principal } = owner;
  const key = requireNote(path, 'path');
  box.trust.authorizePerson(owner, [{ key }]);
  // A file that was moved in from elsewhere keeps its history there.
  const find = (): Versions =>
    catalog.versions(tree, key).filter((each) => each.type === 'file' && roleOfNote(each.key));
  const versions = find();
  if (versions.length === 0) throw notFound(path);
  const keys = [...new Set(versions.map((each) => each.key))];
  const removalFrom = (state: TreeState): Difference[] =>
    keys
      .map((each) => ({ key: each, before: state.get(each) }))
      .filter(({ before }) => versions.some(({ node }) => node === before?.node));

  const writers = new Set(versions.flatMap(({ layer }) => catalog.layer(layer).branch ?? []));
  for (const id of writers) {
    for (const proposal of proposals.openOn(id)) {
      if (!proposals.changes(proposal.id).some((change) => keysOf(change).some((each) => keys.includes(each))))
        continue;
      await review.withdraw(proposal, { by: principal, reason: 'A note in it was forgotten. Propose again.' });
    }
    await branches.queue(id, async (branch) => {
      if (branch.state === 'gone') return;
      await using contents = workspace.contents(tree, branch);
      await workspace.apply(branch, removalFrom(workspace.state(branch)), contents, () => undefined);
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
    if (removal.length) await turn.merge(removal, workspace.contents(tree), { ...provenance, intent: 'Forget a note' });
    return find();
  });
  await box.trash.remove(box.trash.list(tree).filter((entry) => keys.includes(entry.key)));
  ledger.transaction(() => {
    catalog.forget(tree, held);
    for (const gate of gates.pendingOfKind('forget'))
      if (keys.includes(gate.request.forget as PathKey) && box.leases.get(gate.lease_id).tree === tree)
        gates.close(gate.id, 'approved', { by: principal });
  });
  await box.git.forget(held.flatMap(({ hash }) => hash ?? []));
  await box.indexer.erase([...versions, ...held]);
  return holdersOf(box, tree, held);
}

function holdersOf(box: Box, tree: string, versions: Versions): Holder[] {
  const { ledger, catalog, branches, snapshots, trash } = box;
  const commits = new Map<string, Commit & { superseded_at: number | null }>();
  for (const { layer, since, until } of versions) {
    const sql =
      'SELECT * FROM commits WHERE layer = @layer AND kept AND seq >= @since AND seq < coalesce(@until, 1e18)';
    for (const commit of ledger.all<Commit & { superseded_at: number | null }>(sql, { layer, since, until }))
      commits.set(commit.id, commit);
  }
  const named = Map.groupBy(snapshots.list(tree), ({ commit_id }) => commit_id);
  const inTrash = Map.groupBy(trash.list(tree), ({ held_in }) => held_in);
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
        until: Math.max(box.clock.now(), endOf(branch)),
      };
    const pins = named.get(id) ?? [];
    const until = Math.max(
      (superseded_at ?? box.clock.now()) + trash.window(),
      ...pins.map(({ kind, created_at }) =>
        kind === 'named' ? Infinity : created_at + retention[kind] * PERIODS[kind],
      ),
      ...(inTrash.get(id) ?? []).map(({ expires_at }) => expires_at),
      ...ledger
        .all<{ branch: number }>('SELECT branch FROM layers WHERE base = @id AND kept', { id })
        .map((row) => endOf(row.branch)),
    );
    return { commit: id, names: pins.map(({ name }) => name), until: until === Infinity ? undefined : until };
  });
}
