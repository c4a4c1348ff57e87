import type { Commit, Catalog } from '../catalog/catalog.ts';
import { NasError, present } from '../base/errors.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { Locks } from '../base/locks.ts';

export const MAIN = 'main';

/** Once a branch has ended, its deadline is the end of the time in which the owner can recover it. */
export interface Branch extends Deadline {
  id: number;
  tree: string;
  name: string;
  lease_id: string;
  run_id: string;
  /** The last two are a person's own. They renew their TTL with use, and are not held to the policy. */
  kind: 'run' | 'import' | 'personal';
  /** Shared by parallel attempts at one task. */
  task: string | null;
  /** The last intent given with a write, for a proposal that gives none. */
  intent: string | null;
  layer: number;
  state: 'active' | 'expired' | 'discarded' | 'gone';
  quota_bytes: number;
  /** At least what the branch holds. See `Quota`. */
  used_bytes: number;
  ttl: number;
  touched_at: number;
}

/** What a write adds to its branch's own row. */
export interface Booking {
  bytes: number;
  intent?: string;
}

export type NewBranch = Pick<Branch, 'name' | 'lease_id' | 'run_id' | 'kind' | 'task' | 'quota_bytes' | 'ttl'>;

/** The record of branches, and the queue of each. */
export class Branches {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #queues = new Locks();
  /** Branches that may hold snapshots or volumes that nothing needs. */
  readonly untidy = new Set<number>();

  constructor(ledger: Ledger, catalog: Catalog, clock: Clock) {
    this.#catalog = catalog;
    this.#ledger = ledger;
    this.#clock = clock;
  }

  get(id: number): Branch {
    return present(this.find(id), `branch ${id}`);
  }

  find(id: number): Branch | undefined {
    return this.#ledger.lookUp('SELECT * FROM branches WHERE id = @id', { id });
  }

  named(tree: string, name: string): Branch | undefined {
    return this.#ledger.get(`SELECT * FROM branches WHERE tree = @tree AND name = @name AND state = 'active'`, {
      tree,
      name,
    });
  }

  ofLease(lease: string): Branch[] {
    return this.#ledger.all(`SELECT * FROM branches WHERE lease_id = @lease AND state = 'active' ORDER BY id`, {
      lease,
    });
  }

  inState(...states: Branch['state'][]): Branch[] {
    const sql = 'SELECT * FROM branches WHERE state IN (SELECT value FROM json_each(@states)) ORDER BY id';
    return this.#ledger.all(sql, { states: JSON.stringify(states) });
  }

  /** A branch is born as two rows on a commit of main. Its volume is made at the first write. */
  insert(fields: NewBranch, base: Commit): Branch {
    this.requireFreeName(base.tree, fields.name);
    return this.#ledger.transaction(() => {
      const { tree } = base;
      const layer = this.#catalog.addLayer({ tree, base: base.id, seq: 1 });
      const times = { touched_at: this.#clock.now(), ...this.#clock.after(fields.ttl) };
      const id = this.#ledger.insert('branches', { ...fields, ...times, tree, layer, state: 'active', used_bytes: 0 });
      this.#catalog.updateLayer(layer, { branch: id });
      return this.get(id);
    });
  }

  requireFreeName(tree: string, name: string): void {
    if (name !== MAIN && !this.named(tree, name)) return;
    throw new NasError('already_exists', `The branch name ${name} is taken. Use another.`, {
      problem: 'name_unavailable',
      name,
    });
  }

  update(id: number, fields: Partial<Branch>): void {
    this.#ledger.update('branches', id, fields);
  }

  /** Call inside the transaction that records the write. */
  book(id: number, { bytes, intent }: Booking): void {
    const sql =
      'UPDATE branches SET used_bytes = used_bytes + @bytes, intent = coalesce(@intent, intent) WHERE id = @id';
    this.#ledger.run(sql, { id, bytes, intent: intent || null });
  }

  /** Runs `work` with the branch as it is once earlier work on it is done. Take this before a tree's queue, never after. */
  queue<Result>(id: number, work: (branch: Branch) => Promise<Result> | Result): Promise<Result> {
    return this.#queues.hold(id, () => work(this.get(id)));
  }

  idle(): Promise<void> {
    return this.#queues.idle();
  }

  requireActive(branch: Branch): Branch {
    const current = this.get(branch.id);
    if (current.state === 'active') return current;
    throw new NasError('not_found', `The branch ${branch.name} has ended. List the branches, or create one.`, {
      problem: 'working_copy_gone',
    });
  }
}
