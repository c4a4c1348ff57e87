import { NasError, present } from '../base/errors.ts';
import { newId, newToken, sha256 } from '../base/ids.ts';
import type { Clock, Deadline } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { ROOT } from '../base/paths.ts';
import type { NoteSources } from './note-sources.ts';
import { ACTIONS, Scope } from './scope.ts';
import type { Anchors } from '../catalog/anchors.ts';
import { storeTerms, loadTerms, type Budgets, type Terms } from './terms.ts';

export const LEASE_TOKEN = 'nas_lease';

export const OWNER = 'owner';

/** The role of a person's own lease, by which history tells their work from an agent's. */
export const PERSON_ROLE = 'operator';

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
  /** The number of the last commit of main that moved one of its grants, or 0. */
  moved_seq: number;
  /** It has just expired, and is used by a mount that may still read. */
  inGrace?: true;
};
/** What the meter needs of a lease. */
export type Account = Omit<Row, 'terms'> & { terms: Pick<Terms, 'budgets' | 'requests_per_minute'> };
export type NewLease = Pick<Lease, 'tree' | 'role' | 'principal' | 'terms' | 'granted_seq'> &
  Deadline & { run_id?: string; parent?: Lease; clean?: boolean; token_hash?: string };

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const NEVER = Date.UTC(9999, 0);

/** For a query's `lease_id IN`: revoked, or expired before `@before`. Until then a lease may yet be renewed. */
export const LONG_GONE = `(SELECT id FROM leases WHERE id = lease_id AND (state = 'revoked' OR (state = 'expired' AND expires_at < @before)))`;

export function isOwner(lease: Lease): boolean {
  return lease.state === 'owner';
}

/** A person other than the box's owner, whose lease covers only their own folders. */
export function isMember(lease: Lease): boolean {
  return isOwner(lease) && lease.principal !== OWNER;
}

/** What `leases/start_run` makes from a standing lease, for one conversation. Its helpers are not runs. */
export function isRun({ id, parent, circle }: Pick<Row, 'id' | 'parent' | 'circle'>): boolean {
  return parent !== null && circle === id;
}

/** The record of leases. What one may do is decided in trust.ts. */
export class Leases {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #anchors: Anchors;
  readonly #notes: NoteSources;

  constructor(ledger: Ledger, clock: Clock, anchors: Anchors, notes: NoteSources) {
    this.#notes = notes;
    this.#anchors = anchors;
    this.#ledger = ledger;
    this.#clock = clock;
  }

  find(id: string): Lease | undefined {
    const row = this.#row(id);
    return row && this.#hydrate(row);
  }

  get(id: string): Lease {
    return present(this.find(id), `lease ${id}`);
  }

  /** Without working out its paths. */
  isAgents(id: string): boolean {
    return this.#ledger.lookUp(`SELECT 1 FROM leases WHERE id = @id AND state != 'owner'`, { id }) !== undefined;
  }

