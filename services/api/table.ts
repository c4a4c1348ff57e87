import type { z } from 'zod';
import { accountOperations } from './operations/accounts.ts';
import { alertOperations } from './operations/alerts.ts';
import { backupFileOperations } from './operations/backup-files.ts';
import { backupOperations } from './operations/backups.ts';
import { boxOperations } from './operations/box.ts';
import { branchOperations } from './operations/branches.ts';
import { explainOperations } from './operations/explain.ts';
import { fileOperations } from './operations/files.ts';
import { firstStepOperations } from './operations/first-steps.ts';
import { folderOperations } from './operations/folders.ts';
import { fsckOperations } from './operations/fsck.ts';
import { gateOperations } from './operations/gates.ts';
import { healthOperations } from './operations/health.ts';
import { historyOperations } from './operations/history.ts';
import { jobOperations } from './operations/jobs.ts';
import { leaseOperations } from './operations/leases.ts';
import { listingOperations } from './operations/listing.ts';
import { memoryOperations } from './operations/memory.ts';
import { mountOperations } from './operations/mounts.ts';
import { movingInOperations } from './operations/moving-in.ts';
import { nameOperations } from './operations/names.ts';
import { notificationOperations } from './operations/notifications.ts';
import { oversightOperations } from './operations/oversight.ts';
import { pairingOperations } from './operations/pairing.ts';
import { peopleOperations } from './operations/people.ts';
import { photoOperations } from './operations/photos.ts';
import { policyOperations } from './operations/policy.ts';
import { poolOperations } from './operations/pool.ts';
import { previewOperations } from './operations/previews.ts';
import { projectionOperations } from './operations/projections.ts';
import { proposalOperations } from './operations/proposals.ts';
import { reachingOperations } from './operations/reaching.ts';
import { readingOperations } from './operations/reading.ts';
import { searchOperations } from './operations/search.ts';
import { secondFactorOperations } from './operations/second-factor.ts';
import { signInOperations } from './operations/sign-ins.ts';
import { checkoutOperations } from './operations/checkouts.ts';
import { shareOperations } from './operations/shares.ts';
import { snapshotOperations } from './operations/snapshots.ts';
import { storageOperations } from './operations/storage.ts';
import { systemOperations } from './operations/system.ts';
import { taskOperations } from './operations/tasks.ts';
import { trashOperations } from './operations/trash.ts';
import { updateOperations } from './operations/updates.ts';
import { upkeepOperations } from './operations/upkeep.ts';
import { uploadOperations } from './operations/uploads.ts';
import { upsOperations } from './operations/ups.ts';

/** Each name is a route under /v1. Those under `operator/` refuse every lease. */
export const OPERATIONS = {
  ...listingOperations,
  ...fileOperations,
  ...folderOperations,
  ...readingOperations,
  ...previewOperations,
  ...searchOperations,
  ...photoOperations,
  ...memoryOperations,
  ...branchOperations,
  ...proposalOperations,
  ...leaseOperations,
  ...oversightOperations,
  ...pairingOperations,
  ...gateOperations,
  ...policyOperations,
  ...historyOperations,
  ...trashOperations,
  ...explainOperations,
  ...snapshotOperations,
  ...storageOperations,
  ...boxOperations,
  ...fsckOperations,
  ...uploadOperations,
  ...mountOperations,
  ...shareOperations,
  ...checkoutOperations,
  ...projectionOperations,
  ...taskOperations,
  ...peopleOperations,
  ...firstStepOperations,
  ...notificationOperations,
  ...systemOperations,
  ...poolOperations,
  ...jobOperations,
  ...healthOperations,
  ...alertOperations,
  ...reachingOperations,
  ...upsOperations,
  ...updateOperations,
  ...backupOperations,
  ...backupFileOperations,
  ...movingInOperations,
  ...nameOperations,
  ...upkeepOperations,
  ...accountOperations,
  ...signInOperations,
  ...secondFactorOperations,
};

export type OperationName = keyof typeof OPERATIONS;
export type Request<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>;
export type Reply<Name extends OperationName> = z.output<(typeof OPERATIONS)[Name]['output']>;

export const OPERATION_NAMES = Object.keys(OPERATIONS) as OperationName[];
