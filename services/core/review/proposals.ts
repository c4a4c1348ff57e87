import type { TreePath } from '../base/paths.ts';
import type { Change } from '../catalog/changes.ts';
import type { CheckName, CheckResult } from './checks.ts';
import { present } from '../base/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Conflict, Resolution } from '../merge/conflicts.ts';
import type { ReadSummary } from '../trust/reads.ts';
import { gather } from '../../storage/slices.ts';
import type { Reason } from './gates.ts';
import type { Harm } from './harm/harm.ts';

export const PROPOSAL_STATUSES = ['pending', 'merged', 'denied', 'conflicted', 'withdrawn'] as const;

/** A person's resolution. With `isWhole`, they chose between whole files, and so saw all that the choice loses. */
export type Answer = Resolution & { reason?: string; isWhole?: boolean };

export interface Choice {
  only?: TreePath[];
  except?: TreePath[];
}

export interface Proposal {
  id: string;
  branch: number;
  lease_id: string;
  /** The branch's commit that it is pinned to. */
  commit_id: string;
  status: (typeof PROPOSAL_STATUSES)[number];
  created_at: number;
  intent: string | null;
  reason: string | null;
  merged_commit: string | null;
  gate_id: string | null;
  conflicts: Conflict[];
  resolutions: Answer[];
  summary: {
    run_id: string;
    principal: string;
    reads: ReadSummary;
    labels: string[];
    /** The topmost paths that a stored repository ignores. */
    left_out: string[];
    /** The checks that the proposer asked for. */
    requested?: CheckName[];
    checks?: CheckResult[];
    /** For the owner alone: another lease of its circle may have read them. */
    taints?: string[];
    policy_version?: number;
    /** It takes one note, and leaves the rest of its branch as it is. */
    note?: true;
    /** What a person left out when approving the rest: how many changes, and the first of their paths. */
    declined?: { count: number; paths: string[] };
    /** What a person chose to approve, which holds until they choose again. */
    choice?: Choice;
    harm?: Harm;
    /** Why a burst of saves through a share needs a person. */
    alarms?: Reason[];
    /** A person withdrew it. */
    sent_back?: true;
  };
}

const JSON_FIELDS = ['conflicts', 'resolutions', 'summary'];

function convert<Result>(fields: object, each: (value: never) => unknown): Result {
  const entries = Object.entries(fields).map(
    ([key, value]) => [key, JSON_FIELDS.includes(key) ? each(value as never) : value] as const,
  );
  return Object.fromEntries(entries) as Result;
}

/** The record of proposals. How one becomes a merge is in judge.ts. */
export class Proposals {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  find(id: string): Proposal | undefined {
    return this.#select('id = @id', { id })[0];
  }

  get(id: string): Proposal {
    return present(this.find(id), 'proposal');
  }

  openOn(branch: number): Proposal[] {
    return this.#select(`branch = @branch AND status IN ('pending', 'conflicted')`, { branch });
  }

  latestOn(branch: number): Proposal | undefined {
    return this.#select('branch = @branch ORDER BY rowid DESC LIMIT 1', { branch })[0];
  }

  /** Newest first. */
  list(
    status: Proposal['status'] | undefined,
    before: number | undefined,
    limit: number,
  ): (Proposal & { position: number })[] {
    const where =
      '(@status IS NULL OR status = @status) AND rowid < coalesce(@before, 1e18) ORDER BY rowid DESC LIMIT @limit';
    return this.#select(where, { status, before, limit });
  }

  /** A lease's latest that somebody may have answered in part, or with words. */
  answered(lease: string, limit: number): Proposal[] {
    return this.#select(
      `lease_id = @lease AND (reason IS NOT NULL OR resolutions != '[]') ORDER BY rowid DESC LIMIT @limit`,
      { lease, limit },
    );
  }

  /** Those of agents that changed something and reached a verdict, newest first. */
  judged(tree: string, limit: number): Proposal[] {
    return this.#select(
      `(status = 'merged' OR gate_id IS NOT NULL) AND EXISTS (SELECT 1 FROM proposal_changes WHERE proposal = proposals.id)
       AND EXISTS (SELECT 1 FROM leases WHERE id = lease_id AND tree = @tree AND state != 'owner') ORDER BY rowid DESC LIMIT @limit`,
      { tree, limit },
    );
  }

  /** Of a merged one, or with `taken`, without those that a person declined. */
  changes({ id, status }: Proposal, taken = status === 'merged'): Promise<Change[]> {
    const sql = `SELECT * FROM proposal_changes WHERE proposal = @id AND position > @position ORDER BY position LIMIT @limit`;
    const rows = this.#ledger.pages<{ position: number; change: string; declined: number }>(
      sql,
      { id },
      { position: -1 },
    );
    return gather(rows, ({ change, declined }) => (taken && declined ? undefined : (JSON.parse(change) as Change)));
  }

  isEmpty({ id }: Proposal): boolean {
    return !this.#ledger.get('SELECT 1 FROM proposal_changes WHERE proposal = @id', { id });
  }

  async insert(proposal: Proposal, changes: Change[]): Promise<void> {
    this.#ledger.lazily(() => this.#ledger.insert('proposals', convert(proposal, JSON.stringify)));
    const sql = 'INSERT INTO proposal_changes (proposal, position, change) VALUES (@proposal, @position, @change)';
    await this.#ledger.inSlices(changes.entries(), ([position, change]) =>
      this.#ledger.run(sql, { proposal: proposal.id, position, change: JSON.stringify(change) }),
    );
  }

  /** Marks which of all its changes the next merge leaves out. */
  decline({ id }: Proposal, changes: Change[], declined: Set<Change>): Promise<void> {
    const sql = `UPDATE proposal_changes SET declined = @declined
                 WHERE proposal = @id AND position = @position AND declined != @declined`;
    return this.#ledger.inSlices(changes.entries(), ([position, change]) =>
      this.#ledger.run(sql, { id, position, declined: Number(declined.has(change)) }),
    );
  }

  update(id: string, fields: Partial<Proposal>): void {
    this.#ledger.update('proposals', id, convert(fields, JSON.stringify));
  }

  /** Ends the proposals that were being judged when the box stopped. */
  abandonUnjudged(): void {
    this.#ledger.run(`UPDATE proposals SET status = 'withdrawn', reason = 'The box stopped. Propose again.'
                      WHERE status = 'pending' AND gate_id IS NULL`);
  }

  #select(where: string, parameters: Record<string, unknown>): (Proposal & { position: number })[] {
    const rows = this.#ledger.all<object>(`SELECT rowid AS position, * FROM proposals WHERE ${where}`, parameters);
    return rows.map((row) => convert(row, JSON.parse));
  }
}
