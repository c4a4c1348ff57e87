import type { Catalog, Commit } from '../catalog/catalog.ts';
import { invalid, NasError, present } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Trash } from '../history/trash.ts';
import { isOwner, type Lease, type Leases } from '../trust/leases.ts';
import type { Trust } from '../trust/trust.ts';
import { MAIN, type Branch, type Branches } from './branches.ts';
import { Following } from './following.ts';
import type { Freeze } from './freeze.ts';
import type { Revisions } from './revisions.ts';
import type { Workspace } from './workspace.ts';
import { between } from '../catalog/tree.ts';
import type { Idempotency } from '../ledger/idempotency.ts';
import type { Unmerged } from './unmerged.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  audit: Audit;
  trust: Trust;
  leases: Leases;
  mainline: Mainline;
  trash: Trash;
  branches: Branches;
  workspace: Workspace;
  unmerged: Unmerged;
  idempotency: Idempotency;
  revisions: Revisions;
  freeze: Freeze;
}

export interface BranchRequest {
  name: string;
  /** `main`, one of the lease's branches or, for the operator, a commit of main. */
  from?: string;
  ttl?: number;
  quota_bytes?: number;
  attempts?: number;
  kind?: Branch['kind'];
}

/** Which branches a lease has: how they start, which is current, and how they end. */
export class Runs {
  readonly #parts: Parts;
  readonly #following: Following;
  readonly #observers: ((branch: Branch) => void)[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#following = new Following(parts);
  }

  /** An observer runs inside the transaction that ends a branch. */
  observeEnd(observer: (branch: Branch) => void): void {
    this.#observers.push(observer);
  }

  /** Gives the lease the branch ROLE/RUN_ID, at main's head. */
  start(lease: Lease, run_id: string): Branch {
    const { ledger, branches, leases, mainline } = this.#parts;
    return ledger.transaction(() => {
      const names = { name: `${lease.role}/${run_id}`, lease_id: lease.id, run_id, kind: 'run', task: null } as const;
      const limits = { quota_bytes: lease.terms.quota_bytes, ttl: DEFAULTS.branchTtl };
      const branch = branches.insert({ ...names, ...limits }, mainline.head(lease.tree));
      leases.update(lease.id, { branch: branch.id, run_id });
      return branch;
    });
  }

  /** The named branch, or the current one. Undefined stands for main. */
  async open(lease: Lease, name: string | undefined, notify: (notice: string) => void): Promise<Branch | undefined> {
    const { branches, clock, revisions, ledger, workspace, unmerged } = this.#parts;
    if (name === MAIN) return undefined;
    let branch = name === undefined ? this.#current(lease, notify) : this.named(lease, name);
    if (branch?.lease_id !== lease.id) return branch;
    const idle = clock.now() - branch.touched_at;
    const isBehindGrants = (found: Branch): boolean =>
      lease.moved_seq > 0 && lease.moved_seq > workspace.base(found).seq;
    if (idle >= DEFAULTS.moveUpAfterIdle || (isBehindGrants(branch) && !unmerged.mayHave(branch)))
      branch = await branches.queue(branch.id, (now) => revisions.moveUp(lease, now));
    if (isBehindGrants(branch))
      notify('A folder of this lease has moved in main. This branch has it under its old name until it is updated.');
    if (Math.abs(idle) >= 1000) {
      const { id, kind, ttl } = branch;
      ledger.lazily(() => branches.update(id, { touched_at: clock.now(), ...(kind !== 'run' && clock.after(ttl)) }));
    }
    return branch;
  }

  /** Before a read: an agent's branch takes in what people have saved since, where it can. See following.ts. */
  async follow(lease: Lease, branch: Branch, isPinned: () => boolean): Promise<{ branch: Branch; isBehind: boolean }> {
    if (isOwner(lease) || branch.lease_id !== lease.id) return { branch, isBehind: false };
    // Its folders would change their names under it.
    const isBehindGrants = (): boolean => lease.moved_seq > this.#parts.workspace.base(branch).seq;
    return this.#following.follow(lease, branch, () => isPinned() || isBehindGrants());
  }

  named(lease: Lease, name: string): Branch {
    const branch = this.#ifLive(this.#parts.branches.named(lease.tree, name));
    if (branch && this.#parts.trust.seesBranch(lease, branch)) return branch;
    throw new NasError('not_found', `This lease has no branch ${name}. List the branches, or create one.`, {
      problem: 'working_copy_gone',
    });
  }

  list(lease: Lease): Branch[] {
    const { branches } = this.#parts;
    const candidates = isOwner(lease) ? branches.inState('active') : branches.ofLease(lease.id);
    return candidates.filter((branch) => this.#parts.trust.seesBranch(lease, branch) && this.#ifLive(branch));
  }

  /** With `attempts`, makes NAME/1 to NAME/N. The first becomes the current branch. */
  async create(lease: Lease, request: BranchRequest): Promise<Branch[]> {
    const { ledger, branches, leases, workspace, trust, idempotency } = this.#parts;
    const made = idempotency.recall<number[]>('branches');
    if (made) return made.map((id) => branches.get(id));
    const { name, from = MAIN, ttl = DEFAULTS.branchTtl, attempts, kind = 'run' } = request;
    trust.authorizeAnywhere(lease, 'write');
    const most = lease.terms.quota_bytes;
    const quota_bytes = request.quota_bytes ?? (isOwner(lease) && kind === 'run' ? DEFAULTS.quotaBytes : most);
    if (quota_bytes > most)
      throw new NasError('forbidden', `This lease's branches hold at most ${most} bytes. Ask for less.`);
    if (kind !== 'run' && !isOwner(lease))
      throw new NasError('forbidden', `Only the operator makes ${kind} branches.`, { problem: 'owner_only' });
    const names = attempts ? Array.from({ length: attempts }, (_, index) => `${name}/${index + 1}`) : [name];

    const insert = (base: Commit): Branch[] =>
      ledger.transaction(() => {
        this.requireRoom(lease, names.length);
        const run_id = isOwner(lease) ? newId('run') : lease.run_id;
        const shared = { lease_id: lease.id, run_id, kind, task: attempts ? newId('task') : null, quota_bytes, ttl };
        return names.map((each) => branches.insert({ ...shared, name: each }, base));
      });

    const conclude = (created: Branch[]): Branch[] =>
      idempotency
        .step('branches', () => {
          if (kind === 'run') leases.update(lease.id, { branch: created[0]?.id ?? null });
          return created.map(({ id }) => id);
        })
        .map((id) => branches.get(id));

    const origin = this.#origin(lease, from);
    if ('seq' in origin) return ledger.transaction(() => conclude(insert(origin)));
    return branches.queue(origin.id, async (parent) => {
      const state = workspace.state(parent);
      const differences = await between(present(state.base, 'base'), state, state.touched());
      const to = { base: workspace.base(parent), differences, bases: await workspace.basesOf(parent) };
      await using contents = workspace.contents(lease.tree, parent);
      const empty = insert(to.base);
      try {
        for (const { id } of empty) await branches.queue(id, (branch) => workspace.rebuild(branch, to, contents));
      } catch (error) {
        for (const branch of empty) this.end(branch, 'discarded');
        throw error;
      }
      return conclude(empty);
    });
  }

  requireRoom(lease: Lease, more: number): void {
    if (isOwner(lease) || this.list(lease).length + more <= LIMITS.branchesPerLease) return;
    throw new NasError(
      'quota_exceeded',
      `A lease has at most ${LIMITS.branchesPerLease} branches. Discard one first.`,
      { problem: 'too_many_working_copies', limit: LIMITS.branchesPerLease },
    );
  }

  switch(lease: Lease, name: string): Branch | undefined {
    const { leases, trust } = this.#parts;
    if (name === MAIN && !isOwner(lease)) {
      throw invalid('branch', 'a lease always works on a branch. To look at main, pass branch "main" to a read.');
    }
    const branch = name === MAIN ? undefined : trust.authorizeBranchWrite(lease, this.named(lease, name));
    leases.update(lease.id, { branch: branch?.id ?? null });
    return branch;
  }

  /** Work that was not merged stays recoverable by the owner for the trash window. */
  end(branch: Branch, state: 'expired' | 'discarded'): void {
    const { ledger, branches, trash, clock, audit } = this.#parts;
    ledger.transaction(() => {
      const current = branches.get(branch.id);
      if (current.state !== 'active') return;
      const worthKeeping = this.holdsWork(current);
      branches.update(branch.id, { state: worthKeeping ? state : 'gone', ...clock.after(trash.window()) });
      audit.record(branch.lease_id, `branch_${state}`, { branch: branch.name, recoverable: worthKeeping });
      for (const observer of this.#observers) observer(current);
    });
    branches.untidy.add(branch.id);
  }

  discardEmpty(lease: Lease): void {
    for (const branch of this.list(lease)) if (!this.holdsWork(branch)) this.end(branch, 'discarded');
  }

  /** One attempt at a task was merged, so the others end, and it becomes an ordinary branch. */
  concludeTask(winner: Branch): void {
    const { branches, leases } = this.#parts;
    if (winner.task === null) return;
    const current = leases.get(winner.lease_id).branch;
    for (const sibling of branches.ofLease(winner.lease_id)) {
      if (sibling.task !== winner.task || sibling.id === winner.id) continue;
      this.end(sibling, 'discarded');
      if (sibling.id === current) leases.update(winner.lease_id, { branch: winner.id });
    }
    branches.update(winner.id, { task: null });
  }

  /** Hands an ended branch to the operator, as its current branch. */
  recover(owner: Lease, ended: Branch, name = ended.name): Promise<Branch> {
    const { ledger, branches, leases, clock } = this.#parts;
    return branches.queue(ended.id, ({ id, state }) =>
      ledger.transaction(() => {
        if (state === 'gone' || state === 'active')
          throw new NasError('not_found', 'That branch cannot be recovered.', { problem: 'working_copy_gone' });
        branches.requireFreeName(owner.tree, name);
        const times = { touched_at: clock.now(), ...clock.after(DEFAULTS.branchTtl) };
        branches.update(id, { name, state: 'active', lease_id: owner.id, task: null, ...times });
        leases.update(owner.id, { branch: id });
        return branches.get(id);
      }),
    );
  }

  /** A lease that is renewed goes on where it was, even if its branch has expired while it could not use it. */
  resume(lease: Lease): void {
    const { branches, clock } = this.#parts;
    const branch = branches.find(lease.branch ?? 0);
    if (branch?.lease_id !== lease.id) return;
    if (branch.state === 'active' || (branch.state === 'expired' && !branches.named(branch.tree, branch.name)))
      branches.update(branch.id, { state: 'active', ...clock.after(branch.ttl) });
  }

  expireDue(): void {
    const { ledger, clock, branches } = this.#parts;
    const due = `SELECT * FROM branches WHERE state = 'active' AND (expires_at <= @now OR expires_age <= @age)`;
    for (const branch of ledger.all<Branch>(due, clock.reading())) this.#ifLive(branch);
    const lapsed = `UPDATE branches SET state = 'gone' WHERE state IN ('expired', 'discarded')
                    AND expires_at <= @now AND expires_age <= @age RETURNING id`;
    for (const { id } of ledger.all<Branch>(lapsed, clock.reading())) branches.untidy.add(id);
  }

  holdsWork(branch: Branch): boolean {
    return this.#parts.unmerged.mayHave(branch) || this.#parts.revisions.checkpoints(branch).length > 0;
  }

  /** A branch does not expire while a gate waits on it. */
  #ifLive(branch: Branch | undefined): Branch | undefined {
    if (branch?.state !== 'active') return undefined;
    if (!this.#parts.clock.mayHavePassed(branch) || this.#parts.freeze.any(branch)) return branch;
    this.end(branch, 'expired');
    return undefined;
  }

  #current(lease: Lease, notify: (notice: string) => void): Branch | undefined {
    const { branches, leases } = this.#parts;
    const { branch: id } = leases.get(lease.id);
    const last = id === null ? undefined : branches.get(id);
    const live = last?.lease_id === lease.id ? this.#ifLive(last) : undefined;
    if (live || isOwner(lease)) return live;
    const branch = this.start(lease, newId('run'));
    const fate = last?.state === 'active' ? 'was taken up by another' : 'has ended';
    notify(`The branch ${last?.name} ${fate}, so this call began a new run on ${branch.name}, at main's head.`);
    return branch;
  }

  #origin(lease: Lease, from: string): Commit | Branch {
    const { mainline, catalog, branches } = this.#parts;
    if (from === MAIN) return mainline.head(lease.tree);
    const commit = isOwner(lease) && !branches.named(lease.tree, from) ? catalog.findCommit(from) : undefined;
    return commit?.kept && commit.layer === mainline.tree(lease.tree).layer ? commit : this.named(lease, from);
  }
}
