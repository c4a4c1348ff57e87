/** From the share to main. Every path stands alone: what must wait, conflicts or is refused holds up no other. */
import { each, filter, sorted } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { LIMITS, MINUTE } from '../../base/limits.ts';
import type { Reason } from '../../review/gates.ts';
import { DEPARTURE_MS, isSuspect, SETTLE_MS, type Bursts } from './bursts.ts';
import { packContest, packUnit, rivalOf, rivalUnitOf, unitsBehind } from './contests.ts';
import { isAsSent, type Courier, type Order } from './courier.ts';
import { harmOf, markEncryptedCopies } from './harm.ts';
import { hasMoved, type Row, type Trouble } from './inventory.ts';
import { pack, troubleOf, type Parcel, type Stage } from './parcel.ts';
import { hashOf } from './reading.ts';
import { interpret } from './saves.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { fixBase } from './unread.ts';

const RETRY_MS = 2000;
/** Of new files in one parcel, so that the first reach main soon. */
const MOST = { files: 2000, bytes: 2 ** 28, contests: 20 };

export class Sender {
  readonly #site: Site;
  readonly #bursts: Bursts;
  readonly #courier: Courier;
  /** Nothing waits, since nobody can reach the share. */
  #hurry = false;

  constructor(site: Site, bursts: Bursts, courier: Courier) {
    this.#site = site;
    this.#bursts = bursts;
    this.#courier = courier;
  }

