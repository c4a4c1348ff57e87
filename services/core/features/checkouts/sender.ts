/** From the share to main. Every path stands alone: what must wait, conflicts or is refused holds up no other. */
import { each, filter, gather, sorted } from '../../../storage/slices.ts';
import { toNasError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { LIMITS, MINUTE } from '../../base/limits.ts';
import { isScrambling } from './alarms.ts';
import { isSuspect, type Bursts } from './bursts.ts';
import { takeContests } from './contests.ts';
import type { Courier, Order } from './courier.ts';
import type { Row } from './inventory.ts';
import { pack, type Packing } from './parcel.ts';
import { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { Survey } from './survey.ts';
import { noteFailure, noteTrouble } from './troubles.ts';

const RETRY_MS = 2000;
/** In one sending, so that the first reach main soon. */
const MOST = { newFiles: 2000, newBytes: 2 ** 28, contests: 20 };

export class Sender {
  readonly #site: Site;
  readonly #bursts: Bursts;
  readonly #courier: Courier;

  constructor(site: Site, bursts: Bursts, courier: Courier) {
    this.#site = site;
    this.#bursts = bursts;
    this.#courier = courier;
  }

  /** Says whether anything went. */
  async send(hurry: boolean): Promise<boolean> {
    const site = this.#site;
    const isOver = this.#bursts.begin();
    if (site.inventory.changed().next().done) return false;
    const survey = new Survey(site, hurry);
    const { sight, ready, waiting } = await survey.take(this.#courier);
    const contests = await takeContests(site, sight, ready);
    const attack = this.#openAttack();
    const groups = this.#bursts.judge(await filter([...ready, ...waiting], isSuspect), attack !== undefined, hurry);
    for (const group of groups) group.rows = await takeOut(sight, ready, group.rows);
    const [bulk, hasMore] = await firstOf(sight, [...ready]);

    const { runId: run_id } = this.#bursts;
    let went = await this.#sendAll(bulk, { run_id }, sight);
    for (const { row, packing } of contests.slice(0, MOST.contests)) {
      // Her package has changed again since it conflicted.
      if (row.branch) await this.#courier.recall(row.branch);
      else
        went +=
          (await this.#attempt({ run_id, isContest: true }, packing).catch((error) => noteFailure(site, row, error))) ??
          0;
    }
    for (const { rows, course, isAttack } of groups.filter(({ rows, course }) => rows.length && course !== 'wait')) {
      const all = isAttack && attack !== undefined ? await this.#join(attack, rows, survey) : rows;
      // Files come after their folders, and must go before them.
      const some = all.slice(-Math.floor(LIMITS.changedPaths / 2));
      went += await this.#sendAll(some, course === 'gate' ? { run_id: newId('run'), needsGate: true } : { run_id });
    }

    if (isOver && !hasMore) this.#bursts.endRun();
    const left = await filter(site.inventory.changed(), ({ branch }) => !branch);
    const soon = went && (hasMore || contests.length > MOST.contests) ? 0 : RETRY_MS;
    if (left.length) this.#bursts.retryIn(left.every(({ trouble }) => trouble) ? MINUTE : soon);
    await site.opens.recall();
    return went > 0;
  }

  /** A parcel that is refused as a whole is halved, until the row at fault stands alone. */
  async #sendAll(rows: Row[], order: Order, seen?: Sight): Promise<number> {
    const site = this.#site;
    const [first] = rows;
    if (!first) return 0;
    try {
      const packing: Packing = (sight, stage) =>
        pack(site, sight, rows, stage, (row, trouble) => noteTrouble(site, row, trouble));
      return await this.#attempt(order, packing, seen);
    } catch (error) {
      site.stopping.throwIfAborted();
      if (['storage_unavailable', 'quota_exceeded'].includes(toNasError(error).code)) throw error;
      if (rows.length === 1) return noteFailure(site, first, error) ?? 0;
      const half = rows.length >> 1;
      return (await this.#sendAll(rows.slice(0, half), order)) + (await this.#sendAll(rows.slice(half), order));
    }
  }

  async #attempt(order: Order, packing: Packing, seen?: Sight): Promise<number> {
    try {
      const went = await this.#courier.send(seen ?? (await Sight.take(this.#site)), order, packing);
      if (!order.needsGate && !order.isContest) this.#bursts.letThrough(went);
      return went.length;
    } finally {
      await this.#courier.collect();
    }
  }

  /** The branch whose gate holds scrambled files. */
  #openAttack(): number | undefined {
    const { proposals } = this.#site;
    return this.#courier.waiting.values().find((id) => proposals.latestOn(id)?.summary.alarms?.some(isScrambling));
  }

  /** An attack that goes on has one gate, so that one answer puts the share right. Gives all its rows. */
  async #join(attack: number, rows: Row[], survey: Survey): Promise<Row[]> {
    const { ledger, inventory } = this.#site;
    const held = new Set(await gather(inventory.carriedBy(attack), ({ id }) => id));
    await ledger.inSlices(rows, (row) => inventory.update(row, { gated: 1 }));
    await this.#courier.recall(attack);
    await this.#courier.collect();
    return [
      ...rows,
      ...(await filter(inventory.changed(), (row) => held.has(row.id) && !row.branch && survey.isReady(row))),
    ];
  }
}

/** Takes these out of `ready`, with the rest of their packages, and gives those that were in it. */
async function takeOut(sight: Sight, ready: Set<Row>, rows: Row[]): Promise<Row[]> {
  const [wanted, units] = [new Set(rows), new Set<number | undefined>()];
  await each(rows, (row) => units.add(sight.unitOf(row)?.id));
  units.delete(undefined);
  return filter(
    ready,
    (row) => (wanted.has(row) || (units.size > 0 && units.has(sight.unitOf(row)?.id))) && ready.delete(row),
  );
}

/** New files are taken a parcel at a time, the small ones first, and a package's together. */
async function firstOf(sight: Sight, rows: Row[]): Promise<[Row[], hasMore: boolean]> {
  const isNew = ({ type, node, trouble }: Row): boolean => type === 'file' && !node && !trouble;
  const later = new Set<Row>();
  let [files, bytes] = [0, 0];
  await each(await sorted(await filter(rows, isNew), (a, b) => a.size - b.size), (row) => {
    const isOver = ++files > MOST.newFiles || ((bytes += row.size) > MOST.newBytes && files > 1);
    if (isOver && !sight.unitOf(row)) later.add(row);
  });
  return [await filter(rows, (row) => !later.has(row)), later.size > 0];
}
