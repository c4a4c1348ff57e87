/** What a box does with no caller: recovery at start-up, and the sweep that ends and frees what is due. */
import type { Box } from './box.ts';
import { DEFAULTS } from './base/limits.ts';
import { deliverStoredSaves } from './features/checkouts/stored-saves.ts';
import { Occasions, type Occasion } from './ledger/occasions.ts';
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

/** The sweep of a running box. What only frees or tidies waits for an occasion, so that idle disks can sleep. */
export function sweeper(box: Box): (stopping?: () => boolean) => Promise<void> {
  const occasions = new Occasions(box);
  return (stopping = () => false) => sweepOn(box, occasions.take(), stopping, true);
}

/** Does all that is due, whatever that wakes or delays. */
export function sweep(box: Box): Promise<void> {
  return sweepOn(box, 'in_use', () => false, false);
}

/** A step that fails is reported and stops no other. */
async function sweepOn(
  box: Box,
  occasion: Occasion | undefined,
  stopping: () => boolean,
  givesWay: boolean,
): Promise<void> {
  const frees = occasion !== undefined;
  // These read whole tables, and find nothing new in a box that nobody has used.
  const scans = frees && occasion !== 'idle';
  const steps = [
    () => box.clock.tend(),
    () => box.leases.expireDue(),
    () => box.meter.flush(),
    () => frees && box.idempotency.expire(),
    () => expireGates(box),
    () => box.pairing.expire(),
    () => void box.notifier.deliver(),
    () => box.runs.expireDue(),
    () => box.mounts.tend(),
    () => occasion === 'in_use' && box.mounts.expire(),
    () => tendShares(box),
    () => frees && box.git.expire(),
    () => frees && box.s3Credentials.expire(),
    () => box.s3Uploads.expire(),
    () => frees && box.pieces.expire(),
    () => frees && box.trash.expire(),
    () => frees && box.wear.expire(box.trash.window()),
    () => box.reaper.reap(stopping),
    () => box.snapshots.takeScheduled(),
    () => frees && box.snapshots.thin(stopping, givesWay),
    () => scans && void box.indexer.prune(),
    () => scans && box.transcripts.keepOnly((hash) => box.holdings.has(hash), box.clock.now()),
    () => box.indexer.follow(),
    () => void box.photos.tend(scans),
    () => void box.vectors.catchUp(),
  ];
  for (const step of steps) await Promise.try<unknown, []>(step).catch(box.report);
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
