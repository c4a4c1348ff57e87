import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { repeat } from '../../../plumbing/repeat.ts';
import { Pace } from '../../../storage/slices.ts';
import { isWithin, keyOf, type TreePath } from '../../base/paths.ts';
import type { Lease } from '../../trust/leases.ts';
import { ShareAlerts } from './alerts.ts';
import type { ShareServer } from './opens.ts';
import { CheckoutRecords } from './records.ts';
import type { Parts } from './site.ts';
import { CAUSES, stateOf, type ShareState } from './state.ts';
import { Synchroniser } from './synchroniser.ts';

const TICK_MS = 200;
/** How long a call waits for a checkout to be filled. */
const FILLING_MS = 20_000;
const CHECKED = { rows: 5000, time: 5000 };

/** People's shares are real folders, which Samba serves and a synchroniser for each keeps in step with main. */
export class Checkouts {
  readonly alerts: ShareAlerts;
  readonly #parts: Parts;
  readonly #records: CheckoutRecords;
  /** By the person's lease. */
  readonly #running = new Map<string, { synchroniser: Synchroniser; loop: AsyncDisposable }>();
  readonly #stopping = new AbortController();
  #server: ShareServer | undefined;
  #isStarted = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#records = new CheckoutRecords(parts.ledger);
    this.alerts = new ShareAlerts(parts);
  }

  /** Without a server no checkout is made, and those that there are still deliver their saves. */
  start(server: ShareServer | undefined): void {
    this.#server = server;
    this.#isStarted = true;
    this.#startNew();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    for (const lease of this.#running.keys()) await this.#end(lease);
  }

  /** For a person whose share has just been opened. It waits for a short filling. */
  async provide({ id }: Lease): Promise<void> {
    const earlier = this.#synchroniser(id);
    if (earlier?.checkout.unwanted) earlier.note({ unwanted: 0 });
    await earlier?.tick();
    await this.tend();
    const isWaiting = (): boolean =>
      !this.volumeOf(id) && !this.#synchroniser(id)?.fault && !this.#stopping.signal.aborted;
    for (const end = performance.now() + FILLING_MS; isWaiting() && performance.now() < end;) await setTimeout(50);
  }

  /** Her checkout goes, once main has all its saves. */
  release({ id }: Lease): void {
    this.#synchroniser(id)?.note({ unwanted: 1 });
  }

  /** Runs `change`, which gives a member other folders. If she loses any, what she saved there is taken in first. */
  async refit<Result>(person: Lease, had: TreePath[], folders: TreePath[], change: () => Result): Promise<Result> {
    const synchroniser = this.#synchroniser(person.id);
    const loses = had.some((path) => !folders.some((folder) => isWithin(keyOf(path), keyOf(folder))));
    const changing = (): Result => {
      if (folders.length === 0) this.release(person);
      return change();
    };
    const result = synchroniser && loses ? await synchroniser.narrow(changing) : changing();
    synchroniser?.reconsider();
    return result;
  }

  async rebuild({ id }: Lease): Promise<void> {
    await this.#synchroniser(id)?.rebuild();
  }

  /** The volume to serve, unless it is being filled, is missing, or must be kept from clients. */
  volumeOf(lease: string): string | undefined {
    const synchroniser = this.#synchroniser(lease);
    const checkout = synchroniser?.checkout ?? this.#records.of(lease);
    return (synchroniser?.isServed ?? checkout?.filled) ? checkout?.volume : undefined;
  }

  async state(lease: string): Promise<ShareState | undefined> {
    const synchroniser = this.#synchroniser(lease);
    return synchroniser && stateOf(this.#parts, synchroniser);
  }

  /** For `nas fsck`: the next few rows of the inventories, from 0 on. */
  async check(after: number, reads: boolean): Promise<{ problems: string[]; next?: number }> {
    const page: { problems: string[]; next?: number } = { problems: [] };
    const all = new Map(this.#running.values().map(({ synchroniser }) => [synchroniser.checkout.id, synchroniser]));
    const add = ({ checkout }: Synchroniser, problem: string): void =>
      void page.problems.push(`In the share of ${this.#parts.leases.get(checkout.lease_id).principal}, ${problem}.`);
    for (const synchroniser of after === 0 ? all.values() : [])
      if (await synchroniser.isMissing()) add(synchroniser, CAUSES.missing);
    const [pace, end] = [new Pace(), performance.now() + CHECKED.time];
    for (const { id, checkout } of this.#records.rowsAfter(after, CHECKED.rows)) {
      page.next = id;
      const synchroniser = all.get(checkout);
      if (synchroniser && !synchroniser.fault)
        for (const problem of await synchroniser.check(id, reads)) add(synchroniser, problem);
      if (pace.isDue) await pace.rest();
      if (performance.now() > end) break;
    }
    return page;
  }

  /** Does at once what is due in each. */
  async tick(): Promise<void> {
    for (const { synchroniser } of this.#running.values()) await synchroniser.tick();
  }

  /** Previous Versions must not keep what the owner has had destroyed. */
  dropVersions(): void {
    for (const { synchroniser } of this.#running.values()) synchroniser.note({ stale_versions: 1 });
  }

  async tend(): Promise<void> {
    const states = new Map<string, ShareState>();
    for (const [lease, { synchroniser }] of this.#running) {
      if (synchroniser.hasEnded) await this.#end(lease);
      else states.set(this.#parts.leases.get(lease).principal, await stateOf(this.#parts, synchroniser));
    }
    this.#startNew();
    if (this.#isStarted) this.alerts.update(states);
  }

  #synchroniser(lease: string): Synchroniser | undefined {
    const found = this.#running.get(lease)?.synchroniser;
    return found?.hasEnded ? undefined : found;
  }

  #startNew(): void {
    const { signal } = this.#stopping;
    if (!this.#isStarted || signal.aborted) return;
    for (const lease of this.#server ? this.#records.lacking() : [])
      this.#records.add(lease, `c${randomBytes(8).toString('hex')}`);
    for (const checkout of this.#records.list().filter(({ lease_id }) => !this.#running.has(lease_id))) {
      const synchroniser = new Synchroniser(this.#parts, this.#records, checkout, this.#server, signal);
      this.#running.set(checkout.lease_id, { synchroniser, loop: repeat(TICK_MS, () => synchroniser.tick()) });
    }
  }

  async #end(lease: string): Promise<void> {
    const { synchroniser, loop } = this.#running.get(lease) ?? {};
    await loop?.[Symbol.asyncDispose]();
    synchroniser?.close();
    if (this.#running.get(lease)?.synchroniser === synchroniser) this.#running.delete(lease);
  }
}
