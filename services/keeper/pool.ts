import { dirname, join } from 'node:path';
import { Mutex } from 'async-mutex';
import { command, zfsProperty } from './command.ts';
import { Datasets, topOf, type Placement } from './datasets.ts';
import { confirmed, counting, erase, listDisks } from './disks.ts';
import { createEncrypted, unlock } from './encryption.ts';
import { isSuspended, nameOf, suspended, unlessSuspended } from './imported.ts';
import { isLinked } from './members/links.ts';
import { Roster } from './members/roster.ts';
import { Starter } from './members/starter.ts';
import { POOL_OPTIONS } from './members/zpool.ts';
import { KeeperError, type Disk, type Holdup, type Input, type Status } from '../protocol/verbs.ts';
import { RecordFile } from './record.ts';

const POOL_NAME = 'nas';
const DISKS_NEEDED = { single: [1, 1], mirror: [2, 4], raidz: [3, 64], raidz2: [4, 64] } as const;

/** Returns its guid. */
export async function makePool(name: string, vdev: string[], options: string[] = []): Promise<string> {
  // Some boards have a later ZFS, whose features would keep the others from importing the pool.
  const portable = ['-o', 'compatibility=openzfs-2.3'];
  const settings = ['-o', 'ashift=12', '-o', 'autoexpand=on', ...portable, ...POOL_OPTIONS, ...options];
  await command('zpool', ['create', '-f', ...settings, '-m', 'none', name, ...vdev]);
  return command('zpool', ['list', '-H', '-o', 'guid', name]);
}

/** The box's one pool: making it, finding it again, and knowing when it is missing, locked or suspended. */
export class Pool {
  /** Run on the pool's name once it is readable, before nasd can see it. */
  readonly preparations: ((pool: string) => Promise<void>)[] = [];
  /** Run on the pool's name once it is imported, locked or not. */
  readonly arrivals: ((pool: string) => Promise<void>)[] = [];
  readonly roster: Roster;
  readonly #record: RecordFile<{ guid?: string }>;
  readonly #placement: Placement;
  readonly #changes = new Mutex();
  #starter: Starter;
  /** Set once it is open, or known to be locked. */
  #name: string | undefined;
  #suspendedAt: number | undefined;
  #datasets: Datasets | undefined;

