import { Mutex } from 'async-mutex';
import { command } from './command.ts';
import { Datasets, type Placement } from './datasets.ts';
import { listDisks } from './disks.ts';
import { KeeperError, type Disk, type Input } from './protocol.ts';
import { RecordFile } from './record.ts';

const POOL_NAME = 'nas';
const DISKS_NEEDED = { single: [1, 1], mirror: [2, 4], raidz: [3, 64], raidz2: [4, 64] } as const;
/** The keeper imports the pool by its id, so nothing is cached; and nothing on it is ever delegated to a user. */
const POOL_OPTIONS = ['-o', 'cachefile=none', '-o', 'delegation=off'];

/** The box's one pool: making it, finding it again, and knowing when it is missing. */
export class Pool {
  readonly #record: RecordFile<{ guid?: string }>;
  readonly #placement: Placement;
  readonly #changes = new Mutex();
  #datasets: Datasets | undefined;

  constructor(file: string, placement: Placement) {
    this.#record = new RecordFile(file, {});
    this.#placement = placement;
  }

  get state(): 'none' | 'missing' | 'online' {
    return this.#datasets ? 'online' : this.#record.value.guid ? 'missing' : 'none';
  }

  get datasets(): Datasets {
    if (!this.#datasets) throw new KeeperError('unavailable', "The box's pool is not available.");
    return this.#datasets;
  }

  disks(): Promise<Disk[]> {
    return listDisks(this.#record.value.guid);
  }

  /** For a host whose administrator has imported the pool. */
  async adopt(name: string): Promise<void> {
    this.#datasets = await Datasets.open(name, this.#placement);
  }

  /** Imports the box's own pool if its disks are there. Idempotent. */
  reattach(): Promise<void> {
    return this.#changes.runExclusive(async () => {
      const { guid } = this.#record.value;
      if (guid && !this.#datasets && (await this.disks()).some(({ pool }) => pool?.guid === guid))
        await this.#attach(guid);
    });
  }

  create({ layout, disks: names, confirmations }: Input<'createPool'>): Promise<void> {
    return this.#changes.runExclusive(async () => {
      this.#requireNone();
      const all = await this.disks();
      const disks = [...new Set(names)].map((name) => {
        const disk = all.find((each) => each.name === name.replace(/^\/dev\//, ''));
        if (!disk) throw new KeeperError('invalid', `disks: there is no disk ${name}. List the disks.`);
        if (disk.unusable) throw new KeeperError('invalid', `disks: ${name} cannot be used, because ${disk.unusable}.`);
        return disk;
      });
      const [fewest, most] = DISKS_NEEDED[layout];
      if (disks.length < fewest || disks.length > most) {
        throw new KeeperError(
          'invalid',
          `disks: the layout ${layout} takes ${fewest === most ? fewest : `${fewest} to ${most}`}.`,
        );
      }
      const unconfirmed = disks
        .map(({ confirmation }) => confirmation)
        .filter((words) => !confirmations.includes(words));
      if (unconfirmed.length) {
        throw new KeeperError('invalid', `confirm: nothing was erased. Confirm with: ${unconfirmed.join('; ')}`, {
          confirm: unconfirmed,
        });
      }
      const devices = disks.map(({ name }) => `/dev/${name}`);
      await command('wipefs', ['--all', ...devices]);
      const vdev = layout === 'single' ? devices : [layout, ...devices];
      await command('zpool', ['create', '-f', '-o', 'ashift=12', ...POOL_OPTIONS, '-m', 'none', POOL_NAME, ...vdev]);
      const guid = await command('zpool', ['list', '-H', '-o', 'guid', POOL_NAME]);
      await this.#attach(guid);
    });
  }

  /** Other datasets on the pool are left as they are, unmounted. */
  import(guid: string): Promise<void> {
    return this.#changes.runExclusive(() => {
      this.#requireNone();
      return this.#attach(guid);
    });
  }

  /** Gives up on a missing pool. Its disks are not touched. */
  forget(): void {
    if (this.state !== 'missing') throw new KeeperError('invalid', 'Only a missing pool can be forgotten.');
    this.#record.update({ guid: undefined });
  }

  async health(): Promise<{ name: string; health: string }> {
    const name = this.datasets.pool;
    return { name, health: await command('zpool', ['list', '-H', '-o', 'health', name]) };
  }

  #requireNone(): void {
    if (this.state === 'online') throw new KeeperError('exists', 'This box already has a pool.');
    if (this.state === 'missing') {
      throw new KeeperError(
        'exists',
        'This box has a pool whose disks are missing. Connect them, or forget that pool first.',
      );
    }
  }

  async #attach(guid: string): Promise<void> {
    const nameOf = async (): Promise<string | undefined> =>
      new RegExp(`^${guid}\\t(.+)$`, 'm').exec(await command('zpool', ['list', '-H', '-o', 'guid,name']))?.[1];
    // Forced, because a pool that lost power, or whose box was reflashed, still looks in use by another system.
    const name =
      (await nameOf()) ?? (await command('zpool', ['import', '-f', '-N', ...POOL_OPTIONS, guid]).then(nameOf));
    await this.adopt(name ?? POOL_NAME);
    this.#record.update({ guid });
  }
}