  treeOf(id: string): string {
    return present(this.#row(id), 'lease').tree;
  }

  /** For looking at main's commit number `seq`, or at a branch over it, where its grants may have had other names. */
  asOf(lease: Lease, seq: number): Lease {
    if (lease.moved_seq === 0) return lease;
    const { terms, scope } = this.#hydrate(present(this.#row(lease.id), 'lease'), seq);
    return { ...lease, terms, scope };
  }

  /** For an id that the operator typed. */
  named(id: string): Lease {
    const lease = this.find(id);
    if (!lease || isOwner(lease))
      throw new NasError('not_found', `There is no lease ${id}. List the leases.`, { problem: 'agent_gone' });
    return lease;
  }

  byToken(token: string): Lease | undefined {
    const row = this.#ledger.get<Row>('SELECT * FROM leases WHERE token_hash = @hash', { hash: sha256(token) });
    return row && this.#hydrate(row);
  }

  /** A lease, then its parent, and so on. */
  lineage(lease: Lease): Lease[] {
    return lease.parent === null ? [lease] : [lease, ...this.lineage(this.get(lease.parent))];
  }

  /** The same as it stands now, without the paths, which are slow to work out for each request. */
  accounts(id: string): Account[] {
    const row = present(this.#row(id), 'lease');
    const account = { ...row, terms: JSON.parse(row.terms) as Account['terms'] };
    return row.parent === null ? [account] : [account, ...this.accounts(row.parent)];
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
      .map((row) => ({ ...this.#hydrate(row), position: row.position }));
  }

  /** One lease for each set of terms by which somebody reads a tree, or may again after a renewal. */
  readersOf(tree: string): Lease[] {
    const next = (
      state: Row['state'],
      condition: string,
      { terms = '', principal = '' }: Partial<Row>,
    ): Row | undefined =>
      this.#ledger.get(
        `SELECT * FROM leases INDEXED BY leases_by_terms WHERE tree = @tree AND state = @state AND ${condition}
         AND (state != 'expired' OR parent IS NULL) ORDER BY terms, principal LIMIT 1`,
        { tree, state, terms, principal },
      );
    const readers: Lease[] = [];
    for (const state of ['owner', 'active', 'expired'] as const) {
      // Each step leaps over all the leases that are alike, however many there have been.
      const after = (row: Partial<Row>): Row | undefined =>
        next(state, 'terms = @terms AND principal > @principal', row) ?? next(state, 'terms > @terms', row);
      for (let row = after({}); row; row = after(row)) readers.push(this.#hydrate(row));
    }
    return readers;
  }

  /** The roles of the leases that are in force, or can be renewed. */
  roles(tree: string): string[] {
    const sql = `SELECT DISTINCT role FROM leases WHERE tree = @tree AND (state IN ('active', 'owner') OR (state = 'expired' AND parent IS NULL))`;
    return this.#ledger.all<Row>(sql, { tree }).map(({ role }) => role);
  }

  /** A lease's id, and those of its descendants. */
  line(id: string): string[] {
    const sql =
      'WITH RECURSIVE line(id) AS (SELECT @id UNION SELECT leases.id FROM leases JOIN line ON parent = line.id) SELECT id FROM line';
    return this.#ledger.all<Row>(sql, { id }).map((row) => row.id);
  }

  familySize(family: string): number {
    const sql = `SELECT count(*) AS size FROM leases WHERE family = @family AND state = 'active'`;
    return this.#ledger.get<{ size: number }>(sql, { family })?.size ?? 0;
  }

  /** Leases that `parent` started as runs, oldest first. */
  runsOf(parent: string): Lease[] {
    const sql = `SELECT * FROM leases WHERE parent = @parent AND circle = id AND state = 'active' ORDER BY rowid`;
    return this.#ledger.all<Row>(sql, { parent }).map((row) => this.#hydrate(row));
  }

  /** Every lease that a person has given, and their children. */
  ofPrincipal(principal: string): Lease[] {
    const sql = `SELECT * FROM leases WHERE principal = @principal AND state != 'owner'`;
    return this.#ledger.all<Row>(sql, { principal }).map((row) => this.#hydrate(row));
  }

  /** Who has ever given a lease of this role. */
  giversOf(tree: string, role: string): string[] {
    const sql = 'SELECT DISTINCT principal FROM leases WHERE tree = @tree AND role = @role COLLATE NOCASE';
    return this.#ledger.all<Row>(sql, { tree, role }).map(({ principal }) => principal);
  }

  isPrincipal(principal: string): boolean {
    return this.#ledger.get('SELECT 1 FROM leases WHERE principal = @principal', { principal }) !== undefined;
  }

  renamePrincipal(from: string, to: string): void {
    this.#ledger.run('UPDATE leases SET principal = @to WHERE principal = @from', { from, to });
  }

  hasToken(hash: string): boolean {
    return this.#ledger.get('SELECT 1 FROM leases WHERE token_hash = @hash', { hash }) !== undefined;
  }

  /** With `token_hash` the holder made the token itself, and the one returned opens nothing. */
  create({ parent, terms, run_id, clean, token_hash, ...fields }: NewLease): { lease: Lease; token: string } {
    const id = newId('ls');
    const token = newToken(LEASE_TOKEN);
    const stored = storeTerms(
      this.#anchors,
      fields.tree,
      terms,
      this.#above({ ...fields, parent: parent?.id ?? null })?.terms,
    );
    this.#ledger.insert('leases', {
      ...fields,
      id,
      token_hash: token_hash ?? sha256(token),
      parent: parent?.id ?? null,
      family: parent?.family ?? id,
      circle: parent && !clean ? parent.circle : id,
      run_id: run_id ?? newId('run'),
      terms: stored,
      state: 'active',
      created_at: this.#clock.now(),
    });
    return { lease: this.get(id), token };
  }

  owner(tree: string, principal: string): Lease {
    const existing = this.#above({ tree, principal, parent: null });
    if (existing) return this.#hydrate(existing);
    const plain = `ls_${principal}_${tree}`;
    const id = this.#row(plain) ? newId('ls') : plain;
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
      role: PERSON_ROLE,
      principal,
      run_id: newId('run'),
      state: 'owner',
    };
    const times = { created_at: this.#clock.now(), expires_at: NEVER, expires_age: NEVER };
    this.#ledger.transaction(() => {
      const stored = storeTerms(this.#anchors, tree, terms, undefined);
      this.#ledger.insert('leases', { ...identity, ...times, terms: stored, granted_seq: 0 });
    });
    return this.get(id);
  }

  update(id: string, { terms, ...fields }: Partial<Omit<Lease, 'scope' | 'moved_seq'>>): void {
    if (!terms) return this.#ledger.update('leases', id, fields);
    const { tree, terms: earlier } = present(this.#row(id), 'lease');
    this.#ledger.update('leases', id, { ...fields, terms: storeTerms(this.#anchors, tree, terms, earlier) });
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
    const due = `state = 'active' AND (expires_at <= @now OR expires_age <= @age)`;
    const reading = this.#clock.reading();
    if (!this.#ledger.get(`SELECT 1 FROM leases WHERE ${due}`, reading)) return;
    this.#ledger.transaction(() => {
      const ended = this.#ledger.all<Row>(`UPDATE leases SET state = 'expired' WHERE ${due} RETURNING *`, reading);
      for (const [family, runs] of Map.groupBy(ended.filter(isRun), (run) => run.family))
        this.setLapsed(family, [...this.lapsed(family), ...runs.map(({ id }) => id)]);
    });
  }

  /** The runs of a standing lease that ran out of time rather than ended. Its renewal brings them back. */
  lapsed(family: string): string[] {
    return this.#ledger.setting<string[]>(`lapsed ${family}`) ?? [];
  }

  setLapsed(family: string, runs: string[]): void {
    this.#ledger.setSetting(`lapsed ${family}`, runs);
  }

  #row(id: string): Row | undefined {
    return this.#ledger.lookUp('SELECT * FROM leases WHERE id = @id', { id });
  }

  /** Its parent, or else the lease of the person who gave it. */
  #above({ parent, tree, principal }: Pick<Row, 'parent' | 'tree' | 'principal'>): Row | undefined {
    if (parent !== null) return this.#row(parent);
    const sql = `SELECT * FROM leases INDEXED BY leases_by_terms WHERE tree = @tree AND state = 'owner' AND principal = @principal`;
    return this.#ledger.get(sql, { tree, principal });
  }

  #hydrate(row: Row, seq = Infinity): Lease {
    const giver = (): Scope | undefined => {
      const above = row.state === 'owner' ? undefined : this.#above(row);
      return above && this.#hydrate(above, seq).scope;
    };
    const { terms, moved_seq } = loadTerms(this.#anchors, row.terms, seq, giver);
    const veil = row.state === 'owner' && row.principal === OWNER ? undefined : this.#notes.veil(row.tree);
    return { ...row, terms, moved_seq, scope: new Scope(terms.grants, terms.exclude, terms.memory, veil) };
  }
}
