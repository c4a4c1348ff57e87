import { NasError, present } from '../errors.ts';
import { newId, newToken, sha256 } from '../ids.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { ROOT, type TreePath } from '../paths.ts';
import { ACTIONS, Scope, type Grant } from './scope.ts';

export const LEASE_TOKEN = 'nas_lease';

export const OWNER = 'owner';

export const BUDGETS = ['requests', 'read_bytes', 'write_bytes'] as const;
export type Budgets = Record<(typeof BUDGETS)[number], number>;

export interface Terms {
  grants: Grant[];
  exclude: TreePath[];
  budgets: Budgets;
  quota_bytes: number;
  requests_per_minute: number;
  egress: string[];
  /** The folder of its role's notes, which it may write and propose besides its grants. */
  memory?: TreePath;
}

/** The budget fields hold what was spent in the day numbered `period`. */
interface Row extends Deadline, Budgets {
  id: string;
  parent: string | null;
  /** The id of the lease that the owner made, from which this one descends. */
  family: string;
  /** The id of the lease whose taint it shares: its family, or a run that was started clean. */
  circle: string;
  tree: string;
  role: string;
  run_id: string;
  principal: string;
  terms: string;
  /** Main's commit number when it was granted. */
  granted_seq: number;
  branch: number | null;
  /** An `owner` lease has no token and no limits. It is what a person acts through in one tree. */
  state: 'active' | 'expired' | 'revoked' | 'owner';
  created_at: number;
  period: number;
}

export type Lease = Omit<Row, 'terms'> & {
  terms: Terms;
  scope: Scope;
  /** It has just expired, and is used by a mount that may still read. */
  inGrace?: true;
};
export type NewLease = Pick<Lease, 'tree' | 'role' | 'principal' | 'terms' | 'granted_seq'> &
  Deadline & { run_id?: string; parent?: Lease; clean?: boolean; token_hash?: string };

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const NEVER = Date.UTC(9999, 0);

/** For a query's `lease_id IN`: revoked, or expired before `@before`. Until then a lease may yet be renewed. */
export const LONG_GONE = `(SELECT id FROM leases WHERE id = lease_id AND (state = 'revoked' OR (state = 'expired' AND expires_at < @before)))`;

function hydrate(row: Row): Lease {
  const terms = JSON.parse(row.terms) as Terms;
  return { ...row, terms, scope: new Scope(terms.grants, terms.exclude, terms.memory) };
}

export function isOwner(lease: Lease): boolean {
  return lease.state === 'owner';
}

/** A person other than the box's owner, whose lease covers only their own folders. */
export function isMember(lease: Lease): boolean {
  return isOwner(lease) && lease.principal !== OWNER;
}