  constructor(file: string, placement: Placement) {
    this.#record = new RecordFile(file, {});
    this.#placement = placement;
    this.roster = new Roster(join(dirname(file), 'members.json'), () => this.#record.value.guid);
    this.#starter = new Starter(this.roster);
  }

  get state(): Status['pool'] {
    const { guid } = this.#record.value;
    const name = this.#name ?? (guid && nameOf(guid));
    const isStopped = !!name && isSuspended(name);
    this.#suspendedAt = isStopped ? (this.#suspendedAt ?? Date.now()) : undefined;
    if (isStopped) return 'suspended';
    if (this.#datasets) return 'online';
    return this.#name ? 'locked' : guid ? 'missing' : 'none';
  }

  get holdup(): Holdup | undefined {
    return this.state === 'missing' ? this.#starter.holdup : undefined;
  }

  get suspension(): Status['suspension'] {
    if (this.state !== 'suspended') return undefined;
    const absent = this.roster.members.filter(({ guid }) => !isLinked(guid)).map(({ label }) => label);
    return { since: this.#suspendedAt ?? 0, absent };
  }

  /** It is being imported or opened just now. */
  get isStarting(): boolean {
    return this.#changes.isLocked();
  }

  /** Set while ZFS has it, whatever state it is in. */
  get imported(): { name: string; guid: string } | undefined {
    const { guid } = this.#record.value;
    const name = guid && this.state !== 'missing' && (this.#name ?? nameOf(guid));
    return name ? { name, guid } : undefined;
  }

  /** Like `datasets`, it throws unless the pool can be touched. */
  get name(): string {
    if (this.state === 'suspended') throw suspended();
    return this.#name ?? this.datasets.pool;
  }

  get datasets(): Datasets {
    if (this.state === 'suspended') throw suspended();
    if (this.#datasets) return this.#datasets;
    throw new KeeperError(
      'unavailable',
      this.#name ? 'The box is locked. Unlock it first.' : "The box's pool is not available.",
      { problem: this.#name ? 'box_locked' : 'pool_missing' },
    );
  }

  disks(): Promise<Disk[]> {
    const isRunning = ['online', 'locked'].includes(this.state);
    return listDisks({ guid: this.#record.value.guid, inUse: isRunning ? this.roster.inUse : undefined });
  }

  /** Notes the disks that have dropped out. What a caller is then told is saved, no older disk can silently undo. */
  async witness(): Promise<void> {
    const { imported } = this;
    if (imported && this.state !== 'suspended')
      await this.roster.witness(imported.name).catch((error: Error) => console.error(error.message));
  }

  /** Opens an imported pool, unless it is locked. */
  async adopt(name: string): Promise<void> {
    if ((await zfsProperty(topOf(name), 'keystatus')) !== 'unavailable') {
      for (const prepare of this.preparations) await prepare(name);
      this.#datasets = await Datasets.open(name, this.#placement);
    }
    this.#name = name;
  }

  /** Imports the box's own pool if its disks are there, and fit. Idempotent. */
  async reattach(): Promise<void> {
    if (this.state === 'missing') await this.#startBy((guid) => this.#starter.attempt(guid));
  }

  /** For the owner, who has been told why the pool is held up. */
  startAnyway(reason: Holdup['reason']): Promise<void> {
    return this.#startBy((guid) => this.#starter.overrule(guid, reason));
  }

  create({ layout, disks, confirmations, passphrase }: Input<'createPool'>): Promise<{ recoveryKey?: string }> {
    return this.#changes.runExclusive(async () => {
      this.#requireNone();
      const [fewest, most] = DISKS_NEEDED[layout];
      const devices = await erase(
        confirmed(await this.disks(), disks, confirmations, counting(`the layout ${layout}`, fewest, most)),
      );
      const guid = await makePool(POOL_NAME, layout === 'single' ? devices : [layout, ...devices]);
      const recoveryKey = passphrase && (await createEncrypted(topOf(POOL_NAME), passphrase));
      await this.#attach(guid);
      this.#record.update({ guid });
      await this.witness();
      return { recoveryKey };
    });
  }

  /** Other datasets on the pool are left as they are, unmounted. */
  import(guid: string): Promise<void> {
    return this.#changes.runExclusive(async () => {
      this.#requireNone();
      if ((await this.disks()).some(({ backup }) => backup === guid))
        throw new KeeperError('invalid', 'guid: that is a backup. Make a pool on other disks, and restore from it.', {
          problem: 'pool_is_backup',
        });
      this.#starter = new Starter(this.roster);
      if (!nameOf(guid)) await this.#starter.take(guid);
      await this.#attach(guid);
      this.#record.update({ guid });
    });
  }

  unlock(passphrase: string): Promise<void> {
    return this.#changes.runExclusive(async () => {
      if (this.state !== 'locked')
        throw new KeeperError('invalid', 'The box is not locked.', { problem: 'box_unlocked' });
      await unlock(topOf(this.name), passphrase);
      await this.adopt(this.name);
    });
  }

  /** Gives up on a missing pool. Its disks are not touched. */
  forget(): Promise<void> {
    return this.#changes.runExclusive(() => {
      if (this.state !== 'missing')
        throw new KeeperError('invalid', 'Only a missing pool can be forgotten.', { problem: 'pool_present' });
      this.#record.update({ guid: undefined });
    });
  }

  #requireNone(): void {
    if (this.state === 'missing') {
      throw new KeeperError(
        'exists',
        'This box has a pool whose disks are missing. Connect them, or forget that pool first.',
        { problem: 'pool_awaited' },
      );
    }
    if (this.state !== 'none')
      throw new KeeperError('exists', 'This box already has a pool.', { problem: 'pool_present' });
  }

  #startBy(bringIn: (guid: string) => Promise<void>): Promise<void> {
    return this.#changes.runExclusive(async () => {
      const { guid } = this.#record.value;
      if (!guid || this.state !== 'missing') return;
      if (!nameOf(guid)) await bringIn(guid);
      await this.#attach(guid);
    });
  }

  /** Opens it, if it is imported. */
  async #attach(guid: string): Promise<void> {
    const name = nameOf(guid);
    if (!name) return;
    await unlessSuspended(name, async () => {
      for (const arrive of this.arrivals) await arrive(name);
      await this.adopt(name);
    }).finally(() => (this.#starter.holdup = undefined));
  }
}
