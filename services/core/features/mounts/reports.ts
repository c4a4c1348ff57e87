import { keyOf, type TreePath } from '../../base/paths.ts';
import type { Audit } from '../../ledger/audit.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Action } from '../../trust/scope.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Mounts } from './mounts.ts';
import type { MountStates } from './states.ts';

interface Parts {
  audit: Audit;
  workspace: Workspace;
  mounts: Mounts;
  mountStates: MountStates;
}

interface Report {
  /** What the mount refused by itself, which the box would otherwise never hear of. */
  refused: { path: TreePath; action: Action }[];
  settled?: number;
  /** A program has called fsync. */
  commit?: boolean;
  wanted_bytes?: number;
}

/** What a mount tells the box. */
export class MountReports {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives the room that is left. */
  take(lease: Lease, id: string, report: Report): Promise<number> {
    const { audit, workspace, mounts, mountStates } = this.#parts;
    const { scope } = lease;
    const mount = mounts.get(lease, id);
    const presence = mounts.presence(mount);
    for (const { path, action } of report.refused) {
      const isVisible = scope.allows('list', keyOf(path)) || scope.leadsIn(keyOf(path));
      if (action !== 'list' || !isVisible)
        audit.record(lease.id, 'refusal', { code: isVisible ? 'forbidden' : 'not_found', action, path, mount: true });
    }
    presence.settled = Math.max(presence.settled, Math.min(presence.asked, report.settled ?? 0));
    if (report.commit && mount.branch !== null) workspace.sealSoon(mount.branch);
    mounts.wake();
    return mountStates.roomOf(lease, mountStates.branchOf(mount), report.wanted_bytes);
  }
}
