/**
 * Carries each parcel to main on a branch of its own, and waits for the answer. Whether that is a merge or a denial, the
 * rows then have the base that was sent, and whatever main has instead is owed to the checkout.
 */
import type { Staged } from '../../../storage/engine.ts';
import { each, gather } from '../../../storage/slices.ts';
import { boxIsFull } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { DAY, LIMITS } from '../../base/limits.ts';
import type { Branch } from '../../branches/branches.ts';
import { netChanges } from '../../catalog/changes.ts';
import { Draft } from '../../catalog/draft.ts';
import { between } from '../../catalog/tree.ts';
import type { Proposal } from '../../review/proposals.ts';
import { alarmsFor } from './alarms.ts';
import { AT_REST, hasMoved, type Base, type Row } from './inventory.ts';
import type { Packing } from './parcel.ts';
import { steadily } from './reading.ts';
import { discard } from './saves.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { noteFailure } from './troubles.ts';
import { fixBase, lastHad } from './unread.ts';

export const INTENT = 'Saved through the share';

export interface Order {
  run_id: string;
  needsGate?: boolean;
  /** Its conflict is for a person. Any other's only means that main moved meanwhile. */
  isContest?: boolean;
}

/** Whether a row is still as it was sent. One that has yet to be read may be. */
export function isAsSent(row: Row): boolean {
  const { sent, parent, hash, type } = row;
  if (!sent?.node || parent === null) return !sent?.node && parent === null;
  return type === 'directory' || hash === null || hash === sent.base_hash;
}

export class Courier {
  /** The branches that wait for a person. */
  readonly waiting = new Set<number>();
  readonly #site: Site;
  readonly #prefix: string;

