import type { Engine } from '../../../storage/engine.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Revisions } from '../../branches/revisions.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Comparer } from '../../formats/loss/comparer.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Trash } from '../../history/trash.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Proposals } from '../../review/proposals.ts';
import type { Review } from '../../review/review.ts';
import type { Leases } from '../../trust/leases.ts';
import type { Disk } from './disk.ts';
import type { Inventory } from './inventory.ts';
import type { Opens } from './opens.ts';
import type { Owed } from './owed.ts';
import type { Checkout } from './records.ts';
import type { Watcher } from './watcher.ts';

export interface Parts {
  ledger: Ledger;
  engine: Engine;
  clock: Clock;
  catalog: Catalog;
  leases: Leases;
  comparer: Comparer;
  mainline: Mainline;
  trash: Trash;
  branches: Branches;
  workspace: Workspace;
  revisions: Revisions;
  runs: Runs;
  quota: Quota;
  proposals: Proposals;
  review: Review;
  report: (error: unknown) => void;
}

/** One checkout, as each step of its synchroniser has it. */
export interface Site extends Parts {
  checkout: Checkout;
  /** Changes `checkout` too. */
  note(fields: Partial<Checkout>): void;
  inventory: Inventory;
  owed: Owed;
  disk: Disk;
  watcher: Watcher;
  opens: Opens;
  stopping: AbortSignal;
}
