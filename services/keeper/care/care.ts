import { createInterface } from 'node:readline';
import { Mutex } from 'async-mutex';
import type { Alerts } from '../alerts.ts';
import { command, start } from '../command.ts';
import { confirmed, counting, erase } from '../disks.ts';
import { unlessSuspended } from '../imported.ts';
import { isLinked, unlink } from '../members/links.ts';
import type { Pool } from '../pool.ts';
import { KeeperError, type Disk, type Input, type Member, type PoolHealth, type Status } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import { Returns } from './returns.ts';
import { diskTroubles, stateTroubles } from './troubles.ts';

const DAY = 86_400_000;
const SCRUB_HOUR = 2;
const DROPS_COUNT_FOR = 30 * DAY;
const MOST_DROPS = 200;
/** Every snapshot is an event too, and says nothing about the disks. */
const TELLING_EVENT = /\b(ereport|resource)\.fs\.zfs\.|sysevent\.fs\.zfs\.(scrub|resilver|vdev)/;

interface Kept {
  interval: number;
  scrubbedAt?: number;
  /** Each time that a disk came back. ZFS forgets its errors then, so these are all that shows a bad cable. */
  drops: { guid: string; at: number }[];
  /** The scrub after a suspension. A disk that lost power has also lost what was in its cache. */
  check?: 'due' | 'running';
  /** As of the last look before that. Reads that failed meanwhile count as damage until the scrub has ended. */
  damaged: number;
}

/** A scrub starts at night. A box that is off at night starts it two days late, at any hour. */
export function isScrubDue(sinceLast: number, interval: number, hour: number): boolean {
  return sinceLast >= interval + (hour === SCRUB_HOUR ? 0 : 2 * DAY);
}

/** Watches the pool's disks, scrubs them, and changes them. */
export class Care {
  readonly #pool: Pool;
  readonly #alerts: Alerts;
  readonly #record: RecordFile<Kept>;
  readonly #returns: Returns;
  readonly #looks = new Mutex();
  #nextLook: Promise<PoolHealth | undefined> | undefined;
  #state: { is: Status['pool']; since: number } | undefined;

  constructor(file: string, pool: Pool, alerts: Alerts) {
    this.#record = new RecordFile<Kept>(file, { interval: 30 * DAY, drops: [], damaged: 0 });
    this.#pool = pool;
    this.#alerts = alerts;
    this.#returns = new Returns(pool.roster);
  }

  get scrubInterval(): number {
    return this.#record.value.interval;
  }

  setScrubInterval(interval: number): void {
    this.#record.update({ interval });
  }

