import type { Branch, Branches } from '../branches/branches.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Entry } from '../catalog/entry.ts';
import { describeLoss, LOSS_ADVICE } from '../review/harm/harm.ts';
import type { Losses } from '../review/harm/losses.ts';
import type { Scales } from '../review/scales.ts';
import type { Lease } from '../trust/leases.ts';

interface Parts {
  branches: Branches;
  workspace: Workspace;
  losses: Losses;
  scales: Scales;
}

/** Tells an agent at once of a write that would lose much, while it still has the text to put back. */
export class Warnings {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  of(lease: Lease, { id }: Branch, written: Entry): Promise<string | undefined> {
    const { branches, workspace, losses, scales } = this.#parts;
    return branches.queue(id, async (branch) => {
      const state = workspace.state(branch);
      const before = state.base?.byNode(written.node) ?? state.base?.get(written.key);
      // Another write may have come in between.
      if (branch.kind !== 'run' || !before || state.get(written.key)?.hash !== written.hash) return undefined;
      const run = { lease, run_id: branch.run_id };
      const loss = await losses.ofWrite(
        before,
        written,
        workspace.base(branch),
        run,
        workspace.contents(branch.tree, branch),
      );
      if (!loss || !scales.rulesFor(lease).rules.counts('loses_content', [written.key])) return undefined;
      return (
        `Warning: ${written.path} ${describeLoss(loss)} (${loss.size_before} bytes before, ${loss.size_after} now), so a person would have to approve it. ` +
        `${LOSS_ADVICE} If this was not meant, read the file from branch "main", to its last page, and put it back.`
      );
    });
  }
}
