/** The life of one checkout: making it, finding it again or missing it, keeping it from clients, and ending it. */
import { readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { present } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { ROOT_ENTRY } from '../../catalog/entry.ts';
import { confirmed, suspectsAt } from './disagreements.ts';
import { Disk, unlessGone } from './disk.ts';
import { Inventory, isSameInode, TOP } from './inventory.ts';
import { Opens, type ShareServer } from './opens.ts';
import { Owed } from './owed.ts';
import { troubleOf } from './troubles.ts';
import { Passes } from './passes.ts';
import type { Checkout, CheckoutRecords } from './records.ts';
import type { Parts } from './site.ts';
import { Watcher } from './watcher.ts';

const RETRY_MS = 5000;
/** For Samba to close a share's files, once it has been told to. */
const CUT_MS = 5000;
const MOST_ROUNDS = 10_000;

export class Synchroniser {
  readonly checkout: Checkout;
  readonly inventory: Inventory;
  readonly owed: Owed;
  readonly opens: Opens;
  /** Why nothing moves at all, and since when. */
  fault: { cause: 'missing' | ReturnType<typeof troubleOf>; since: number } | undefined;
  hasEnded = false;
  readonly #parts: Parts;
  readonly #records: CheckoutRecords;
  readonly #server: ShareServer | undefined;
  readonly #stopping: AbortSignal;
  readonly #turn = new Mutex();
  #passes: Passes | undefined;
  #isFirst = true;
  #isWithheld = false;
  #retryAt = 0;

  constructor(
    parts: Parts,
    records: CheckoutRecords,
    checkout: Checkout,
    server: ShareServer | undefined,
    stopping: AbortSignal,
  ) {
    this.checkout = checkout;
    this.inventory = new Inventory(parts.ledger, checkout.id);
    this.owed = new Owed(parts.ledger, parts.clock, checkout.id);
    this.opens = new Opens(server, checkout.volume);
    this.#parts = parts;
    this.#records = records;
    this.#server = server;
    this.#stopping = stopping;
  }

  get isServed(): boolean {
    return this.checkout.filled === 1 && !this.#isWithheld && this.fault?.cause !== 'missing';
  }

  note(fields: Partial<Checkout>): void {
    this.#records.update(this.checkout.id, fields);
    Object.assign(this.checkout, fields);
  }

  /** Never fails. */
  tick(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      const { clock, report } = this.#parts;
      if (this.hasEnded || clock.age() < this.#retryAt) return;
      const wasServed = this.isServed;
      try {
        const passes = await this.#ready();
        await passes?.run(false);
        if (passes?.mustCut) await this.#withheld(() => undefined);
        if (passes) this.fault = undefined;
        if (passes && this.checkout.unwanted) await this.#endIfDelivered();
      } catch (error) {
        if (this.#stopping.aborted) return;
        if (this.fault?.cause !== troubleOf(error)) report(error);
        this.#fail(troubleOf(error));
        // What was under way is finished as after a crash.
        this.close();
      }
      if (this.isServed !== wasServed) await this.#server?.sync().catch(report);
    });
  }

  reconsider(): void {
    this.#passes?.reconsider();
  }

  isMissing(): Promise<boolean> {
    return this.#turn.runExclusive(async () => !this.hasEnded && !!this.checkout.marker && !(await this.#ready()));
  }

  /** Where the folder, this row and main disagree though nothing is under way. With `reads`, a file is hashed. */
  async check(row: number, reads: boolean): Promise<string[]> {
    const passes = this.#passes;
    const suspects = passes ? await suspectsAt(passes.site, row, reads) : [];
    if (suspects.length === 0) return [];
    return this.#turn.runExclusive(async () => {
      if (!passes || (await this.#ready()) !== passes) return [];
      return confirmed(passes.site, await passes.takeNote(), row, suspects);
    });
  }

  /** Cuts its connections, takes in every save, and has the share show what `change` leaves her before it opens again. */
  narrow<Result>(change: () => Result): Promise<Result> {
    return this.#turn.runExclusive(() =>
      this.#withheld(() => {
        this.note({ stale_versions: 1 });
        return change();
      }),
    );
  }

  /** Takes whatever its folder holds as new files, and fills in the rest. */
  rebuild(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      await this.#forget();
      this.fault = undefined;
      this.#retryAt = 0;
    });
  }

  close(): void {
    this.#passes?.site.watcher.close();
    this.#passes = undefined;
  }

  async #withheld<Result>(change: () => Result): Promise<Result> {
    this.#isWithheld = true;
    try {
      await this.#server?.sync();
      const end = performance.now() + CUT_MS;
      while (performance.now() < end && (await this.opens.areAny())) await setTimeout(100);
      // A failure here must not keep the owner from taking a folder away. What was not taken in stays, with an alert.
      await this.#catchUp().catch(this.#parts.report);
      const result = change();
      if (!this.checkout.unwanted) await this.#catchUp().catch(this.#parts.report);
      return result;
    } finally {
      this.#isWithheld = false;
      await this.#server?.sync();
    }
  }

  async #catchUp(): Promise<void> {
    const passes = await this.#ready();
    for (let round = 0; round < MOST_ROUNDS; round++)
      if (!(await passes?.run(true)) && !passes?.site.watcher.hasHints) return;
  }

  /** Undefined while its folder is missing. That is never taken for deletions. */
  async #ready(): Promise<Passes | undefined> {
    const { checkout, inventory, owed, opens } = this;
    const top = inventory.byNode(ROOT_ENTRY.node);
    const known = this.#passes?.site.disk;
    if (top && known?.bears(checkout.marker ?? '') && isSameInode(top, known.find(''))) return this.#passes;
    this.close();
    const dir = await this.#parts.engine.folders.open(checkout.volume);
    // As after a restore from a backup, which has no checkouts.
    if (!dir && this.#isFirst && checkout.marker) await this.#forget();
    this.#isFirst = false;
    const disk = checkout.marker ? dir && new Disk(dir) : await this.#make(dir);
    const found = disk && disk.bears(checkout.marker ?? '') ? disk.find('') : undefined;
    const row = present(inventory.byNode(ROOT_ENTRY.node), 'top of a checkout');
    // A copy of the data folder has other inodes. An empty folder is no copy.
    const isOther = disk && found && !isSameInode(row, found);
    if (!disk || !found || (isOther && readdirSync(disk.file('')).length === 0 && !inventory.children(row).next().done))
      return this.#fail('missing');
    if (isOther) inventory.update(row, found);
    const own = { checkout, inventory, owed, opens, disk, watcher: new Watcher(), stopping: this.#stopping };
    return (this.#passes = await Passes.begin({ ...this.#parts, ...own, note: (fields) => this.note(fields) }));
  }

  /** `dir` is what is left of an earlier one. */
  async #make(dir: string | undefined): Promise<Disk> {
    const { engine, mainline, catalog, leases } = this.#parts;
    const { checkout } = this;
    const { layer } = mainline.tree(leases.treeOf(checkout.lease_id));
    await this.#records.clear(checkout.id);
    const [origin] = engine.folders.clones && !dir ? catalog.keptCommits(layer) : [];
    if (origin) this.note({ origin: origin.id, seq: -1 });
    const disk = new Disk(await engine.folders.make(checkout.volume, origin && mainline.snapshotOf(origin)));
    // A clone has what its origin had, which may not be hers to see.
    for (const name of checkout.seq < 0 ? readdirSync(disk.dir) : [])
      await rm(join(disk.dir, name), { recursive: true }).catch(unlessGone);
    const marker = newId('checkout');
    await disk.prepare(marker);
    this.inventory.add({ ...present(disk.find(''), 'folder'), parent: TOP, name: '', node: ROOT_ENTRY.node });
    this.note({ marker, seq: 0 });
    return disk;
  }

  async #forget(): Promise<void> {
    this.close();
    await this.#records.clear(this.checkout.id);
    Object.assign(this.checkout, this.#records.of(this.checkout.lease_id));
  }

  async #endIfDelivered(): Promise<void> {
    if (!this.inventory.changed().next().done) return;
    await this.#withheld(() => undefined);
    if (!this.checkout.unwanted || !this.inventory.changed().next().done) return;
    await this.#forget();
    await this.#parts.engine.folders.destroy(this.checkout.volume);
    this.#records.remove(this.checkout.id);
    this.hasEnded = true;
  }

  #fail(cause: NonNullable<Synchroniser['fault']>['cause']): undefined {
    const { clock } = this.#parts;
    if (this.fault?.cause !== cause) this.fault = { cause, since: clock.age() };
    this.#retryAt = clock.age() + RETRY_MS;
  }
}