  /** Alerts on a pool that is suspended, missing or locked. It touches no disk, so nothing can hold it up. */
  watch(): void {
    const { state, holdup, isStarting } = this.#pool;
    // A keeper that started during a suspension has yet to open the pool that has resumed.
    if (state === 'missing' && this.#state?.is === 'suspended') return;
    if (state !== this.#state?.is) this.#state = { is: state, since: performance.now() };
    if (state === 'suspended' && this.#record.value.check !== 'due') this.#record.updateIfAble({ check: 'due' });
    if (state === 'missing' && isStarting) return;
    const troubles = stateTroubles(state, holdup, performance.now() - this.#state.since);
    for (const [source, own] of Object.entries(troubles)) this.#alerts.set(source, own);
  }

  /** Call it every few seconds. While no disk comes or goes, it starts no program. */
  async mend(): Promise<void> {
    const { imported } = this.#pool;
    if (!imported) return;
    await this.#pool.witness();
    const news = await this.#returns.tend(imported.name, imported.guid);
    if (!news) return;
    const drops = [...this.#record.value.drops, ...news.rejoined.map((guid) => ({ guid, at: Date.now() }))];
    if (news.rejoined.length) this.#record.updateIfAble({ drops: drops.slice(-MOST_DROPS) });
    if (news.wasSuspended) this.#record.updateIfAble({ check: 'due' });
    await this.look();
  }

  /** The pool's health, with what only the box knows of each disk. */
  async health(): Promise<PoolHealth> {
    const status = await this.#pool.roster.survey(this.#pool.name);
    const { drops, check, damaged } = this.#record.value;
    const members = status.members.map(({ path, top, needed, ...member }): Member => {
      const known = this.#pool.roster.members.find(({ guid }) => guid === member.guid);
      const isOnItsWay = this.#returns.pending.has(member.guid) && member.condition === 'failed';
      return {
        ...member,
        condition: known?.isAside ? 'diverged' : isOnItsWay ? 'unplugged' : member.condition,
        isBehind: !known?.isCurrent,
        drops: drops.filter(({ guid, at }) => guid === member.guid && Date.now() - at < DROPS_COUNT_FOR).length,
      };
    });
    return { ...status, members, damaged: check ? Math.min(damaged, status.damaged) : status.damaged };
  }

  /** Those who ask during one look share the next. */
  look(): Promise<PoolHealth | undefined> {
    return (this.#nextLook ??= this.#looks.runExclusive(() => {
      this.#nextLook = undefined;
      return this.#look();
    }));
  }

  async #look(): Promise<PoolHealth | undefined> {
    if (!['online', 'locked'].includes(this.#pool.state)) return undefined;
    const { check } = this.#record.value;
    const status = await this.health();
    this.#alerts.set('pool', diskTroubles(status));
    const { damaged, scan, members } = status;
    if (!check && damaged !== this.#record.value.damaged) this.#record.updateIfAble({ damaged });
    if (!check || scan?.running || check !== this.#record.value.check) return status;
    if (check === 'running') this.#record.updateIfAble({ check: undefined });
    else if (!members.some(({ isBehind, condition }) => isBehind && ['working', 'errors'].includes(condition))) {
      await this.scrub();
      this.#record.updateIfAble({ check: 'running' });
    }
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
    if (!(await this.health()).scan?.running) await this.#zpool('scrub');
    this.#record.update({ scrubbedAt: Date.now() });
  }

  /** Forgets the errors and the drops, and tries each failed disk once more. */
  async clearErrors(): Promise<void> {
    await this.#zpool('clear');
    this.#returns.lookAgain();
    this.#record.update({ drops: [] });
    await this.look();
  }

  /** A disk that has failed, or was left out, can be its own replacement. */
  async replace({ member, disks, confirmations }: Input<'replaceDisk'>): Promise<void> {
    if (!(await this.health()).members.some(({ guid }) => guid === member))
      throw new KeeperError('invalid', 'member: the pool has no such disk. Show the pool, and give a guid from it.', {
        problem: 'disk_gone',
      });
    const devices = await this.#erase(disks, confirmations, counting('a replacement', 1));
    await this.#zpool('replace', ['-f'], [member, ...devices]);
    await this.look();
  }

  /** As a `copy`, a disk makes a mirror of a lone one, or widens a mirror or a raidz. A `mirror` adds room. */
  async add({ as, disks, confirmations }: Input<'addDisks'>): Promise<void> {
    const { members } = await this.health();
    if (as === 'mirror' && members.some(({ group }) => !group?.startsWith('mirror')))
      throw new KeeperError('invalid', 'as: only a pool of mirrors takes another mirror. Add one disk, as a copy.', {
        problem: 'mirrors_only',
      });
    const check = as === 'mirror' ? counting('a mirror', 2, 4) : counting('a copy', 1);
    const devices = await this.#erase(disks, confirmations, check);
    const groups = [...Map.groupBy(members, ({ group, guid }) => group ?? guid).values()];
    const [weakest] = groups.sort((a, b) => a.length - b.length)[0] ?? [];
    const beside = weakest?.group?.startsWith('raidz') ? weakest.group : weakest?.guid;
    if (as === 'mirror') await this.#zpool('add', ['-f', '-o', 'ashift=12'], ['mirror', ...devices]);
    else await this.#zpool('attach', ['-f'], [beside ?? '', ...devices]);
    await this.look();
  }

  async #erase(names: string[], confirmations: string[], check: (disks: Disk[]) => void): Promise<string[]> {
    const devices = await erase(confirmed(await this.#pool.disks(), names, confirmations, check));
    // Or the name of a member that was on one of them would lead to its new partition.
    for (const { guid } of this.#pool.roster.members) if (!isLinked(guid)) unlink(guid);
    return devices;
  }

  async #zpool(verb: string, options: string[] = [], operands: string[] = []): Promise<void> {
    const { name } = this.#pool;
    await unlessSuspended(name, () => command('zpool', [verb, ...options, name, ...operands]));
  }
}
