/** Main, what waits for a person, and recent runs, as read-only folders. */
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Commit, Catalog } from '../../catalog/catalog.ts';
import { netChanges, subjectOf, withoutImpliedFolders, staysBehind, type Change } from '../../catalog/changes.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Clock } from '../../ledger/clock.ts';
import { DEFAULTS } from '../../base/limits.ts';
import { childOf, keyOf, nameOf, namesOf, ROOT, type TreePath } from '../../base/paths.ts';
import type { Proposal, Proposals } from '../../review/proposals.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import { proposable } from '../../view/proposable.ts';
import type { Reader } from '../../view/reader.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Gates } from '../../review/gates.ts';
import type { Views } from '../../view/views.ts';
import { rfc3339 } from '../../base/time.ts';
import type { Unmerged } from '../../branches/unmerged.ts';
import { gather, filter, sorted } from '../../../storage/slices.ts';

interface Parts {
  catalog: Catalog;
  clock: Clock;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  branches: Branches;
  unmerged: Unmerged;
  runs: Runs;
  gates: Gates;
  proposals: Proposals;
  views: Views;
}

export interface Stored {
  entry: Entry;
  reader: Reader;
  commit?: string;
}

export type Place = { name: string; mtime: number } & (
  | { kind: 'folder'; children(): Promise<Place[]> | Place[]; child?(name: string): Place | undefined }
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
async function changeLines(all: Change[]): Promise<string[]> {
  const shown = await filter(await withoutImpliedFolders(all), (change) => !staysBehind(change));
  const changes = await sorted(shown, (a, b) => Number(b.kind === 'deleted') - Number(a.kind === 'deleted'));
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
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  find(lease: Lease, names: string[]): Promise<Place | undefined> {
    return new Folders(this.#parts, lease).find(names);
  }
}

/** As one lease sees them. */
class Folders {
  readonly #parts: Parts;
  readonly #lease: Lease;
  readonly #main: Reader;

  constructor(parts: Parts, lease: Lease) {
    this.#parts = parts;
    this.#lease = lease;
    this.#main = parts.views.reader(lease, undefined);
  }

  async find(names: string[]): Promise<Place | undefined> {
    const mtime = this.#parts.clock.now();
    const tops: Place[] = [
      this.#inMain(ROOT, 'main', this.#parts.mainline.head(this.#lease.tree).time),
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
        : (await place.children()).find((each) => each.name.normalize() === name.normalize());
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
      kind: 'folder',
      name,
      mtime,
      children: () => {
        const state = this.#main.state();
        const folder = state.get(keyOf(path));
        return gather(folder ? state.scan(folder) : [], (entry) => placeOf(entry)[0]);
      },
      child: (child) => placeOf(this.#main.state().get(keyOf(childOf(path, child))))[0],
    };
  }

  #isOwn(leaseId: string): boolean {
    return leaseId === this.#lease.id || this.#parts.trust.oversees(this.#lease, leaseId);
  }

  #proposals(): Proposal[] {
    const { runs, proposals } = this.#parts;
    return runs.list(this.#lease).flatMap(({ id }) => proposals.openOn(id));
  }

  #proposal(proposal: Proposal): Place {
    const { id, lease_id, created_at, intent, gate_id, commit_id, summary: facts, conflicts, branch } = proposal;
    const { leases, gates, proposals, branches } = this.#parts;
    const { role } = leases.get(lease_id);
    const children = async (): Promise<Place[]> => {
      const reader = this.#parts.views.reader(this.#lease, branches.get(branch));
      const changes = await reader.visible(await proposals.changes(proposal));
      const text = summary(created_at, [
        `${role} asks to merge, for ${facts.principal}, since ${rfc3339(created_at)}.`,
        intent && `In its own words: ${intent}`,
        ...(gate_id ? gates.get(gate_id).reasons : []).map(({ message }) => `Why it waits: ${message}`),
        ...conflicts.map(({ path }) => `It conflicts with main at ${path}`),
        `It read ${facts.reads.files} files. A person answers it in the control room.`,
        '',
        ...(await changeLines(changes)),
      ]);
      return [text, folderOf('files', created_at, filesOf(changes, reader, commit_id))];
    };
    return { kind: 'folder', name: `${role} ${id}`, mtime: created_at, children };
  }

  #runs(): Run[] {
    const { catalog, mainline, clock, runs } = this.#parts;
    const lease = this.#lease;
    const since = clock.now() - DEFAULTS.trashWindow;
    const merges = catalog.mergesAfter(
      mainline.tree(lease.tree).layer,
      since,
      isOwner(lease) ? undefined : lease.id,
      MOST_MERGES,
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
    const { leases, catalog, views } = this.#parts;
    const { role, principal } = leases.get(lease_id);
    const mtime = Math.max(...merges.map(({ time }) => time), ...branches.map(({ touched_at }) => touched_at));
    const children = async (): Promise<Place[]> => {
      const lines: (string | null)[] = [`A run of ${role}, for ${principal}, under the lease ${lease_id}.`];
      let [merged, unmerged]: [Stored[], Stored[]] = [[], []];
      for (const commit of merges) {
        const changes = await this.#main.visible(await netChanges(await catalog.differencesOf(commit)), commit);
        const approval = commit.approved_by ? `approved by ${commit.approved_by}` : 'by itself';
        lines.push('', `Merged ${rfc3339(commit.time)} as ${commit.id}, ${approval}.`);
        lines.push(commit.intent && `In its own words: ${commit.intent}`, ...(await changeLines(changes)));
        merged = merged.concat(filesOf(changes, this.#main, commit.id));
      }
      for (const branch of branches) {
        const reader = views.reader(this.#lease, branch);
        const changes = await reader.visible((await proposable(this.#parts, branch)).changes);
        lines.push('', `Not merged, on ${branch.name}:`, ...(await changeLines(changes)));
        unmerged = unmerged.concat(filesOf(changes, reader));
      }
      return [summary(mtime, lines), folderOf('merged', mtime, merged), folderOf('unmerged', mtime, unmerged)];
    };
    // Two leases may give their runs one name.
    return { kind: 'folder', name: `${role} ${run_id} (${lease_id.slice(-4)})`, mtime, children };
  }
}
