import { createInterface } from 'node:readline';
import type { Alerts, Trouble } from '../alerts.ts';
import { command, start } from '../command.ts';
import { confirmed, counting, erase } from '../disks.ts';
import type { Pool } from '../pool.ts';
import { KeeperError, type Input, type PoolHealth } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import { poolStatus } from './pool-status.ts';

const DAY = 86_400_000;
const SCRUB_HOUR = 2;
const NEARLY_FULL = 0.9;
/** Every snapshot is an event too, and says nothing about the disks. */
const TELLING_EVENT = /\b(ereport|resource)\.fs\.zfs\.|sysevent\.fs\.zfs\.(scrub|resilver|vdev)/;

function troublesOf({ name, members, damaged, usedShare, scan }: PoolHealth): Trouble[] {
  const troubles = members.flatMap(({ label: subject, state, errors }): Trouble[] => {
    if (state !== 'ONLINE')
      return [{ kind: 'disk_failed', subject, message: `The disk ${subject} has failed or is unplugged. Replace it.` }];
    return errors
      ? [
          {
            kind: 'disk_errors',
            subject,
            message: `The disk ${subject} has given errors. Check its cable, or replace it.`,
          },
        ]
      : [];
  });
  const add = (kind: Trouble['kind'], message: string): number => troubles.push({ kind, subject: name, message });
  if (damaged) add('data_damaged', 'Some data is damaged on every disk that held it. Restore it from a backup.');
  if (scan?.kind === 'scrub' && !scan.running && scan.repaired)
    add('data_healed', `A scrub found ${scan.repaired} damaged bytes, and repaired them from another disk.`);
  if (usedShare > NEARLY_FULL) add('pool_full', 'The pool is more than 90% full. Free space, or add disks.');
  return troubles;
}

/** A scrub starts at night. A box that is off at night starts it two days late, at any hour. */
export function isScrubDue(sinceLast: number, interval: number, hour: number): boolean {
  return sinceLast >= interval + (hour === SCRUB_HOUR ? 0 : 2 * DAY);
}

/** Watches the pool's disks, scrubs them, and changes them. */
export class Care {
  readonly #pool: Pool;
  readonly #alerts: Alerts;
  readonly #record: RecordFile<{ interval: number; scrubbedAt?: number }>;

  constructor(file: string, pool: Pool, alerts: Alerts) {
    this.#record = new RecordFile(file, { interval: 30 * DAY });
    this.#pool = pool;
    this.#alerts = alerts;
  }

  get scrubInterval(): number {
    return this.#record.value.interval;
  }

  setScrubInterval(interval: number): void {
    this.#record.update({ interval });
  }

  async look(): Promise<PoolHealth | undefined> {
    if (['none', 'missing', 'suspended'].includes(this.#pool.state)) return undefined;
    const status = await poolStatus(this.#pool.name);
    this.#alerts.set('pool', troublesOf(status));
    return status;
  }

  /** `hour` is local. */
  async tend(hour: number): Promise<void> {
    const status = await this.look();
    const { interval, scrubbedAt } = this.#record.value;
    if (!status || status.scan?.running) return;
    if (scrubbedAt === undefined) this.#record.update({ scrubbedAt: status.scan?.endedAt ?? Date.now() });
    else if (isScrubDue(Math.abs(Date.now() - scrubbedAt), interval, hour)) await this.scrub();
  }

  /** Looks whenever ZFS has news of a disk. It returns if `zpool events` ends. */
  async follow(): Promise<void> {
    let due: NodeJS.Timeout | undefined;
    for await (const line of createInterface(start('zpool', ['events', '-Hf'], { streaming: true }).stdout)) {
      if (!TELLING_EVENT.test(line)) continue;
      due ??= setTimeout(() => {
        due = undefined;
        this.look().catch((error: Error) => console.error(error.message));
      }, 1000);
    }
  }

  async scrub(): Promise<void> {
    const { name } = this.#pool;
    if (!(await poolStatus(name)).scan?.running) await command('zpool', ['scrub', name]);
    this.#record.update({ scrubbedAt: Date.now() });
  }

  async replace({ member, disks, confirmations }: Input<'replaceDisk'>): Promise<void> {
    const { name } = this.#pool;
    if (!(await poolStatus(name)).members.some(({ guid }) => guid === member))
      throw new KeeperError('invalid', 'member: the pool has no such disk. Show the pool, and give a guid from it.', {
        problem: 'disk_gone',
      });
    const devices = await erase(
      confirmed(await this.#pool.disks(), disks, confirmations, counting('a replacement', 1)),
    );
    await command('zpool', ['replace', '-f', name, member, ...devices]);
  }

  /** As a `copy`, a disk makes a mirror of a lone one, or widens a mirror or a raidz. A `mirror` adds room. */
  async add({ as, disks, confirmations }: Input<'addDisks'>): Promise<void> {
    const { name } = this.#pool;
    const { members } = await poolStatus(name);
    if (as === 'mirror' && members.some(({ group }) => !group?.startsWith('mirror')))
      throw new KeeperError('invalid', 'as: only a pool of mirrors takes another mirror. Add one disk, as a copy.', {
        problem: 'mirrors_only',
      });
    const check = as === 'mirror' ? counting('a mirror', 2, 4) : counting('a copy', 1);
    const devices = await erase(confirmed(await this.#pool.disks(), disks, confirmations, check));
    if (as === 'mirror')
      return void (await command('zpool', ['add', '-f', '-o', 'ashift=12', name, 'mirror', ...devices]));
    const groups = [...Map.groupBy(members, ({ group, guid }) => group ?? guid).values()];
    const [weakest] = groups.sort((a, b) => a.length - b.length)[0] ?? [];
    const beside = weakest?.group?.startsWith('raidz') ? weakest.group : weakest?.guid;
    await command('zpool', ['attach', '-f', name, beside ?? '', ...devices]);
  }
}