/** The record of leases. What one may do is decided in trust.ts. */
export class Leases {
  readonly #ledger: Ledger;
  readonly #clock: Clock;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  find(id: string): Lease | undefined {
    const row = this.#ledger.get<Row>('SELECT * FROM leases WHERE id = @id', { id });
    return row && hydrate(row);
  }

  get(id: string): Lease {
    return present(this.find(id), `lease ${id}`);
  }

  /** For an id that the operator typed. */
  named(id: string): Lease {
    const lease = this.find(id);
    if (!lease || isOwner(lease)) throw new NasError('not_found', `There is no lease ${id}. List the leases.`);
    return lease;
  }

  byToken(token: string): Lease | undefined {
    const row = this.#ledger.get<Row>('SELECT * FROM leases WHERE token_hash = @hash', { hash: sha256(token) });
    return row && hydrate(row);
  }

  /** A lease, then its parent, and so on. */
  lineage(lease: Lease): Lease[] {
    return lease.parent === null ? [lease] : [lease, ...this.lineage(this.get(lease.parent))];
  }

  /** Oldest first. */
  list(
    filter: { tree?: string; ended?: boolean; top?: boolean; principal?: string },
    after = 0,
    limit = -1,
  ): (Lease & { position: number })[] {
    return this.#ledger
      .all<Row & { position: number }>(
        `SELECT rowid AS position, * FROM leases WHERE rowid > @after AND (@tree IS NULL OR tree = @tree)
         AND (@principal IS NULL OR principal = @principal) AND (parent IS NULL OR NOT @top)
         AND (state = 'active' OR (@ended AND state != 'owner')) ORDER BY rowid LIMIT @limit`,
        {
          tree: filter.tree,
          principal: filter.principal,
          top: Number(filter.top ?? false),
          ended: Number(filter.ended ?? false),
          after,
          limit,
        },
      )
      .map((row) => ({ ...hydrate(row), position: row.position }));
  }

  withExclusions(tree: string): Lease[] {
    const sql = `SELECT * FROM leases WHERE state = 'active' AND tree = @tree AND json_array_length(terms, '$.exclude')`;
    return this.#ledger.all<Row>(sql, { tree }).map(hydrate);
  }

  familySize(family: string): number {
    const sql = `SELECT count(*) AS size FROM leases WHERE family = @family AND state = 'active'`;
    return this.#ledger.get<{ size: number }>(sql, { family })?.size ?? 0;
  }

  /** Leases that `parent` started as runs, oldest first. */
  runsOf(parent: string): Lease[] {
    const sql = `SELECT * FROM leases WHERE parent = @parent AND circle = id AND state = 'active' ORDER BY rowid`;
    return this.#ledger.all<Row>(sql, { parent }).map(hydrate);
  }

  /** Every lease that a person has given, and their children. */
  ofPrincipal(principal: string): Lease[] {
    const sql = `SELECT * FROM leases WHERE principal = @principal AND state != 'owner'`;
    return this.#ledger.all<Row>(sql, { principal }).map(hydrate);
  }

  hasToken(hash: string): boolean {
    return this.#ledger.get('SELECT 1 FROM leases WHERE token_hash = @hash', { hash }) !== undefined;
  }

  /** With `token_hash` the holder made the token itself, and the one returned opens nothing. */
  create({ parent, terms, run_id, clean, token_hash, ...fields }: NewLease): { lease: Lease; token: string } {
    const id = newId('ls');
    const token = newToken(LEASE_TOKEN);
    this.#ledger.insert('leases', {
      ...fields,
      id,
      token_hash: token_hash ?? sha256(token),
      parent: parent?.id ?? null,
      family: parent?.family ?? id,
      circle: parent && !clean ? parent.circle : id,
      run_id: run_id ?? newId('run'),
      terms: JSON.stringify(terms),
      state: 'active',
      created_at: this.#clock.now(),
    });
    return { lease: this.get(id), token };
  }

  owner(tree: string, principal: string): Lease {
    const id = `ls_${principal}_${tree}`;
    const existing = this.find(id);
    if (existing) return existing;
    const terms: Terms = {
      grants: principal === OWNER ? [{ path: ROOT, actions: [...ACTIONS] }] : [],
      exclude: [],
      budgets: { requests: UNLIMITED, read_bytes: UNLIMITED, write_bytes: UNLIMITED },
      quota_bytes: UNLIMITED,
      requests_per_minute: UNLIMITED,
      egress: [],
    };
    const identity = {
      id,
      family: id,
      circle: id,
      tree,
      role: 'operator',
      principal,
      run_id: newId('run'),
      state: 'owner',
    };
    const times = { created_at: this.#clock.now(), expires_at: NEVER, expires_age: NEVER };
    this.#ledger.insert('leases', { ...identity, ...times, terms: JSON.stringify(terms), granted_seq: 0 });
    return this.get(id);
  }

  update(id: string, { terms, ...fields }: Partial<Omit<Lease, 'scope'>>): void {
    this.#ledger.update('leases', id, terms ? { ...fields, terms: JSON.stringify(terms) } : fields);
  }

  /** Returns the ids of the lease and of its descendants. */
  end(id: string, state: 'revoked' | 'expired'): string[] {
    return this.#ledger
      .all<{ id: string }>(
        `WITH RECURSIVE line(id) AS (SELECT @id UNION SELECT leases.id FROM leases JOIN line ON parent = line.id)
         UPDATE leases SET state = @state WHERE id IN line AND (@state = 'revoked' OR state = 'active') RETURNING id`,
        { id, state },
      )
      .map((row) => row.id);
  }

  /** Expiry is written down, so that setting the clock back revives nothing. */
  expireDue(): void {
    this.#ledger.run(
      `UPDATE leases SET state = 'expired' WHERE state = 'active' AND (expires_at <= @now OR expires_age <= @age)`,
      this.#clock.reading(),
    );
  }
}
