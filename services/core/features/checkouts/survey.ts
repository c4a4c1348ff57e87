/** Which of a checkout's changes can go now, and what each would do. */
import { each, filter } from '../../../storage/slices.ts';
import { DEPARTURE_MS, SETTLE_MS } from './bursts.ts';
import { isAsSent, type Courier } from './courier.ts';
import { harmOf, markEncryptedCopies } from './harm.ts';
import { hasMoved, type Row } from './inventory.ts';
import { hashOf } from './reading.ts';
import { interpret } from './saves.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { noteFailure } from './troubles.ts';
import { fixBase } from './unread.ts';

/** A client is asked for a file that has been open, and unchanged, for this long. */
const RECALL_MS = 4000;

export class Survey {
  readonly #site: Site;
  readonly #now: number;

  /** With `hurry` nothing waits, since nobody can reach the share. */
  constructor(site: Site, hurry: boolean) {
    this.#site = site;
    this.#now = hurry ? Infinity : site.clock.age();
  }

  /** Of the changed rows that no branch carries. Takes back from `courier` what has changed again. */
  async take(courier: Courier): Promise<{ sight: Sight; ready: Set<Row>; waiting: Row[] }> {
    const site = this.#site;
    let rows: Row[];
    do rows = await this.#read(courier);
    while (await courier.collect());
    const sight = await Sight.take(site);
    const ready = new Set(await filter(rows, (row) => this.isReady(row)));
    const waiting = await filter(rows, (row) => !ready.has(row));
    const unfinished = new Set<Row['id'] | undefined>();
    await each(waiting, (row) => unfinished.add(sight.unitOf(row)?.id));
    unfinished.delete(undefined);
    if (unfinished.size) await each(ready, (row) => unfinished.has(sight.unitOf(row)?.id) && ready.delete(row));
    await markEncryptedCopies(site, await filter(rows, (row) => row.node ?? (ready.has(row) && !sight.unitOf(row))));
    return { sight, ready, waiting };
  }

  isReady(row: Row): boolean {
    const { opens, inventory } = this.#site;
    const { type, node, parent, hash, inode } = row;
    const isLeaving = parent === null || (type === 'file' && node !== null && hasMoved(row));
    if (!this.#hasWaited(row, isLeaving ? DEPARTURE_MS : SETTLE_MS)) return false;
    if (parent === null) return !!inventory.children(row).next().done;
    if (type === 'directory') return true;
    if (!opens.isBeingWritten(inode)) return !node || hash !== null;
    if (this.#hasWaited(row, RECALL_MS)) opens.want(inode);
    return false;
  }

  async #read(courier: Courier): Promise<Row[]> {
    const site = this.#site;
    const { inventory, opens, disk } = site;
    const overtaken = await interpret(site, (row) => this.#hasWaited(row, SETTLE_MS));
    const rows = await filter(inventory.changed(), (row) => row.parent === null || inventory.pathOf(row) !== undefined);
    const isSettledFile = (row: Row): boolean =>
      row.type === 'file' && row.parent !== null && this.#hasWaited(row, SETTLE_MS);
    const files = await filter(rows, (row) => isSettledFile(row) && !(row.branch && row.hash));
    if (files.length) await opens.refresh(disk);
    const sight = await Sight.take(site);
    // A new file is read only once, as it is sent.
    for (const row of await filter(
      files,
      ({ hash, node, branch, inode }) => !hash && (node ?? branch) && !opens.isBeingWritten(inode),
    ))
      await this.#examine(sight, row).catch((error: unknown) => noteFailure(site, row, error));
    // A contest is sent where main has the file, so its own move can wait for the answer.
    await each(rows, (row) => {
      if (row.branch && row.sent && (!isAsSent(row) || (row.gated && hasMoved(row, row.sent))))
        overtaken.add(row.branch);
    });
    for (const branch of overtaken) await courier.recall(branch);
    return filter(rows, ({ branch }) => !branch);
  }

  async #examine(sight: Sight, row: Row): Promise<void> {
    const site = this.#site;
    site.stopping.throwIfAborted();
    if (row.written) fixBase(site, row);
    if (!(await hashOf(site, row))) return;
    if (row.hash !== row.base_hash) fixBase(site, row);
    const weighing = row.node ? harmOf(site, sight, row) : Promise.resolve(row.harm);
    // One that was not weighed must not pass for harmless.
    const harm = await weighing.catch((error: unknown) => noteFailure(site, row, error));
    const staysGated = harm ?? (row.branch && row.hash === row.sent?.base_hash);
    site.inventory.update(row, harm === undefined ? { hash: null } : { harm, gated: staysGated ? row.gated : 0 });
  }

  #hasWaited({ changed_age }: Row, time: number): boolean {
    return this.#now - (changed_age ?? 0) >= time;
  }
}