  /** Says whether anything went. */
  async send(hurry: boolean): Promise<boolean> {
    const site = this.#site;
    const isOver = this.#bursts.begin();
    this.#hurry = hurry;
    if (site.inventory.changed().next().done) return false;
    const rows = await this.#survey();
    const sight = await Sight.take(site);
    const ready = await this.#whole(sight, rows, await filter(rows, (row) => this.#isReady(row)));
    await markEncryptedCopies(site, await filter(rows, (row) => row.node ?? (ready.has(row) && !sight.unitOf(row))));
    const contests = await this.#takeContests(sight, ready);

    const suspects = await filter(rows, (row) => isSuspect(row) && (ready.has(row) || !this.#isReady(row)));
    const attack = this.#openAttack();
    const { course, isAttack } = this.#bursts.judge(suspects, attack !== undefined, hurry);
    const apart = new Set(course === 'merge' ? [] : suspects);
    // A package goes, or waits, as one.
    const units = new Set(apart.values().map((row) => sight.unitOf(row)?.id));
    if (units.delete(undefined) || units.size)
      await each(ready, (row) => units.has(sight.unitOf(row)?.id) && apart.add(row));
    const [bulk, hasMore] = await this.#firstOf(sight, await filter(ready, (row) => !apart.has(row)));

    const { runId: run_id } = this.#bursts;
    let went = await this.#sendAll(bulk, { run_id });
    for (const packing of contests.slice(0, MOST.contests))
      went += await this.#attempt({ run_id, isContest: true }, packing);
    const held = (await filter(apart, (row) => ready.has(row))).reverse().slice(0, LIMITS.changedPaths / 2);
    if (course === 'apart') went += await this.#sendAll(held, { run_id });
    if (course === 'gate' && isAttack && attack !== undefined && held.length) went += await this.#join(attack, held);
    else if (course === 'gate')
      went += await this.#sendAll(held, { run_id: newId('run'), alarms: (all) => this.#alarms(all) });

    if (isOver && !hasMore) this.#bursts.endRun();
    const left = await filter(site.inventory.changed(), ({ branch }) => !branch);
    const soon = went && (hasMore || contests.length > MOST.contests) ? 0 : RETRY_MS;
    if (left.length) this.#bursts.retryIn(left.every(({ trouble }) => trouble) ? MINUTE : soon);
    await site.opens.recall();
    return went > 0;
  }

  /** The changed rows that no branch carries, with the saves among them read and weighed. */
  async #survey(): Promise<Row[]> {
    const site = this.#site;
    const { inventory, opens } = site;
    const isSettled = (row: Row): boolean => this.#hasWaited(row, SETTLE_MS);
    for (let isFirst = true; ; isFirst = false) {
      const overtaken = await interpret(site, isSettled);
      const rows = await filter(
        inventory.changed(),
        (row) => row.parent === null || inventory.pathOf(row) !== undefined,
      );
      if (isFirst && rows.some((row) => row.type === 'file' && isSettled(row) && !(row.branch && row.hash)))
        await opens.refresh();
      const sight = await Sight.take(site);
      await each(rows, async (row) => {
        const { type, node, parent, hash, branch, inode } = row;
        if (
          type === 'file' &&
          parent !== null &&
          !hash &&
          (node ?? branch) &&
          isSettled(row) &&
          !opens.isBeingWritten(inode)
        )
          await this.#examine(sight, row).catch((error: unknown) => this.#refuse(row, troubleOf(error), error));
        if (branch && (!isAsSent(row) || this.#hasLeftItsPlace(row))) overtaken.add(branch);
      });
      for (const branch of overtaken) await this.#courier.recall(branch);
      if (!(await this.#courier.collect())) return filter(rows, ({ branch }) => !branch);
    }
  }

  /** A contest is sent where main has the file, so its own move can wait for the answer. */
  #hasLeftItsPlace(row: Row): boolean {
    return row.gated === 1 && !!row.sent && hasMoved(row, row.sent);
  }

  async #examine(sight: Sight, row: Row): Promise<void> {
    const site = this.#site;
    if (row.written) fixBase(site, row);
    if (!(await hashOf(site, row))) return;
    if (row.hash !== row.base_hash) fixBase(site, row);
    const harm = row.node ? await harmOf(site, sight, row) : row.harm;
    const isAsBefore = row.branch ? row.hash === row.sent?.base_hash : false;
    site.inventory.update(
      row,
      harm === undefined ? { hash: null } : { harm, gated: harm || isAsBefore ? row.gated : 0 },
    );
  }

  #hasWaited({ changed_age }: Row, time: number): boolean {
    return this.#hurry || this.#site.clock.age() - (changed_age ?? 0) >= time;
  }

  #isReady(row: Row): boolean {
    const { opens, inventory } = this.#site;
    const { type, node, parent, hash, inode } = row;
    const isLeaving = parent === null || (type === 'file' && node !== null && hasMoved(row));
    if (!this.#hasWaited(row, isLeaving ? DEPARTURE_MS : SETTLE_MS)) return false;
    if (parent === null) return !!inventory.children(row).next().done;
    if (type === 'directory') return true;
    if (!opens.isBeingWritten(inode)) return !node || hash !== null;
    if (this.#hasWaited(row, 2 * RETRY_MS)) opens.want(inode);
    return false;
  }

  /** The ready rows, less those of a package that has any which is not. */
  async #whole(sight: Sight, rows: Row[], ready: Row[]): Promise<Set<Row>> {
    const [kept, unfinished] = [new Set(ready), new Set<number | undefined>()];
    await each(rows, (row) => kept.has(row) || unfinished.add(sight.unitOf(row)?.id));
    unfinished.delete(undefined);
    if (unfinished.size) await each(ready, (row) => unfinished.has(sight.unitOf(row)?.id) && kept.delete(row));
    return kept;
  }

  /** Takes out of `ready` what main has changed too, and gives the way to pack each. */
  async #takeContests(
    sight: Sight,
    ready: Set<Row>,
  ): Promise<((now: Sight, stage: Stage) => Promise<Parcel | undefined>)[]> {
    const site = this.#site;
    const units = new Map<number, { top: Row; rows: Row[]; isContested: boolean }>();
    const singles: Row[] = [];
    await each([...ready], async (row) => {
      const [top, rival] = [sight.unitOf(row), await rivalOf(site, sight, row)];
      const unit =
        top && (units.get(top.id) ?? { top, rows: [], isContested: !top.node && !!rivalUnitOf(site, sight, top) });
      if (unit)
        units
          .set(top.id, Object.assign(unit, { isContested: unit.isContested || !!rival }))
          .get(top.id)
          ?.rows.push(row);
      else if (rival) singles.push(row);
    });
    const behind = units.size ? await unitsBehind(site, sight) : new Set();
    const contested = [...units.values()].filter(({ top, rows, isContested }) => {
      const isOnlyMoved = rows.every(({ id, node, parent }) => id === top.id && node && parent !== null);
      return (isContested || !!top.branch || behind.has(top.id)) && !isOnlyMoved && !!rivalUnitOf(site, sight, top);
    });
    for (const row of [...singles, ...contested.flatMap(({ rows }) => rows)]) ready.delete(row);
    return [
      ...singles.map((row) => (now: Sight, stage: Stage) => packContest(site, now, row, stage)),
      ...contested.map(({ top, rows }) => async (now: Sight, stage: Stage) => {
        if (top.branch) return void (await this.#courier.recall(top.branch));
        const gone = rows.filter(({ parent }) => parent === null);
        return packUnit(site, now, top, gone, stage);
      }),
    ];
  }

  /** New files are taken a parcel at a time, the small ones first, and a package's together. */
  async #firstOf(sight: Sight, rows: Row[]): Promise<[Row[], hasMore: boolean]> {
    const isNew = ({ type, node, trouble }: Row): boolean => type === 'file' && !node && !trouble;
    const later = new Set<Row>();
    let [files, bytes] = [0, 0];
    await each(await sorted(await filter(rows, isNew), (a, b) => a.size - b.size), (row) => {
      const isOver = ++files > MOST.files || ((bytes += row.size) > MOST.bytes && files > 1);
      if (isOver && !sight.unitOf(row)) later.add(row);
    });
    return [await filter(rows, (row) => !later.has(row)), later.size > 0];
  }

  /** A parcel that is refused as a whole is halved, until the row at fault stands alone. */
  async #sendAll(rows: Row[], order: Order): Promise<number> {
    const [first] = rows;
    if (!first) return 0;
    try {
      return await this.#attempt(order, (sight, stage) =>
        pack(this.#site, sight, rows, stage, (row, trouble) => this.#refuse(row, trouble)),
      );
    } catch (error) {
      if (!(error instanceof NasError) || !['name', 'outside'].includes(troubleOf(error))) throw error;
      if (rows.length === 1) return (this.#refuse(first, troubleOf(error)), 0);
      const half = rows.length >> 1;
      return (await this.#sendAll(rows.slice(0, half), order)) + (await this.#sendAll(rows.slice(half), order));
    }
  }

  async #attempt(order: Order, packing: (sight: Sight, stage: Stage) => Promise<Parcel | undefined>): Promise<number> {
    try {
      const sight = await Sight.take(this.#site);
      const went = await this.#courier.send(sight, order, (stage) => packing(sight, stage));
      if (!order.alarms && !order.isContest) this.#bursts.letThrough(went);
      return went.length;
    } finally {
      await this.#courier.collect();
    }
  }

  #refuse(row: Row, trouble: Trouble | null, error?: unknown): void {
    if (row.trouble === trouble) return;
    if (trouble === 'failed') this.#site.report(error);
    this.#site.inventory.update(row, { trouble });
  }

  /** The branch whose gate holds scrambled files. */
  #openAttack(): number | undefined {
    const { proposals } = this.#site;
    return this.#courier.waiting.values().find((id) => proposals.latestOn(id)?.summary.alarms?.some(isScrambling));
  }

