import { EventEmitter, once } from 'node:events';
import { NasError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { DAY, HOUR, LIMITS } from '../../base/limits.ts';
import type { Lease } from '../../trust/leases.ts';
import { Ticket } from '../../trust/ticket.ts';

/** One branch, or with null main, attached to one client under one lease. */
export interface Mount {
  id: string;
  lease_id: string;
  branch: number | null;
  done: number;
  seen_age: number;
}

/** What is known of a mount that is in touch. After a restart it says so again. */
export interface Presence {
  branch: number | null;
  /** Changes whenever somebody else changes what it shows. */
  revision: string;
  /** How often it has been asked to deliver what it holds, and the last such request that it has met. */
  asked: number;
  settled: number;
  polls: number;
  seen: number;
}

const SETTLE_MS = 20_000;
/** A mount that has had no poll open for this long is not waited for. */
const BETWEEN_POLLS_MS = 1000;

export class Mounts {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #present = new Map<string, Presence>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** The box's age when each was last in touch, until that is saved. A mount that only polls must not write. */
  readonly #sightings = new Map<string, number>();
  readonly #startedAt: number;
  #draining = false;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#startedAt = clock.age();
  }

  open(lease: Lease, branch: number | null): Mount {
    const id = newId('mt');
    this.#ledger.transaction(() => {
      this.#ledger.insert('mounts', { id, lease_id: lease.id, branch, seen_age: this.#clock.age() });
      this.saveSightings();
      // A client that was killed never closed its mount, so the stalest makes way.
      const sql = `DELETE FROM mounts WHERE id IN (
        SELECT id FROM mounts WHERE lease_id = @lease ORDER BY seen_age DESC LIMIT -1 OFFSET ${LIMITS.mountsPerLease})`;
      this.#ledger.run(sql, { lease: lease.id });
    });
    return this.get(lease, id);
  }

  find(lease: Lease, id: string): Mount | undefined {
    return this.#ledger.get('SELECT * FROM mounts WHERE id = @id AND lease_id = @lease', { id, lease: lease.id });
  }

  get(lease: Lease, id: string): Mount {
    const mount = this.find(lease, id);
    if (!mount) throw new NasError('not_found', 'That mount has ended. Mount again.', { mount_ended: true });
    if (this.#clock.age() - mount.seen_age > HOUR) this.#sightings.set(id, this.#clock.age());
    return mount;
  }

  /** Call inside the transaction that records the steps up to `done`. */
  advance({ id }: Mount, done: number): void {
    this.#ledger.update('mounts', id, { done });
  }

  close({ id }: Mount): void {
    this.#ledger.run('DELETE FROM mounts WHERE id = @id', { id });
    this.#present.delete(id);
    this.wake();
  }

  presence({ id, branch }: Mount): Presence {
    const found = this.#present.get(id) ?? {
      branch,
      revision: newId('rv'),
      asked: 0,
      settled: 0,
      polls: 0,
      seen: 0,
    };
    this.#present.set(id, Object.assign(found, { seen: performance.now() }));
    return found;
  }

  /** `by` is the mount that made the change, and knows of it. */
  changed(branch: number | null, by?: string): void {
    for (const [id, presence] of this.#present)
      if (presence.branch === branch && id !== by) presence.revision = newId('rv');
    this.wake();
  }

  /** Whether a mount of the branch has been in touch lately. */
  isMounted(branch: number): boolean {
    return this.#on(branch).length > 0;
  }

  get isDraining(): boolean {
    return this.#draining;
  }

  /** Ends every wait, since the box is stopping. */
  drain(): void {
    this.#draining = true;
    this.wake();
  }

  wake(): void {
    this.#events.emit('wake');
  }

  /** Until `isDone`, which is asked at each `wake` and twice a second, or for `time` at most. */
  async wait(time: number, isDone: () => boolean): Promise<void> {
    for (const end = performance.now() + time; !this.#draining && performance.now() < end && !isDone();)
      await once(this.#events, 'wake', { signal: AbortSignal.timeout(500) }).catch(() => undefined);
  }

  /** Has the branch's mounts deliver the files that they have closed, so that a proposal misses none. */
  async settle(branch: number): Promise<void> {
    const asked = this.#on(branch).map((presence) => ({ presence, number: ++presence.asked }));
    if (asked.length === 0) return;
    // The deliveries wait in this call's own line, where calls like it could hold every place.
    Ticket.current()?.vacate();
    const isGone = ({ polls, seen }: Presence): boolean => polls === 0 && performance.now() - seen > BETWEEN_POLLS_MS;
    this.wake();
    await this.wait(SETTLE_MS, () =>
      asked.every(({ presence, number }) => presence.settled >= number || isGone(presence)),
    );
  }

  saveSightings(): void {
    this.#ledger.lazily(() =>
      this.#sightings.forEach((seen_age, id) => this.#ledger.update('mounts', id, { seen_age })),
    );
    this.#sightings.clear();
  }

  expire(): void {
    const age = this.#clock.age();
    this.saveSightings();
    // A power cut may have taken sightings with it, so each mount has time to show itself again.
    if (age - this.#startedAt >= DAY)
      this.#ledger.run('DELETE FROM mounts WHERE seen_age < @age', { age: age - 30 * DAY });
  }

  tend(): void {
    this.wake();
    for (const [id, { polls, seen }] of this.#present)
      if (polls === 0 && performance.now() - seen > 60_000) this.#present.delete(id);
  }

  #on(branch: number): Presence[] {
    return [...this.#present.values()].filter((presence) => presence.branch === branch);
  }
}
