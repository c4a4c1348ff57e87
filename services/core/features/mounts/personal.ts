import type { Branch, Branches } from '../../branches/branches.ts';
import type { Revisions } from '../../branches/revisions.ts';
import type { Runs } from '../../branches/runs.ts';
import { NasError } from '../../base/errors.ts';
import type { Clock } from '../../ledger/clock.ts';
import { DEFAULTS, LIMITS, MINUTE } from '../../base/limits.ts';
import type { Mainline } from '../../history/mainline.ts';
import { keyOf, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Proposals } from '../../review/proposals.ts';
import type { Review } from '../../review/review.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { Mounts } from './mounts.ts';
import type { Unmerged } from '../../branches/unmerged.ts';

interface Parts {
  clock: Clock;
  leases: Leases;
  mainline: Mainline;
  branches: Branches;
  unmerged: Unmerged;
  revisions: Revisions;
  runs: Runs;
  proposals: Proposals;
  review: Review;
  mounts: Mounts;
  report: (error: unknown) => void;
}

const INTENT = 'Saved through the share';
/** A copy that never pauses is merged as it goes. */
const LONGEST_WAIT = 10 * MINUTE;

function nameFor({ principal }: Lease): string {
  return `personal/${principal}/share`;
}

/** The branch behind a person's share: it merges itself after a quiet spell, and takes in main as that moves. */
export class PersonalBranches {
  readonly #parts: Parts;
  /** By branch: the box's age at the first and the last write that have not been proposed. */
  readonly #writes = new Map<number, { first: number; last: number }>();
  /** By branch: what its last round saw, so that a conflict is not proposed again until something has changed. */
  readonly #judged = new Map<number, string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async open(person: Lease): Promise<Branch> {
    const { runs } = this.#parts;
    const name = nameFor(person);
    const found = runs.list(person).find((branch) => branch.name === name && branch.lease_id === person.id);
    return found ?? ((await runs.create(person, { name, kind: 'personal', ttl: LIMITS.branchTtl }))[0] as Branch);
  }

  written(id: number): void {
    const last = this.#parts.clock.age();
    this.#writes.set(id, { first: this.#writes.get(id)?.first ?? last, last });
  }

  async tend(): Promise<void> {
    const { branches, leases, report } = this.#parts;
    for (const branch of branches.inState('active').filter(({ kind }) => kind === 'personal')) {
      const person = leases.get(branch.lease_id);
      if (branch.name === nameFor(person)) await this.#tend(person, branch).catch(report);
    }
  }

  async #tend(person: Lease, branch: Branch): Promise<void> {
    const { clock, branches, unmerged, revisions, mainline, mounts, proposals } = this.#parts;
    const { id } = branch;
    // After a restart the mount must first get to say which files are still being written.
    if (!this.#judged.has(id) && !this.#writes.has(id) && unmerged.mayHave(branch)) this.written(id);
    const writes = this.#writes.get(id);
    const now = clock.age();
    if (writes && now - writes.last < DEFAULTS.personalQuiet && now - writes.first < LONGEST_WAIT) return;
    const writing = mounts.writingOn(id);
    const situation = (): string =>
      JSON.stringify([mainline.head(branch.tree).id, writing, proposals.openOn(id).map((each) => each.id)]);
    if (!writes && this.#judged.get(id) === situation()) return;
    this.#writes.delete(id);
    this.#judged.delete(id);
    branches.update(id, clock.after(branch.ttl));

    const conflicts = await this.#propose(person, branch, writing);
    if (conflicts.length) {
      // The rest goes through, and then what conflicts waits by itself.
      await this.#propose(person, branch, [...writing, ...conflicts]);
      await this.#propose(person, branch, writing);
    } else await branches.queue(id, (current) => revisions.update(person, current)).catch(expected);
    this.#judged.set(id, situation());
  }

  /** Gives the paths that conflict. */
  async #propose(person: Lease, { id }: Branch, without: PathKey[]): Promise<PathKey[]> {
    const { review, branches } = this.#parts;
    const refusal = await review.proposeOwn(person, branches.get(id), INTENT, without).then(() => undefined, expected);
    return ((refusal?.details.conflicts ?? []) as { path: TreePath }[]).map(({ path }) => keyOf(path));
  }
}

/** Conflicts and gates wait for the person. */
function expected(error: unknown): NasError {
  if (error instanceof NasError && ['merge_conflict', 'gate_required'].includes(error.code)) return error;
  throw error;
}
