import { readFileSync } from 'node:fs';
import { Mutex } from 'async-mutex';
import { command, rowsOf, zfsProperty } from './command.ts';
import { Datasets, topOf, type Placement } from './datasets.ts';
import { confirmed, counting, erase, listDisks } from './disks.ts';
import { createEncrypted, unlock } from './encryption.ts';
import { KeeperError, type Disk, type Input, type Status } from '../protocol/verbs.ts';
import { RecordFile } from './record.ts';

const POOL_NAME = 'nas';
const DISKS_NEEDED = { single: [1, 1], mirror: [2, 4], raidz: [3, 64], raidz2: [4, 64] } as const;
/** The keeper imports a pool by its id, so nothing is cached; and nothing on it is ever delegated to a user. */
export const POOL_OPTIONS = ['-o', 'cachefile=none', '-o', 'delegation=off'];

export async function importedName(guid: string): Promise<string | undefined> {
  return rowsOf(await command('zpool', ['list', '-H', '-o', 'guid,name'])).find(([each]) => each === guid)?.[1];
}

/** The kernel answers this without a lock, and without touching the pool. */
export function isSuspended(name: string): boolean {
  try {
    return readFileSync(`/proc/spl/kstat/zfs/${name}/state`, 'utf8').trim() === 'SUSPENDED';
  } catch {
    // It is not imported.
    return false;
  }
}

/** Returns its guid. */
export async function makePool(name: string, vdev: string[], options: string[] = []): Promise<string> {
  // Some boards have a later ZFS, whose features would keep the others from importing the pool.
  const portable = ['-o', 'compatibility=openzfs-2.3'];
  const settings = ['-o', 'ashift=12', '-o', 'autoexpand=on', ...portable, ...POOL_OPTIONS, ...options];
  await command('zpool', ['create', '-f', ...settings, '-m', 'none', name, ...vdev]);
  return command('zpool', ['list', '-H', '-o', 'guid', name]);
}

/** The box's one pool: making it, finding it again, and knowing when it is missing or locked. */
export class Pool {
  /** Run on the pool's name once it is readable, before nasd can see it. */
  readonly preparations: ((pool: string) => Promise<void>)[] = [];
  /** Run on the pool's name once it is imported, locked or not. */
  readonly arrivals: ((pool: string) => Promise<void>)[] = [];
  readonly #record: RecordFile<{ guid?: string }>;
  readonly #placement: Placement;
  readonly #changes = new Mutex();
  #name: string | undefined;
  #datasets: Datasets | undefined;

  constructor(file: string, placement: Placement) {
    this.#record = new RecordFile(file, {});
    this.#placement = placement;
  }

  get state(): Status['pool'] {
    if (this.#name && isSuspended(this.#name)) return 'suspended';
    if (this.#datasets) return 'online';
    return this.#name ? 'locked' : this.#record.value.guid ? 'missing' : 'none';
  }

  get name(): string {
    return this.#name ?? this.datasets.pool;
  }

  get datasets(): Datasets {
    if (this.state === 'suspended')
      throw new KeeperError('unavailable', "The pool's disks have dropped out. Check their cables and power.", {
        problem: 'pool_suspended',
      });
    if (this.#datasets) return this.#datasets;
    throw new KeeperError(
      'unavailable',
      this.#name ? 'The box is locked. Unlock it first.' : "The box's pool is not available.",
      { problem: this.#name ? 'box_locked' : 'pool_missing' },
    );
  }

  disks(): Promise<Disk[]> {
    return listDisks(this.#record.value.guid);
  }

  /** Opens an imported pool, unless it is locked. */
  async adopt(name: string): Promise<void> {
    if ((await zfsProperty(topOf(name), 'keystatus')) !== 'unavailable') {
      for (const prepare of this.preparations) await prepare(name);
      this.#datasets = await Datasets.open(name, this.#placement);
    }
    this.#name = name;
  }

  /** Imports the box's own pool if its disks are there. Idempotent. */
  reattach(): Promise<void> {
    return this.#changes.runExclusive(async () => {
      const { guid } = this.#record.value;
      if (guid && this.state === 'missing' && (await this.disks()).some(({ pool }) => pool?.guid === guid))
        await this.#attach(guid);
    });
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
      return this.#attach(guid);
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
  forget(): void {
    if (this.state !== 'missing')
      throw new KeeperError('invalid', 'Only a missing pool can be forgotten.', { problem: 'pool_present' });
    this.#record.update({ guid: undefined });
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

  async #attach(guid: string): Promise<void> {
    // Forced, because a pool that lost power, or whose box was reflashed, still looks in use by another system.
    if (!(await importedName(guid))) await command('zpool', ['import', '-f', '-N', ...POOL_OPTIONS, guid]);
    const name = (await importedName(guid)) ?? POOL_NAME;
    for (const arrive of this.arrivals) await arrive(name);
    await this.adopt(name);
    this.#record.update({ guid });
  }
}
