/** Main, what waits for a person, and recent runs, as read-only folders. */
import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import type { Commit } from '../catalog/catalog.ts';
import { netChanges, subjectOf, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import type { Entry } from '../catalog/entry.ts';
import { rfc3339 } from '../ledger/clock.ts';
import { DEFAULTS } from '../limits.ts';
import { childOf, keyOf, nameOf, namesOf, ROOT, type TreePath } from '../paths.ts';
import type { Proposal } from '../proposals/proposals.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { Reader } from './reader.ts';

export interface Stored {
  entry: Entry;
  reader: Reader;
  commit?: string;
}

export type Place = { name: string; mtime: number } & (
  | { kind: 'folder'; children(): Place[]; child?(name: string): Place | undefined }
  | { kind: 'text'; text: string }
  | ({ kind: 'file' } & Stored)
);

interface Run {
  lease_id: string;
  run_id: string;
  merges: Commit[];
  branches: Branch[];
}

const MOST_MERGES = 500;
const MOST_LISTED = 1000;

/** An agent's words stay on their line, and cannot reorder it. */
const plain = (text: string): string => text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, '\ufffd');

function summary(mtime: number, lines: (string | false | null | undefined)[]): Place {
  const text = lines.flatMap((line) => (typeof line === 'string' ? `${plain(line)}\r\n` : [])).join('');
  // The mark tells Notepad and TextEdit that it is UTF-8.
  return { kind: 'text', name: 'Summary.txt', mtime, text: `\ufeff${text}` };
}

/** Deletions come first, so that a long list cannot hide them. */
function changeLines(all: Change[]): string[] {
  const changes = withoutImpliedFolders(all).sort(
    (a, b) => Number(b.kind === 'deleted') - Number(a.kind === 'deleted'),
  );
  const totals = [...Map.groupBy(changes, ({ kind }) => kind)].map(([kind, some]) => `${some.length} ${kind}`);
  const lines = changes
    .slice(0, MOST_LISTED)
    .map(
      (change) =>
        `  ${change.kind.padEnd(9)}${change.kind === 'renamed' ? `${change.before.path} -> ` : ''}${subjectOf(change).path}`,
    );
  return [
    `Changes: ${totals.join(', ') || 'none'}`,
    ...lines,
    ...(changes.length > lines.length ? [`  and ${changes.length - lines.length} more`] : []),
  ];
}

function folderOf(name: string, mtime: number, files: Stored[], depth = 0): Place {
  const children = (): Place[] =>
    [...Map.groupBy(files, ({ entry }) => namesOf(entry.path)[depth] ?? '')].map(([child, some]) => {
      const last = some.at(-1) as Stored;
      const deeper = some.filter(({ entry }) => namesOf(entry.path).length > depth + 1);
      return deeper.includes(last)
        ? folderOf(child, mtime, deeper, depth + 1)
        : { kind: 'file', name: child, mtime: last.entry.mtime, ...last };
    });
  return { kind: 'folder', name, mtime, children };
}

function filesOf(changes: Change[], reader: Reader, commit?: string): Stored[] {
  return changes.flatMap(({ after }) => (after?.type === 'file' ? { entry: after, reader, commit } : []));
}

export class Activity {
  readonly #box: Box;
  readonly #lease: Lease;
  readonly #main: Reader;

  constructor(box: Box, lease: Lease) {
    this.#box = box;
    this.#lease = lease;
    this.#main = new Reader(box, lease, undefined);
  }

