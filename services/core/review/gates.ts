import { NasError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { LIMITS } from '../base/limits.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { LOSS_ADVICE } from './harm/harm.ts';

export const GATE_STATUSES = ['pending', 'approved', 'denied', 'withdrawn', 'expired'] as const;

/** The message names no path, since a lease reads it. `paths` are examples, for the operator. */
export interface Reason {
  code: string;
  message: string;
  count?: number;
  paths?: string[];
}

interface Row {
  position: number;
  id: string;
  kind: 'merge' | 'authority' | 'egress' | 'forget' | 'pairing';
  status: (typeof GATE_STATUSES)[number];
  lease_id: string;
  proposal_id: string | null;
  commit_id: string | null;
  reasons: string;
  request: string;
  /** What the person said. */
  reason: string | null;
  decided_by: string | null;
  created_at: number;
  created_age: number;
  decided_at: number | null;
}

export type Gate = Omit<Row, 'reasons' | 'request'> & { reasons: Reason[]; request: Record<string, unknown> };

export interface Decision {
  by: string;
  reason?: string;
}

const SELECT = 'SELECT rowid AS position, * FROM gates';

function hydrate(row: Row): Gate {
  return { ...row, reasons: JSON.parse(row.reasons) as Reason[], request: JSON.parse(row.request) as Gate['request'] };
}

export function gateError(
  { id, proposal_id, reasons }: Gate,
  findings: object[] = [],
  losses: { path: string; loss: string }[] = [],
): NasError {
  const messages = reasons.map(({ message }) => message);
  const advice = findings.length
    ? 'To mend the findings yourself, withdraw the proposal first.'
    : 'Waiting is normal, and nothing went wrong. Do not retry: tell the user, go on with other work, and see the answer in leases/show.';
  const lost = losses
    .slice(0, 3)
    .map(({ path, loss }) => ` ${path} ${loss}.`)
    .join('');
  const remedy =
    lost &&
    `${lost} If that was not meant, withdraw the proposal, read the file from branch "main", and put it back. ${LOSS_ADVICE}`;
  return new NasError('gate_required', `A person must approve this. ${messages.join(' ')}${remedy} ${advice}`, {
    gate_id: id,
    proposal_id: proposal_id ?? undefined,
    reasons: messages,
    reason_codes: reasons.map(({ code }) => code),
    losses: losses.length ? losses : undefined,
    findings: findings.length ? findings : undefined,
  });
}

/** The record of questions that only a person may answer. */
export class Gates {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #audit: Audit;

  constructor(ledger: Ledger, clock: Clock, audit: Audit) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#audit = audit;
  }

  find(id: string): Gate | undefined {
    const row = this.#ledger.get<Row>(`${SELECT} WHERE id = @id`, { id });
    return row && hydrate(row);
  }

  get(id: string): Gate {
    const gate = this.find(id);
    if (!gate) throw new NasError('not_found', `There is no gate ${id}. List the gates.`, { problem: 'gate_gone' });
    return gate;
  }

  pending(id: string): Gate {
    const gate = this.get(id);
    if (gate.status === 'pending') return gate;
    throw new NasError('invalid_request', `gate_id: the gate is already ${gate.status}.`, {
      problem: 'gate_answered',
      field: 'gate_id',
    });
  }

  /** Oldest first. */
  list(status: Gate['status'] | undefined, after = 0, limit = -1): Gate[] {
    const sql = `${SELECT} WHERE (@status IS NULL OR status = @status) AND rowid > @after ORDER BY rowid LIMIT @limit`;
    return this.#ledger.all<Row>(sql, { status, after, limit }).map(hydrate);
  }

  pendingOfKind(kind: Gate['kind']): Gate[] {
    return this.#ledger.all<Row>(`${SELECT} WHERE status = 'pending' AND kind = @kind`, { kind }).map(hydrate);
  }

  /** Whether an agent of this person has ever come to a gate. */
  hasAgentAsked(principal: string): boolean {
    const sql = `SELECT 1 FROM gates JOIN leases ON leases.id = lease_id WHERE principal = @principal AND state != 'owner'`;
    return this.#ledger.get(sql, { principal }) !== undefined;
  }

  /** Those pending, and the latest answered. */
  ofLease(lease: string): Gate[] {
    const sql = `${SELECT} WHERE lease_id = @lease ORDER BY status = 'pending' DESC, rowid DESC LIMIT @limit`;
    return this.#ledger.all<Row>(sql, { lease, limit: 2 * LIMITS.pendingGatesPerLease }).map(hydrate);
  }

  open(
    lease: Lease,
    question: Pick<Gate, 'kind' | 'reasons' | 'request'> & Partial<Pick<Gate, 'id' | 'proposal_id' | 'commit_id'>>,
  ): Gate {
    const waiting = this.#ledger.all(
      `SELECT 1 FROM gates JOIN leases ON leases.id = lease_id WHERE status = 'pending' AND family = @family`,
      { family: lease.family },
    ).length;
    if (waiting >= LIMITS.pendingGatesPerLease && !isOwner(lease)) {
      throw new NasError(
        'quota_exceeded',
        `${waiting} gates of this lease already wait. Withdraw one, or wait for answers.`,
        { problem: 'too_many_gates', count: waiting },
      );
    }
    const { id = newId('gt') } = question;
    this.#ledger.transaction(() => {
      const { now, age } = this.#clock.reading();
      const json = { reasons: JSON.stringify(question.reasons), request: JSON.stringify(question.request) };
      const state = { status: 'pending', created_at: now, created_age: age };
      this.#ledger.insert('gates', { ...question, ...json, ...state, id, lease_id: lease.id });
      this.#audit.record(lease.id, 'gate_opened', { gate_id: id, kind: question.kind, reasons: question.reasons });
    });
    return this.get(id);
  }

  reassign(id: string, { id: lease_id }: Lease): void {
    this.#ledger.transaction(() => {
      this.#ledger.update('gates', id, { lease_id });
      this.#audit.record(lease_id, 'gate_claimed', { gate_id: id });
    });
  }

  /** When what it would merge has changed. */
  restate(id: string, reasons: Reason[]): void {
    this.#ledger.update('gates', id, { reasons: JSON.stringify(reasons) });
  }

  close(id: string, status: Exclude<Gate['status'], 'pending'>, { by, reason }: Decision): void {
    this.#ledger.transaction(() => {
      this.#ledger.update('gates', id, { status, reason, decided_by: by, decided_at: this.#clock.now() });
      this.#audit.record(by, `gate_${status}`, { gate_id: id, reason });
    });
  }

  overdue(): Gate[] {
    const sql = `${SELECT} WHERE status = 'pending' AND created_at + @wait <= @now AND created_age + @wait <= @age`;
    return this.#ledger.all<Row>(sql, { ...this.#clock.reading(), wait: LIMITS.gateWait }).map(hydrate);
  }
}
