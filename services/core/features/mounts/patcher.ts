import type { Revision, Staged } from '../../../storage/engine.ts';
import { ByteReader } from '../../base/byte-reader.ts';
import { boxIsFull, invalid, NasError } from '../../base/errors.ts';
import { DAY } from '../../base/limits.ts';
import { Locks } from '../../base/locks.ts';
import { keyOf, type TreePath } from '../../base/paths.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Holdings } from '../../catalog/holdings.ts';
import type { Past } from '../../catalog/past.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { isOwner, type Lease } from '../../trust/leases.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Patching } from '../../view/editor.ts';
import type { Views } from '../../view/views.ts';
import { bytesKept, patchOf, type Changes } from './ranges.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  past: Past;
  holdings: Holdings;
  trust: Trust;
  branches: Branches;
  workspace: Workspace;
  quota: Quota;
  views: Views;
}

interface Patched {
  path: TreePath;
  size: number;
  patch: Changes;
}

/** By family of leases, the bytes of the further copies that its patches have had for nothing on that day. */
interface Copies {
  day: number;
  families: Record<string, number>;
}
const COPIES = 'patch_copies';

function baseIsGone(path: TreePath): NasError {
  const message = `${path} is no longer the version that the mount changed. Read it again, then redo the change.`;
  return new NasError('stale_read', message, { path, errno: 'ESTALE' });
}

/** Makes a file of a version that the box has, and the ranges that a mount changed in it. */
export class Patcher {
  readonly #parts: Parts;
  /** A few bytes ask for a copy and a hash of a whole file, so a family of leases gets one at a time. */
  readonly #turns = new Locks();
  /** The bytes of the copies under way, which the disk's free space does not show yet. */
  #copying = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  of(lease: Lease, branch: Branch, file: Patched): Patching {
    const kept = bytesKept(file.patch);
    return {
      kept,
      stage: (bytes) => this.#stage(lease, branch, file, bytes),
      unpaid: (replaced) => this.#unpaid(lease, branch, kept, replaced),
    };
  }

  #stage(lease: Lease, branch: Branch, file: Patched, bytes: AsyncIterable<Uint8Array>): Promise<Staged> {
    const body = new ByteReader(bytes as AsyncIterable<Buffer>, () => invalid('body', 'it ends within a range.'));
    return this.#parts.workspace.stageBy(branch, async (volume) => {
      await using revision = await this.#turns.hold(lease.family, () => this.#copy(lease, branch, volume, file));
      await revision.apply(patchOf(file.patch, file.size, body));
      return await this.#turns.hold(lease.family, () => revision.stage());
    });
  }

  /** In the branch's queue, since a write must not replace the base between finding its row and copying it. */
  #copy(lease: Lease, { id }: Branch, volume: string, file: Patched): Promise<Revision> {
    const { branches, workspace, quota, trust } = this.#parts;
    return branches.queue(id, async (branch) => {
      const base = file.patch.base ? await this.#base(trust.reconfirm(lease), branch, file) : undefined;
      const size = Math.max(file.size, base?.size ?? 0);
      const room = await quota.roomOnBox(isOwner(lease));
      if (this.#copying + size > room) throw boxIsFull();
      this.#copying += size;
      try {
        return await workspace.contents(branch.tree, branch).revise(volume, base);
      } finally {
        this.#copying -= size;
      }
    });
  }

  /**
   * The version at the path, or one that main has had of it and that the lease may read: a hash alone opens nothing.
   * The new version holds its bytes, so it counts as read, though none of them leaves the box.
   */
  async #base(lease: Lease, branch: Branch, { path, patch }: Patched): Promise<Entry> {
    const { views, trust, past, workspace } = this.#parts;
    const reader = views.reader(lease, branch);
    trust.authorize(reader.lease, 'read', path);
    const current = reader.stat(path);
    let base = current?.hash === patch.base ? current : undefined;
    if (!base) {
      const main = workspace.base(branch).layer;
      const atPath = current ?? past.timeline(main, keyOf(path)).find(({ entry }) => entry)?.entry;
      for (const { entry, commit } of atPath ? past.mergesOf(main, { ...atPath, hash: patch.base ?? null }) : [])
        base ??= (await reader.locate(entry.path, commit.id).catch(() => undefined))?.entry;
    }
    if (!base || !workspace.contents(branch.tree, branch).has(base)) throw baseIsGone(path);
    if (patch.kept > base.size) throw invalid('kept', `it is past the size of its base, ${base.size}.`);
    reader.account(base, 0);
    return base;
  }

  /**
   * An engine may store each version whole. One that takes the place of a version that is then freed adds nothing to
   * the disk. Any other is a further copy: a family has one quota's worth of those a day, and then pays for all of each.
   */
  #unpaid(lease: Lease, branch: Branch, kept: number, replaced: Entry | undefined): number {
    const { ledger, clock, holdings } = this.#parts;
    const freed = replaced?.hash && !holdings.outlives(branch, replaced.hash) ? replaced.size : 0;
    if (kept <= freed || isOwner(lease)) return kept;
    const stored = ledger.setting<Copies>(COPIES);
    const day = Math.floor(clock.now() / DAY);
    const copies = stored && stored.day >= day ? stored : { day, families: {} };
    const bytes = (copies.families[lease.family] ?? 0) + kept - freed;
    if (bytes > branch.quota_bytes) return freed;
    copies.families[lease.family] = bytes;
    ledger.lazily(() => ledger.setSetting(COPIES, copies));
    return kept;
  }
}
