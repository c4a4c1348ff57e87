import { keyOf, nameOf, parentOf, type TreePath } from '../../base/paths.ts';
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

/** What development tools look for in every folder above the one that they run in. */
const SOUGHT_UPWARD =
  /^(package(-lock)?\.json|node_modules|pnpm-workspace\.yaml|[jt]sconfig\.json|pyproject\.toml|setup\.cfg|Cargo\.toml|go\.(mod|work)|\.(git|gitignore|hg|npmrc|yarnrc(\.yml)?|nvmrc|editorconfig|cargo))$/;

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
    const branch = mountStates.branchOf(mount);
    for (const { path, action } of report.refused) {
      const key = keyOf(path);
      const isVisible = scope.allows('list', key) || scope.leadsIn(key);
      if (action === 'list' && isVisible) continue;
      // Programs look for many files that are not there. That is logged, but is no alarm.
      const isRoutine =
        action === 'list' &&
        ((branch && !workspace.state(branch).get(key)) ||
          (SOUGHT_UPWARD.test(nameOf(key)) && !scope.allows('list', parentOf(key))));
      const details = { code: isVisible ? 'forbidden' : 'not_found', action, path, mount: true };
      audit.record(lease.id, isRoutine ? 'lookup' : 'refusal', details);
    }
    presence.settled = Math.max(presence.settled, Math.min(presence.asked, report.settled ?? 0));
    if (report.commit && mount.branch !== null) workspace.sealSoon(mount.branch);
    mounts.wake();
    return mountStates.roomOf(lease, branch, report.wanted_bytes);
  }
}
