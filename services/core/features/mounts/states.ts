import { NasError } from '../../base/errors.ts';
import { sha256 } from '../../base/ids.ts';
import { DEFAULTS } from '../../base/limits.ts';
import type { PathKey } from '../../base/paths.ts';
import type { Clock } from '../../ledger/clock.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import type { Meter } from '../../trust/meter.ts';
import type { Grant } from '../../trust/scope.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Freeze } from '../../branches/freeze.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Gates } from '../../review/gates.ts';
import type { Proposals } from '../../review/proposals.ts';
import type { Mount, Mounts } from './mounts.ts';
import type { Workspace } from '../../branches/workspace.ts';
import { gather } from '../../../storage/slices.ts';

interface Parts {
  clock: Clock;
  trust: Trust;
  leases: Leases;
  meter: Meter;
  branches: Branches;
  workspace: Workspace;
  freeze: Freeze;
  quota: Quota;
  runs: Runs;
  gates: Gates;
  proposals: Proposals;
  mounts: Mounts;
}

interface Facts {
  /** Changes when any other of these does. */
  signature: string;
  revision: string;
  expired: boolean;
  paused: boolean;
  grants: Grant[];
  pending: string;
  settle: number;
}

export interface MountState extends Facts {
  mount_id: string;
  tree: string;
  branch: string;
  frozen: PathKey[];
  /** Those of them beneath which all is frozen too. */
  frozen_folders: PathKey[];
  room_bytes: number;
  quota_bytes: number;
}

const POLL_MS = 10_000;

/** What the box tells a mount: what it may do, what waits for a person, and whether its files have changed. */
export class MountStates {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async of(lease: Lease, mount: Mount): Promise<MountState> {
    const branch = this.branchOf(mount);
    const room_bytes = await this.roomOf(lease, branch);
    const held = await gather(branch ? this.#parts.freeze.of(branch) : [], (row) => row);
    const frozen = [...new Set(held.map(({ key }) => key))];
    const facts = this.#factsOf(mount);
    const advice = 'Until it is answered, these paths cannot be changed. Do not retry; other work can go on.';
    return {
      ...facts,
      mount_id: mount.id,
      tree: lease.tree,
      branch: branch?.name ?? 'main',
      frozen,
      frozen_folders: held.flatMap(({ key, beneath }) => (beneath ? key : [])),
      room_bytes,
      pending: facts.pending && `${facts.pending}${advice}\n${frozen.map((key) => `${key}\n`).join('')}`,
      quota_bytes: branch?.quota_bytes ?? 0,
    };
  }

  /** Once the state differs from `signature`, or after a while. */
  async poll(lease: Lease, id: string, signature: string | undefined): Promise<MountState> {
    const { mounts, runs, clock } = this.#parts;
    const mount = mounts.get(lease, id);
    const branch = this.branchOf(mount);
    // Polling is no use of the branch, so an idle one still moves up to main.
    if (branch && clock.now() - branch.touched_at >= DEFAULTS.moveUpAfterIdle)
      await runs.open(lease, branch.name, () => undefined);
    const presence = mounts.presence(mount);
    presence.polls++;
    try {
      await mounts.wait(POLL_MS, () => this.#factsOf(mounts.get(lease, mount.id)).signature !== signature);
    } finally {
      presence.polls--;
    }
    if (mounts.isDraining) throw new NasError('storage_unavailable', 'The box is stopping. Try again.');
    return this.of(lease, mount);
  }

  branchOf({ branch }: Mount): Branch | undefined {
    const found = branch === null ? undefined : this.#parts.branches.get(branch);
    if (!found || found.state === 'active') return found;
    throw new NasError('not_found', `The branch ${found.name} has ended. Mount again.`, { mount_ended: true });
  }

  /** The least of what the quota, the budget and the disks allow. It is exact if `wanted` would not fit a quick estimate. */
  async roomOf(lease: Lease, branch: Branch | undefined, wanted = 0): Promise<number> {
    const { quota, meter } = this.#parts;
    if (!branch) return 0;
    const onBox = await quota.roomOnBox(isOwner(lease));
    return Math.max(0, Math.min(quota.room(branch, wanted), meter.remaining(lease).write_bytes, onBox));
  }

  #factsOf(mount: Mount): Facts {
    const { trust, leases, workspace, mounts, proposals, gates } = this.#parts;
    const lease = trust.withGrace(leases.get(mount.lease_id));
    const branch = this.branchOf(mount);
    const { grants, memory, exclude } = (branch ? workspace.leaseOn(lease, branch) : lease).terms;
    const waiting = proposals.openOn(branch?.id ?? 0).flatMap(({ gate_id }) => gates.find(gate_id ?? '') ?? []);
    const { revision, asked } = mounts.presence(mount);
    const facts = {
      revision: sha256(JSON.stringify([revision, grants, exclude])),
      expired: lease.inGrace ?? false,
      paused: trust.paused && !isOwner(lease),
      settle: asked,
      grants: [...grants, ...(memory ? [{ path: memory, actions: ['write' as const] }] : [])],
      pending: waiting
        .map(({ id, reasons }) => `Gate ${id} waits for a person. ${reasons.map(({ message }) => message).join(' ')}\n`)
        .join(''),
    };
    return { ...facts, signature: sha256(JSON.stringify(facts)) };
  }
}
