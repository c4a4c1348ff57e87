/** What a box does with no caller: recovery at start-up, and the sweep that ends and frees what is due. */
import type { Box } from './box.ts';
import { DEFAULTS, MINUTE } from './base/limits.ts';
import { deliverStoredSaves } from './features/checkouts/stored-saves.ts';
import { OWNER } from './trust/trust.ts';

/** Brings ledger and storage into agreement, however the last run ended. Idempotent. */
export async function recover(box: Box): Promise<void> {
  const { mainline } = box;
  if (mainline.trees().length === 0) await mainline.createTree(DEFAULTS.tree, OWNER);
  await mainline.recover();
  await box.veiling.recover();
  box.proposals.abandonUnjudged();
  await box.workspace.recover();
  await box.landings.recover();
  await box.reaper.sweepOrphans();
  await box.timeMachines.recover();
  await deliverStoredSaves(box);
}

/** A step that fails is reported and stops no other. */
export async function sweep(box: Box, stopping: () => boolean = () => false): Promise<void> {
  const steps = [
    () => box.clock.save(10 * MINUTE),
    () => box.leases.expireDue(),
    () => box.meter.flush(),
    () => box.idempotency.expire(),
    () => expireGates(box),
    () => box.pairing.expire(),
    () => void box.notifier.deliver(),
    () => box.runs.expireDue(),
    () => box.mounts.expire(),
    () => tendShares(box),
    () => box.git.expire(),
    () => box.s3Credentials.expire(),
    () => box.s3Uploads.expire(),
    () => box.pieces.expire(),
    () => box.trash.expire(),
    () => box.wear.expire(box.trash.window()),
    () => box.reaper.reap(stopping),
    () => box.snapshots.takeScheduled(),
    () => box.snapshots.thin(stopping),
    () => void box.indexer.prune(),
    () => box.transcripts.keepOnly((hash) => box.holdings.has(hash), box.clock.now()),
    () => box.indexer.follow(),
    () => void box.photos.tend(),
    () => void box.vectors.catchUp(),
  ];
  for (const step of steps) await Promise.try(step).catch(box.report);
}

async function tendShares({ checkouts, notifier }: Box): Promise<void> {
  await checkouts.tend();
  notifier.shareAlerts = checkouts.alerts.forSending();
}

async function expireGates({ gates, review, proposals }: Box): Promise<void> {
  const decision = { by: 'box', reason: 'Nobody answered in 30 days.' };
  for (const gate of gates.overdue()) {
    const proposal = proposals.find(gate.proposal_id ?? '');
    if (proposal) await review.withdraw(proposal, decision, 'expired');
    else gates.close(gate.id, 'expired', decision);
  }
}