  constructor(site: Site) {
    this.#site = site;
    const { id, principal } = site.leases.get(site.checkout.lease_id);
    this.#prefix = `personal/${principal}/share/`;
    for (const branch of site.branches.ofLease(id))
      if (branch.name.startsWith(this.#prefix)) this.waiting.add(branch.id);
  }

  /** Also finds the branches that ended while the box was down. */
  async recover(): Promise<void> {
    await each(this.#site.inventory.changed(), ({ branch }) => branch && this.waiting.add(branch));
  }

  /** Gives the rows that went. */
  async send(sight: Sight, order: Order, packing: Packing): Promise<Row[]> {
    const { ledger, inventory, disk, clock, branches, workspace, review, mainline } = this.#site;
    const { lease, head } = sight;
    let made: Branch | undefined;
    const branch = (): Branch => {
      const fields = { lease_id: lease.id, run_id: order.run_id, kind: 'personal', task: null } as const;
      const limits = { quota_bytes: lease.terms.quota_bytes, ttl: LIMITS.branchTtl };
      made ??= branches.insert({ ...fields, ...limits, name: this.#prefix + newId('b') }, head);
      this.waiting.add(made.id);
      return made;
    };
    await using staged = new AsyncDisposableStack();
    const [all, done] = [[] as Staged[], new Set<number>()];
    const stageFile = async (file: string): Promise<Staged> => {
      const bytes = await workspace.stageFile(branch(), file);
      all.push(staged.adopt(bytes, (each) => each.release()));
      return bytes;
    };
    const parcel = await packing(sight, async (row) => {
      if (!done.has(row.id) && (await this.#stage(row, stageFile))) done.add(row.id);
      return done.has(row.id);
    });
    if (!parcel) return [];
    const rows = [...parcel.sent.keys()];
    const differences = await parcel.draft.differences();
    const changes = parcel.changes ?? (await netChanges(differences));
    const paths = await gather(rows, (row) => inventory.pathOf(row));
    await disk.flush(paths.map((path) => disk.file(path)));
    if (changes.length === 0) {
      await ledger.inSlices(parcel.sent, ([row, sent]) => this.#rebase(row, sent));
      return rows;
    }

    const { id } = branch();
    if (parcel.base) await stageFile(parcel.base.file);
    await ledger.inSlices(parcel.sent, ([row, sent]) =>
      inventory.update(row, { branch: id, sent, changed_age: row.changed_age ?? clock.age() }),
    );
    const proposal = await branches.queue(id, async (fresh) => {
      const contents = workspace.contents(lease.tree, fresh);
      for (const bytes of all) contents.adopt(bytes);
      if (parcel.base) {
        const first = new Draft(sight.state);
        first.put(parcel.base.entry);
        await workspace.apply(fresh, await first.differences(), contents);
        await this.#site.revisions.createCheckpoint(fresh, 'base');
      }
      const edits = parcel.base
        ? await between(workspace.state(fresh), parcel.draft, parcel.draft.slots())
        : differences;
      await workspace.apply(fresh, edits, contents);
      branches.update(id, { used_bytes: all.reduce((sum, { size }) => sum + size, 0) });
      return review.submitOwn(
        lease,
        fresh,
        changes,
        INTENT,
        order.needsGate ? alarmsFor(this.#site, sight, rows) : undefined,
      );
    });
    if (proposal.status === 'conflicted' && !order.isContest && mainline.head(lease.tree).id !== head.id)
      await this.recall(id);
    if (proposal.gate_id) await ledger.inSlices(rows, (row) => inventory.update(row, { gated: 1 }));
    return rows;
  }

  /** Takes back what has not been answered, since the share has moved on. */
  async recall(branch: number): Promise<void> {
    const { proposals, review, checkout, report } = this.#site;
    for (const proposal of proposals.openOn(branch)) {
      await review
        .withdraw(proposal, { by: checkout.lease_id, reason: 'The share has changed since.' })
        .catch((error: unknown) => proposals.openOn(branch).length && report(error));
    }
  }

  /** Acts on the answers that have come. Says whether there were any. */
  async collect(): Promise<boolean> {
    const { proposals, branches, clock } = this.#site;
    const before = this.waiting.size;
    for (const id of this.waiting) {
      const proposal = proposals.latestOn(id);
      if (proposal?.status !== 'pending' && proposal?.status !== 'conflicted') await this.#conclude(id, proposal);
      else if (branches.get(id).expires_at - clock.now() < 30 * DAY) branches.update(id, clock.after(LIMITS.branchTtl));
    }
    return this.waiting.size < before;
  }

  async #stage(row: Row, stageFile: (file: string) => Promise<Staged>): Promise<boolean> {
    const { engine, quota, inventory, stopping } = this.#site;
    stopping.throwIfAborted();
    try {
      const needsRoom = !engine.folders.clones && row.size > 2 ** 20;
      if (needsRoom && row.size > (await quota.roomOnBox(true))) throw boxIsFull();
      const bytes = await steadily(this.#site, row, stageFile);
      if (bytes) inventory.update(row, { hash: bytes.hash, trouble: null });
      return bytes !== undefined;
    } catch (error) {
      noteFailure(this.#site, row, error);
      return false;
    }
  }

  async #conclude(id: number, proposal: Proposal | undefined): Promise<void> {
    const { ledger, inventory, owed, branches, runs } = this.#site;
    const isAnswered = proposal?.status === 'merged' || proposal?.status === 'denied';
    const rows = await gather(inventory.carriedBy(id), (row) => row);
    // First, so that no crash leaves a row with a base that is newer than the checkout's head.
    const sight = await Sight.take(this.#site);
    await ledger.inSlices(rows, (row) =>
      isAnswered && row.sent ? this.#rebase(row, row.sent) : inventory.update(row, { branch: null, sent: null }),
    );
    // Main may have taken it under a node that it had.
    await ledger.inSlices(isAnswered ? rows : [], (row) => {
      const node = inventory.get(row.id) && sight.of(row)?.node;
      if (!node || node === row.node) return;
      inventory.update(row, { node });
      owed.add(node);
    });
    // The branch can be recovered for a while if it has bytes that neither main nor the share may keep.
    const isLastCopy = proposal?.status === 'denied' || proposal?.summary.declined || proposal?.conflicts.length;
    await branches.queue(id, (branch) =>
      ledger.transaction(() => {
        runs.end(branch, 'discarded');
        if (!isLastCopy) branches.update(id, { state: 'gone' });
      }),
    );
    this.waiting.delete(id);
  }

  #rebase(row: Row, sent: Base): void {
    const { inventory, owed, catalog, mainline, leases, checkout } = this.#site;
    const tree = leases.treeOf(checkout.lease_id);
    for (const node of [row.node, sent.node]) if (node) owed.add(node);
    if (!sent.node && row.parent === null) return discard(this.#site, row);
    const isSaved = sent.base_hash !== row.base_hash || row.written === 1;
    if (isSaved) fixBase(this.#site, row);
    // What a denial brings back is the version that she had.
    const isRefused =
      isSaved &&
      row.gated &&
      row.base_hash &&
      catalog.stateAt(mainline.head(tree)).byNode(sent.node ?? '')?.hash !== sent.base_hash;
    const unread = isRefused ? lastHad(this.#site, row) : isSaved ? null : row.unread;
    const isAtRest = !hasMoved(row, sent) && row.hash === sent.base_hash;
    inventory.update(row, {
      ...sent,
      ...AT_REST,
      changed_age: isAtRest ? null : row.changed_age,
      unread,
      branch: null,
      sent: null,
    });
  }
}
