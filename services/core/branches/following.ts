/**
 * A person who saves a file expects their agent to have it at once, so a branch takes in main before a read, once a
 * person has changed something in its reach. Other agents' merges alone never move it, and nor does a write, which would
 * then replace a version that its writer has not seen, where it now meets a conflict.
 */
import { LRUCache } from 'lru-cache';
import { StorageError } from '../../storage/engine.ts';
import { some } from '../../storage/slices.ts';
import { NasError } from '../base/errors.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { sameContent } from '../catalog/entry.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Lease, Leases } from '../trust/leases.ts';
import type { Branch, Branches } from './branches.ts';
import { touchesIn } from './reach.ts';
import type { Revisions } from './revisions.ts';
import type { Unmerged } from './unmerged.ts';
import type { Workspace } from './workspace.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  leases: Leases;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  unmerged: Unmerged;
  revisions: Revisions;
}

/** Taking in main writes the unmerged work afresh, and a checkpoint keeps each such copy. A read must not wait for more. */
const MOST = { changes: 5000, bytes: 256 * 2 ** 20, copies: 32 };

/** What is known of a layer, as of main's commit number `seq`. */
interface Sighting {
  seq: number;
  isBehind: boolean;
  /** It has tried to take in that commit, and cannot. */
  isStuck?: boolean;
}

/** Not one that was asked for by name. */
function isRunsOwn({ role }: Lease, { name, run_id }: Branch): boolean {
  return name === `${role}/${run_id}` || name.startsWith(`${role}/run_`);
}

export class Following {
  readonly #parts: Parts;
  readonly #sightings = new LRUCache<number, Sighting>({ max: 10_000 });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The branch as it then is. With `isPinned`, it only learns whether it lacks a person's change. */
  async follow(lease: Lease, branch: Branch, isPinned: () => boolean): Promise<{ branch: Branch; isBehind: boolean }> {
    const { mainline, branches } = this.#parts;
    const head = mainline.head(lease.tree);
    const sighting = await this.#look(lease, branch, head);
    if (!sighting.isBehind || sighting.isStuck || isPinned()) return { branch, isBehind: sighting.isBehind };
    return branches.queue(branch.id, async (now) => {
      if (now.layer !== branch.layer || now.lease_id !== lease.id || now.state !== 'active')
        return { branch: now, isBehind: false };
      const moved = sighting.isStuck || this.#hasConflict(now) ? undefined : await this.#takeIn(lease, now, sighting);
      return { branch: moved ?? now, isBehind: !moved };
    });
  }

  /** Each commit of main is looked at once. */
  async #look(lease: Lease, branch: Branch, head: Commit): Promise<Sighting> {
    const { catalog, leases, workspace } = this.#parts;
    const known = this.#sightings.get(branch.layer) ?? { seq: workspace.base(branch).seq, isBehind: false };
    let sighting = known;
    if (known.seq < head.seq) {
      const byPeople = catalog
        .commitsBetween(head.layer, known.seq + 1, head.seq)
        .filter(({ lease_id }) => !leases.isAgents(lease_id ?? ''));
      const isBehind = known.isBehind || (await some(touchesIn(catalog, lease.scope, byPeople), Boolean));
      sighting = { seq: head.seq, isBehind };
    }
    this.#sightings.set(branch.layer, sighting);
    return sighting;
  }

  async #takeIn(lease: Lease, branch: Branch, sighting: Sighting): Promise<Branch | undefined> {
    const { mainline, revisions } = this.#parts;
    const head = mainline.head(lease.tree);
    try {
      const isWanted = isRunsOwn(lease, branch) || (await this.#onlyGains(lease, branch, head));
      if (isWanted && (await this.#keepsItsWork(branch, head))) return await revisions.update(lease, branch, [], head);
    } catch (error) {
      // A conflict, a gate or a full disk is no reason to fail a read.
      if (!(error instanceof NasError) && !(error instanceof StorageError)) throw error;
    }
    sighting.isStuck = true;
    return undefined;
  }

  /** A file that both sides changed is never merged unasked: the agent's next write would drop main's half of it. */
  async #keepsItsWork(branch: Branch, head: Commit): Promise<boolean> {
    const { catalog, unmerged, workspace, revisions } = this.#parts;
    const differences = await unmerged.differences(branch);
    const copies =
      revisions.checkpoints(branch).length && workspace.layers(branch).filter(({ volume }) => volume).length;
    if (differences.length > MOST.changes || (differences.length && copies > MOST.copies)) return false;
    const main = catalog.stateAt(head);
    let bytes = 0;
    return !(await some(differences, ({ before, after }) => {
      if (after && after.hash !== before?.hash) bytes += after.size;
      const entry = before ?? after;
      return bytes > MOST.bytes || (entry?.type !== 'directory' && entry && !sameContent(before, main.get(entry.key)));
    }));
  }

  /** A branch that was asked for by name keeps its view of the files that it has. */
  async #onlyGains({ scope }: Lease, branch: Branch, head: Commit): Promise<boolean> {
    const { catalog, workspace } = this.#parts;
    const base = catalog.stateAt(workspace.base(branch));
    const touches = touchesIn(catalog, scope, catalog.commitsBetween(head.layer, base.seq + 1, head.seq));
    return !(await some(touches, (touch) => touch?.before && base.byNode(touch.before.node)));
  }

  /** Moving the branch would withdraw a proposal that a person may be resolving. */
  #hasConflict({ id }: Branch): boolean {
    const sql = `SELECT 1 FROM proposals WHERE branch = @id AND status = 'conflicted'`;
    return this.#parts.ledger.get(sql, { id }) !== undefined;
  }
}
