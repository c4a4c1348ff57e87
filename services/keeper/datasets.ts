/**
 * The product's datasets, and the rules that hold whatever nasd asks:
 *
 *   POOL/agent-nas/ledger       the ledger, with reserved space
 *   POOL/agent-nas/trees/tID    a tree's main, which is never destroyed; a snapshot for each merge
 *   POOL/agent-nas/forks/fID    a branch: a clone of one of those snapshots
 *   POOL/agent-nas/shares       see served-datasets.ts
 */
import { chmod, chown, mkdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { command, zfsProperty, zfsRows } from './command.ts';
import { KeeperError, type Input, type Output } from '../protocol/verbs.ts';
import { RunningTime } from '../plumbing/running-time.ts';
import { AGE, Lineage } from './lineage.ts';
import { writeWholeAsync } from '../plumbing/write-whole.ts';
import { ServedDatasets } from './served-datasets.ts';
import { SnapshotMounts, zfsMounts } from './snapshot-mounts.ts';
import { hasForeigners, reclaimFolders, saveStrays } from './strays.ts';

export interface Placement {
  /** Where the datasets are mounted. */
  root: string;
  snapshotMounts: string;
  /** A file off the pool, for the running time. */
  runningTime: string;
  /** The user that nasd runs as. */
  uid: number;
  gid: number;
}

/** On the pool. Like all there, it is never touched synchronously: that would hang the keeper, which resumes the pool. */
const RECORD = 'keeper.json';

interface Saved {
  age: number;
  window: number;
}

const DEFAULT_WINDOW_MS = 7 * 86_400_000;
/** On the top: the running time, as of a recent snapshot. */
const RUNNING = 'agent-nas:running';
const TREE_NAME = 'agent-nas:name';
const PROPERTIES = [
  'compression=lz4',
  'atime=off',
  'xattr=sa',
  'setuid=off',
  'devices=off',
  'exec=off',
  'snapdir=hidden',
];

export function topOf(pool: string): string {
  return `${pool}/agent-nas`;
}

export class Datasets {
  readonly pool: string;
  readonly id: string;
  readonly served: ServedDatasets;
  /** While a backup reads main's snapshots, none of them is destroyed. */
  beingCopied = false;
  readonly #top: string;
  readonly #placement: Placement;
  readonly #snapshots: SnapshotMounts;
  #window: number;
  readonly #time: RunningTime;
  readonly #lineage = new Lineage();
  #storing: Promise<void> | undefined;

  /** Makes what is not there yet, and mounts the ledger. Idempotent. */
  static async open(pool: string, placement: Placement): Promise<Datasets> {
    const { root, uid, gid } = placement;
    const top = topOf(pool);
    const wanted = {
      [top]: [`mountpoint=${root}`, ...PROPERTIES],
      [`${top}/ledger`]: ['recordsize=16K', 'reservation=256M'],
      [`${top}/trees`]: ['canmount=off'],
      [`${top}/forks`]: ['canmount=off'],
      [`${top}/shares`]: ['canmount=off'],
    };
    const existing = new Map((await zfsRows('list', ['-d', '2', '-o', 'name,mountpoint', pool])) as [string, string][]);
    // Datasets that were restored, or made encrypted, come with no properties.
    const isAstray = existing.get(top) !== root;
    for (const [name, properties] of Object.entries(wanted)) {
      if (!existing.has(name))
        await command('zfs', ['create', '-u', ...properties.flatMap((each) => ['-o', each]), name]);
      else if (isAstray) await command('zfs', ['set', '-u', ...properties, name]);
    }
    for (const name of [top, `${top}/ledger`]) if (!zfsMounts().has(name)) await command('zfs', ['mount', name]);
    for (const [path, owner, mode] of [
      // The users of shares pass through the top, to their spools.
      [root, 0, 0o751],
      [join(root, 'trees'), 0, 0o750],
      [join(root, 'forks'), 0, 0o750],
      [join(root, 'shares'), 0, 0o750],
      [join(root, 'ledger'), uid, 0o700],
    ] as const) {
      await mkdir(path, { recursive: true });
      await chown(path, owner, gid);
      await chmod(path, mode);
    }
    const [id = '', running = '0'] = await Promise.all([zfsProperty(top, 'guid'), zfsProperty(top, RUNNING)]);
    const saved = await readFile(join(root, RECORD), 'utf8').catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return '{}';
      throw error;
    });
    const { age = 0, window = DEFAULT_WINDOW_MS } = JSON.parse(saved) as Partial<Saved>;
    return new Datasets(pool, id, { age: Math.max(age, Number(running) || 0), window }, placement);
  }

  private constructor(pool: string, id: string, { age, window }: Saved, placement: Placement) {
    this.pool = pool;
    this.id = id;
    this.#top = topOf(pool);
    this.#placement = placement;
    this.served = new ServedDatasets(this.#top, placement);
    this.#snapshots = new SnapshotMounts(placement.snapshotMounts);
    this.#window = window;
    this.#time = new RunningTime(placement.runningTime, { id, age }, () => performance.now());
  }

  get window(): number {
    return this.#window;
  }

  async setWindow(window: number): Promise<void> {
    const age = this.#time.now();
    await writeWholeAsync(join(this.#placement.root, RECORD), JSON.stringify({ age, window }), 0o600);
    await this.sync();
    this.#window = window;
    this.#time.stored(age);
  }

  /** Leaves the pool alone, unless the system disk refuses. */
  async noteTime(): Promise<void> {
    if (!this.#time.note()) await this.#storeTime();
  }

  async inventory(): Promise<Output<'inventory'>> {
    const rows = await zfsRows('list', ['-r', '-t', 'filesystem,snapshot', '-s', 'createtxg', '-o', 'name', this.#top]);
    const names = rows.flatMap(([name = '']) => {
      const [, volume, snapshot] = /\/(?:trees|forks)\/([tf][0-9a-f]{16})(?:@([0-9a-f]{16}))?$/.exec(name) ?? [];
      return volume ? [{ volume, snapshot }] : [];
    });
    return [...Map.groupBy(names, ({ volume }) => volume)].map(([volume, found]) => ({
      volume,
      fork: isFork(volume),
      snapshots: found.flatMap(({ snapshot }) => snapshot ?? []),
    }));
  }

  /** For backups, and for whoever reads the pool elsewhere. */
  async nameTrees({ trees }: Input<'nameTrees'>): Promise<void> {
    const known = await this.treeNames();
    for (const { volume, name } of trees)
      if (known.get(volume) !== name) await command('zfs', ['set', `${TREE_NAME}=${name}`, this.#name(volume)]);
  }

  /** By volume. */
  async treeNames(): Promise<Map<string, string>> {
    const rows = await zfsRows('list', ['-d', '1', '-o', `name,${TREE_NAME}`, `${this.#top}/trees`]);
    return new Map(rows.flatMap(([dataset = '', name = '-']) => (name === '-' ? [] : [[basename(dataset), name]])));
  }

  async create({ volume }: Input<'create'>): Promise<void> {
    await command('zfs', ['create', this.#name(volume)], ['exists']);
    await chown(await this.mount({ volume }), this.#placement.uid, this.#placement.gid);
  }

  async fork({ volume, origin, quota }: Input<'fork'>): Promise<void> {
    // Setting a property takes a transaction of its own.
    await command('zfs', [
      'clone',
      ...(quota ? ['-o', `quota=${quota}`] : []),
      this.#name(origin.volume, origin.snapshot),
      this.#name(volume),
    ]);
  }

  async setQuota({ volume, quota }: Input<'setQuota'>): Promise<void> {
    await command('zfs', ['set', `quota=${quota ?? 'none'}`, this.#name(volume)], ['missing']);
  }

  async mount({ volume, snapshot }: Input<'mount'>): Promise<string> {
    const name = this.#name(volume, snapshot);
    if (snapshot) return this.#snapshots.mount(name);
    if (!zfsMounts().has(name)) await command('zfs', ['mount', name], ['exists']);
    return join(this.#placement.root, isFork(volume) ? 'forks' : 'trees', volume);
  }

  async sync(): Promise<void> {
    await command('zpool', ['sync', this.pool]);
  }

  async seal({ volume, snapshot }: Input<'seal'>): Promise<void> {
    const name = this.#name(volume, snapshot);
    // After a power cut its last writes are only in the intent log, which a mount replays and a snapshot leaves out.
    if (isFork(volume)) await this.mount({ volume });
    await command('zfs', ['snapshot', '-o', `${AGE}=${this.#time.now()}`, name]);
    if (isFork(volume)) return;
    this.#lineage.sealed(name);
    // On another system disk, the time must go on from about this snapshot's. The merge does not wait for that.
    if (this.#time.isStoreDue) this.#storeTime().catch((error: Error) => console.error(error.message));
  }

  /** Without -r, ZFS refuses any but the newest snapshot. */
  async rollback({ volume, snapshot }: Input<'rollback'>): Promise<void> {
    // Owners are counted only as a transaction ends.
    if (isFork(volume)) await this.sync();
    await this.#saveStrays(volume, snapshot);
    await command('zfs', ['rollback', this.#name(volume, snapshot)]);
  }

  async reclaim({ volume }: Input<'reclaim'>): Promise<void> {
    await reclaimFolders(await this.mount({ volume }), this.#placement);
  }

  async pin({ volume, snapshot, pin }: Input<'pin'>): Promise<void> {
    await command('zfs', ['hold', pin, this.#name(volume, snapshot)], ['exists']);
  }

  async unpin({ volume, snapshot, pin }: Input<'unpin'>): Promise<void> {
    await command('zfs', ['release', pin, this.#name(volume, snapshot)], ['missing']);
  }

  /** `early` lifts the trash window, and is only for the owner. Nothing lifts a hold, or frees main's head. */
  async destroySnapshot({ volume, snapshot }: Input<'destroySnapshot'>, early: boolean): Promise<void> {
    const name = this.#name(volume, snapshot);
    const extras = { yields: !early };
    if (!isFork(volume)) {
      const standing = await this.#lineage.standingOf(name, extras);
      if (!standing) return;
      const { isHeld, isCloned, replaced } = standing;
      const since = replaced ? Math.min(Date.now() - replaced.at, this.#time.now() - replaced.age) : 0;
      const reason = [
        !replaced && "it is main's head",
        isHeld && 'it is held',
        isCloned && 'a branch or a share starts from it',
        !early && !(since >= this.window) && 'it was the head within the trash window',
      ].find(Boolean);
      if (reason)
        throw new KeeperError('protected', `That snapshot stays, because ${reason}.`, { problem: 'version_in_use' });
      if (this.beingCopied)
        throw new KeeperError('busy', 'A backup is running. Try again when it has ended.', {
          problem: 'job_running',
          kind: 'backup',
        });
    }
    await this.#snapshots.release(name);
    await command('zfs', ['destroy', name], ['missing'], extras);
    this.#lineage.destroyed(name);
  }

  async destroyFork({ volume }: Input<'destroyFork'>): Promise<void> {
    if (!isFork(volume)) throw new KeeperError('protected', "A tree's main is never destroyed.");
    await this.#saveStrays(volume);
    await this.#snapshots.release(`${this.#name(volume)}@`);
    await command('zfs', ['destroy', '-r', this.#name(volume)], ['missing']);
  }

  /** Those that came after the snapshot or, without one, after the volume was made. Branches end too often to scan each. */
  async #saveStrays(volume: string, snapshot?: string): Promise<void> {
    if (isFork(volume) && !(await hasForeigners(this.#name(volume), this.#placement.uid))) return;
    const since = await zfsProperty(this.#name(volume, snapshot), 'creation');
    const before = isFork(volume) ? undefined : (): Promise<string> => this.mount({ volume, snapshot });
    if (since) await saveStrays(await this.mount({ volume }), since, this.#placement, before);
  }

  #storeTime(): Promise<void> {
    const age = this.#time.now();
    return (this.#storing ??= command('zfs', ['set', `${RUNNING}=${age}`, this.#top])
      .then(() => this.#time.stored(age))
      .finally(() => (this.#storing = undefined)));
  }

  #name(volume: string, snapshot?: string): string {
    return `${this.#top}/${isFork(volume) ? 'forks' : 'trees'}/${volume}${snapshot ? `@${snapshot}` : ''}`;
  }
}

function isFork(volume: string): boolean {
  return volume.startsWith('f');
}