  /** An attack that goes on has one gate, so that one answer puts the share right. */
  async #join(attack: number, rows: Row[]): Promise<number> {
    await this.#site.ledger.inSlices(rows, (row) => this.#site.inventory.update(row, { gated: 1 }));
    await this.#courier.recall(attack);
    await this.#courier.collect();
    const all = await filter(this.#site.inventory.changed(), (row) => row.gated && !row.branch && this.#isReady(row));
    return this.#sendAll(all, { run_id: newId('run'), alarms: (sent) => this.#alarms(sent) });
  }

  #alarms(rows: Row[]): Reason[] {
    const { inventory, mainline, catalog, leases, checkout } = this.#site;
    const main = catalog.stateAt(mainline.head(leases.get(checkout.lease_id).tree));
    const reason = (code: string, words: (count: number) => string, test: (row: Row) => unknown): Reason[] => {
      const found = rows.filter(test);
      const paths = found
        .slice(0, 10)
        .flatMap((row) => main.byNode(row.node ?? '')?.path ?? inventory.pathOf(row) ?? []);
      return found.length ? [{ code, message: words(found.length), count: found.length, paths }] : [];
    };
    const files = (count: number): string => `${count} file${count === 1 ? '' : 's'}`;
    const advice = 'Disconnect the computer that saved them, then deny this to put them back.';
    return [
      ...reason(
        SCRAMBLES,
        (count) => `It scrambles ${files(count)}, as ransomware does. ${advice}`,
        ({ harm }) => harm === 'scrambles',
      ),
      ...reason(
        'loses_content',
        (count) => `It loses content from ${files(count)}.`,
        ({ harm, node }) => harm && node,
      ),
      ...reason(
        'deletes',
        (count) => `It deletes ${count} files and folders.`,
        ({ parent }) => parent === null,
      ),
    ];
  }
}

const SCRAMBLES = 'scrambles';

function isScrambling({ code }: Reason): boolean {
  return code === SCRAMBLES;
}
