/**
 * A lease's own repository, which holds only what the lease may read. The ledger says which Git commit stands for what.
 * Objects reach the disk first, then the ledger's rows, and only then the refs, so no client sees an id that a crash
 * could take back.
 */
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Revisions } from '../../branches/revisions.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { subtree, between, byPath, type PathDifference } from '../../catalog/tree.ts';
import { ROOT_ENTRY, type Slot } from '../../catalog/entry.ts';
import { sha256 } from '../../base/ids.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Proposals } from '../../review/proposals.ts';
import type { Labels } from '../../trust/labels.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { Meter } from '../../trust/meter.ts';
import type { Reads } from '../../trust/reads.ts';
import type { Trust } from '../../trust/trust.ts';
import { PUSH_NAMESPACE, Repository } from './repository.ts';
import { shownOf } from './shown.ts';
import type { Views } from '../../view/views.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import type { Unmerged } from '../../branches/unmerged.ts';
import type { Scope } from '../../trust/scope.ts';
import { gather } from '../../../storage/slices.ts';

export interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  trust: Trust;
  meter: Meter;
  labels: Labels;
  reads: Reads;
  quota: Quota;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  unmerged: Unmerged;
  leases: Leases;
  revisions: Revisions;
  runs: Runs;
  proposals: Proposals;
  views: Views;
  mounts: { settle(branch: number): Promise<void> };
  report: (error: unknown) => void;
}

export interface MainCommit {
  seq: number;
  oid: string;
  scope: string;
}

export interface BranchTip {
  oid: string;
  /** What a push must build on. */
  push_oid: string;
  /** The commit of main that it last took in. */
  base_oid: string | null;
  /** A client's commit whose changes the branch has, and that no commit of the box's names as a parent yet. */
  pushed: string | null;
  /** Which commit of the branch it shows, and a digest of what Git sees of that. */
  version: string;
  content: string;
}

const TABLES = ['git_repositories', 'git_commits', 'git_branches', 'git_files'];

export function dropMirror(ledger: Ledger, root: string, lease: string): void {
  // Rows without a folder are cleared at the next use, and so is a folder without rows.
  rmSync(join(root, lease), { recursive: true, force: true });
  ledger.transaction(() =>
    TABLES.forEach((table) => ledger.run(`DELETE FROM ${table} WHERE lease_id = @lease`, { lease })),
  );
}

export class Mirror {
  readonly parts: Parts;
  readonly lease: Lease;
  readonly repository: Repository;
  /** Changes when the lease's paths do. */
  readonly scope: string;
  readonly #root: string;

  constructor(parts: Parts, root: string, lease: Lease) {
    // A grant that follows a move shows the same files, so it is known by its first name.
    const { grants, exclude, memory } = parts.leases.asOf(lease, 0).terms;
    this.parts = parts;
    this.lease = lease;
    this.#root = root;
    this.repository = new Repository(join(root, lease.id));
    this.scope = sha256(JSON.stringify([grants, exclude, memory])).slice(0, 16);
  }

  /** The last of main's commits that has been looked at, and under which scope. */
  get progress(): { seq: number; scope: string; refs: string } | undefined {
    return this.parts.ledger.get('SELECT * FROM git_repositories WHERE lease_id = @id', { id: this.lease.id });
  }

  async create(): Promise<void> {
    if (this.progress && existsSync(this.repository.dir)) return;
    dropMirror(this.parts.ledger, this.#root, this.lease.id);
    mkdirSync(this.repository.dir, { recursive: true, mode: 0o700 });
    await this.repository.text('init', '--bare', '--template=', '--initial-branch=main');
  }

  /** The Git commit that shows main as of `seq`. Merges that changed nothing visible have none of their own. */
  mainAt(seq = Number.MAX_SAFE_INTEGER): MainCommit | undefined {
    const sql = 'SELECT * FROM git_commits WHERE lease_id = @id AND seq <= @seq ORDER BY seq DESC LIMIT 1';
    return this.parts.ledger.get(sql, { id: this.lease.id, seq });
  }

  tip(branch: number): BranchTip | undefined {
    const sql = 'SELECT * FROM git_branches WHERE lease_id = @id AND branch = @branch';
    return this.parts.ledger.get(sql, { id: this.lease.id, branch });
  }

  setTip(branch: number, tip: BranchTip): void {
    this.parts.ledger.run(
      'INSERT OR REPLACE INTO git_branches VALUES (@id, @branch, @oid, @push_oid, @base_oid, @pushed, @version, @content)',
      { ...tip, id: this.lease.id, branch },
    );
  }

  /** What the lease may do in a commit of main, or in a branch over one. */
  scopeIn(state: LayerState): Scope {
    return this.parts.leases.asOf(this.lease, (state.base ?? state).seq).scope;
  }

  /** What Git shows of how two trees differ in these slots or, without `from`, of the whole tree. */
  async shown(from: LayerState | undefined, to: LayerState, slots: Iterable<Slot>): Promise<PathDifference[]> {
    const scope = this.scopeIn(to);
    if (from) return shownOf(this.scopeIn(from), scope, await byPath(from, to, await between(from, to, slots)));
    const all = await subtree(to, ROOT_ENTRY, (entry) => scope.sees(entry));
    return shownOf(scope, scope, await gather(all, (after) => ({ key: after.key, after })));
  }

  /** Makes the refs match the ledger. Says whether any moved. */
  async publish(force = false): Promise<boolean> {
    const { ledger, runs } = this.parts;
    const main = this.mainAt()?.oid ?? '';
    const tips = new Map([['main', { oid: main, push_oid: main }]]);
    for (const { id, name } of runs.list(this.lease)) {
      const tip = this.tip(id);
      // Git cannot hold both a and a/b, so the older of the two is shown.
      const clashes = [...tips.keys()].some((other) => name.startsWith(`${other}/`) || other.startsWith(`${name}/`));
      if (tip && !clashes) tips.set(name, tip);
    }
    const refs = Object.fromEntries(
      [...tips].flatMap(([name, { oid, push_oid }]) => [
        [`refs/heads/${name}`, oid] as const,
        [`refs/namespaces/${PUSH_NAMESPACE}/refs/heads/${name}`, push_oid] as const,
      ]),
    );
    const before = this.progress?.refs ?? '';
    if (before === JSON.stringify(refs) && !force) return false;
    // Nobody else is moving a ref now, so a lock is left from a crash.
    const locks = readdirSync(join(this.repository.dir, 'refs'), { recursive: true, encoding: 'utf8' });
    for (const lock of [...locks.filter((name) => name.endsWith('.lock')), '../packed-refs.lock'])
      rmSync(join(this.repository.dir, 'refs', lock), { force: true });
    const update = (lines: string[]): Promise<Buffer> =>
      this.repository.bytes(['update-ref', '--stdin'], lines.join(''));
    const gone = Object.keys(JSON.parse(before || '{}') as object).filter((ref) => !(ref in refs));
    if (gone.length) await update(gone.map((ref) => `delete ${ref}\n`));
    await update(Object.entries(refs).map(([ref, oid]) => `update ${ref} ${oid}\n`));
    ledger.lazily(() =>
      ledger.run('UPDATE git_repositories SET refs = @refs WHERE lease_id = @id', {
        id: this.lease.id,
        refs: JSON.stringify(refs),
      }),
    );
    return true;
  }
}