  find(names: string[]): Place | undefined {
    const mtime = this.#box.clock.now();
    const tops: Place[] = [
      this.#inMain(ROOT, 'main', this.#box.mainline.head(this.#lease.tree).time),
      {
        kind: 'folder',
        name: 'proposals',
        mtime,
        children: () => this.#proposals().map((each) => this.#proposal(each)),
      },
      { kind: 'folder', name: 'runs', mtime, children: () => this.#runs().map((each) => this.#run(each)) },
    ];
    let place: Place | undefined = { kind: 'folder', name: '', mtime, children: () => tops };
    for (const name of names) {
      if (place?.kind !== 'folder') return undefined;
      place = place.child
        ? place.child(name)
        : place.children().find((each) => each.name.normalize() === name.normalize());
    }
    return place;
  }

  #inMain(path: TreePath, name: string, mtime: number): Place {
    const { scope } = this.#lease;
    const placeOf = (entry: Entry | undefined): Place[] => {
      if (!entry || entry.type === 'symlink' || !scope.sees(entry)) return [];
      const facts = { name: nameOf(entry.path), mtime: scope.allows('list', entry.key) ? entry.mtime : 0 };
      return [
        entry.type === 'file'
          ? { kind: 'file', ...facts, entry, reader: this.#main }
          : this.#inMain(entry.path, facts.name, facts.mtime),
      ];
    };
    return {
      ...{ kind: 'folder', name, mtime },
      children: () => this.#main.state().children(keyOf(path)).flatMap(placeOf),
      child: (child) => placeOf(this.#main.state().get(keyOf(childOf(path, child))))[0],
    };
  }

  #isOwn(leaseId: string): boolean {
    return leaseId === this.#lease.id || this.#box.trust.oversees(this.#lease, leaseId);
  }

  #proposals(): Proposal[] {
    const { runs, proposals } = this.#box;
    return runs.list(this.#lease).flatMap(({ id }) => proposals.openOn(id));
  }

  #proposal({
    id,
    lease_id,
    created_at,
    intent,
    gate_id,
    commit_id,
    summary: facts,
    conflicts,
    branch,
  }: Proposal): Place {
    const { leases, gates, proposals, branches } = this.#box;
    const { role } = leases.get(lease_id);
    const children = (): Place[] => {
      const changes = this.#main.visible(proposals.changes(id));
      const reader = new Reader(this.#box, this.#lease, branches.get(branch));
      const text = summary(created_at, [
        `${role} asks to merge, for ${facts.principal}, since ${rfc3339(created_at)}.`,
        intent && `In its own words: ${intent}`,
        ...(gate_id ? gates.get(gate_id).reasons : []).map(({ message }) => `Why it waits: ${message}`),
        ...conflicts.map(({ path }) => `It conflicts with main at ${path}`),
        `It read ${facts.reads.files} files. A person answers it in the control room.`,
        ...['', ...changeLines(changes)],
      ]);
      return [text, folderOf('files', created_at, filesOf(changes, reader, commit_id))];
    };
    return { kind: 'folder', name: `${role} ${id}`, mtime: created_at, children };
  }

  #runs(): Run[] {
    const { ledger, mainline, clock, runs } = this.#box;
    const lease = this.#lease;
    const merges = ledger.all<Commit>(
      `SELECT * FROM commits INDEXED BY commits_by_time WHERE layer = @layer AND time > @since AND lease_id IS NOT NULL
       AND (@own IS NULL OR lease_id = @own) ORDER BY time DESC LIMIT ${MOST_MERGES}`,
      {
        layer: mainline.tree(lease.tree).layer,
        since: clock.now() - DEFAULTS.trashWindow,
        own: isOwner(lease) ? null : lease.id,
      },
    );
    const found = new Map<string, Run>();
    const runOf = (lease_id: string, run_id: string): Run => {
      const run = found.get(`${lease_id} ${run_id}`) ?? { lease_id, run_id, merges: [], branches: [] };
      found.set(`${lease_id} ${run_id}`, run);
      return run;
    };
    for (const commit of merges.sort((a, b) => a.seq - b.seq))
      if (commit.lease_id && this.#isOwn(commit.lease_id))
        runOf(commit.lease_id, commit.run_id ?? '').merges.push(commit);
    for (const branch of runs.list(lease)) runOf(branch.lease_id, branch.run_id).branches.push(branch);
    return [...found.values()];
  }

  #run({ lease_id, run_id, merges, branches }: Run): Place {
    const { leases, catalog, workspace } = this.#box;
    const { role, principal } = leases.get(lease_id);
    const mtime = Math.max(...merges.map(({ time }) => time), ...branches.map(({ touched_at }) => touched_at));
    const children = (): Place[] => {
      const merged = merges.map((commit) => ({
        commit,
        changes: this.#main.visible(netChanges(catalog.differencesOf(commit))),
      }));
      const unmerged = branches.map((branch) => ({ branch, changes: this.#main.visible(workspace.unmerged(branch)) }));
      const text = summary(mtime, [
        `A run of ${role}, for ${principal}, under the lease ${lease_id}.`,
        ...merged.flatMap(({ commit, changes }) => [
          ...[
            '',
            `Merged ${rfc3339(commit.time)} as ${commit.id}, ${commit.approved_by ? `approved by ${commit.approved_by}` : 'by itself'}.`,
          ],
          ...[commit.intent && `In its own words: ${commit.intent}`, ...changeLines(changes)],
        ]),
        ...unmerged.flatMap(({ branch, changes }) => ['', `Not merged, on ${branch.name}:`, ...changeLines(changes)]),
      ]);
      return [
        text,
        folderOf(
          'merged',
          mtime,
          merged.flatMap(({ commit, changes }) => filesOf(changes, this.#main, commit.id)),
        ),
        folderOf(
          'unmerged',
          mtime,
          unmerged.flatMap(({ branch, changes }) => filesOf(changes, new Reader(this.#box, this.#lease, branch))),
        ),
      ];
    };
    // Two leases may give their runs one name.
    return { kind: 'folder', name: `${role} ${run_id} (${lease_id.slice(-4)})`, mtime, children };
  }
}
