/**
 * The box's memory of its pool's disks, on the system disk. A disk is noted as behind before the pool starts without it,
 * and, when it drops out later, before the next merge is answered. It is current again only once it has been resilvered.
 */
import { Mutex } from 'async-mutex';
import { poolStatus, type PoolStatus } from '../care/pool-status.ts';
import { command } from '../command.ts';
import { healthOf, unlessSuspended } from '../imported.ts';
import { RecordFile } from '../record.ts';
import { groupSuffices, type Known } from './judge.ts';
import { deviceAt, isLinked, linkOf, unlink } from './links.ts';
import { nameDisks } from './zpool.ts';

/** When a whole group goes at once nothing more is written, so those that were current still are. */
export function withCurrent(members: Known[], isCurrent: (member: Known) => boolean): Known[] {
  return members.map((member) =>
    groupSuffices(members, member, isCurrent) ? { ...member, isCurrent: isCurrent(member) } : member,
  );
}

export class Roster {
  readonly #record: RecordFile<{ pool?: string; members: Known[] }>;
  readonly #poolGuid: () => string | undefined;
  readonly #surveys = new Mutex();
  #health: string | undefined;
  #failed: string[] = [];

  constructor(file: string, poolGuid: () => string | undefined) {
    this.#record = new RecordFile(file, { members: [] as Known[] });
    this.#poolGuid = poolGuid;
  }

  get members(): Known[] {
    const { pool, members } = this.#record.value;
    return pool === this.#poolGuid() ? members : [];
  }

  /** Those that a running pool needs, and lacks. */
  get absent(): Known[] {
    return this.members.filter(({ guid, isCurrent }) => isCurrent && !isLinked(guid));
  }

  /** The devices that a running pool has in use, if that is known. Any other with its label has failed, or was left out. */
  get inUse(): (string | undefined)[] | undefined {
    if (!this.members.length || this.absent.length) return undefined;
    return this.members
      .filter(({ guid, isCurrent }) => isCurrent || !this.#failed.includes(guid))
      .map(({ guid }) => deviceAt(linkOf(guid)));
  }

  keep(members: Known[], pool = this.#poolGuid()): void {
    if (JSON.stringify({ pool, members }) !== JSON.stringify({ pool: this.#poolGuid(), members: this.members }))
      this.#record.update({ pool, members });
  }

  amend(guid: string, fields: Partial<Known>): void {
    this.keep(this.members.map((member) => (member.guid === guid ? { ...member, ...fields } : member)));
  }

  /** It costs a few looks at /dev, unless the pool's health has changed. */
  async witness(pool: string): Promise<void> {
    this.keep(withCurrent(this.members, ({ guid, isCurrent }) => isCurrent && isLinked(guid)));
    if (healthOf(pool) !== this.#health) await this.survey(pool);
  }

  /** Asks ZFS, and brings the memory up to date. */
  survey(pool: string): Promise<PoolStatus> {
    const status = (): Promise<PoolStatus> => unlessSuspended(pool, () => poolStatus(pool));
    return this.#surveys.runExclusive(async () => {
      const health = healthOf(pool);
      let now = await status();
      if (await nameDisks(pool, now.members)) now = await status();
      this.#follow(now, []);
      this.#health = health;
      const behind = this.members.filter(({ guid, isCurrent }) => !isCurrent && isWorking(now, guid));
      if (!behind.length || isResilvering(now)) return now;
      // ZFS begins a resilver some transactions after a disk is back, and shows the disk as healthy meanwhile.
      for (let turn = 0; turn < 2; turn++) await unlessSuspended(pool, () => command('zpool', ['sync', pool]));
      now = await status();
      // A resilver also ends when the disk that it reads from has gone.
      const isDone = !isResilvering(now) && !(now.damaged && this.absent.length);
      this.#follow(now, isDone ? behind : []);
      return now;
    });
  }

  #follow(status: PoolStatus, caughtUp: Known[]): void {
    const before = new Map(this.members.map((member) => [member.guid, member]));
    const members = status.members.map(({ guid, label, top: group, needed }): Known => {
      // A disk that joins a group is empty. The disks of a new group hold all that it has.
      const isCurrent = !status.members.some((other) => other.top === group && before.has(other.guid));
      return { guid, isCurrent, ...before.get(guid), label, group, needed };
    });
    const isCaughtUp = (guid: string): boolean => caughtUp.some((each) => each.guid === guid);
    this.keep(
      withCurrent(members, ({ guid, isCurrent }) => (isCurrent || isCaughtUp(guid)) && isWorking(status, guid)),
    );
    for (const guid of before.keys()) if (!members.some((member) => member.guid === guid)) unlink(guid);
    this.#failed = members.flatMap(({ guid }) => (isWorking(status, guid) ? [] : guid));
  }
}

function isWorking({ members }: PoolStatus, guid: string): boolean {
  return members.some((member) => member.guid === guid && ['working', 'errors'].includes(member.condition));
}

const isResilvering = ({ scan }: PoolStatus): boolean => scan?.kind === 'resilver' && scan.running;
