/** Watches every disk's SMART, raises its alerts, and starts the self-tests that are due. */
import { Mutex } from 'async-mutex';
import type { TestKind } from '../../protocol/health-verbs.ts';
import { KeeperError } from '../../protocol/verbs.ts';
import type { Alerts } from '../alerts.ts';
import { RecordFile } from '../record.ts';
import type { Drives } from './drives.ts';
import { dueTest } from './schedule.ts';
import { troublesOf, type Kept } from './verdict.ts';
import { WatchedDisk, type Surroundings } from './watched-disk.ts';

interface Parts extends Omit<Surroundings, 'save'> {
  file: string;
  drives: Pick<Drives, 'list' | 'activity'>;
  alerts: Pick<Alerts, 'set'>;
  /** Whether a scrub or a resilver is under way. */
  isScanning: () => Promise<boolean>;
}

const MINUTE = 60_000;
/** Figures that change nothing are written this seldom, since the system disk is often a card. */
const SAVE_EVERY = 360 * MINUTE;
/** A disk that is late at the start, or drops off for a moment, keeps its alerts. */
const GONE_AFTER = 10 * MINUTE;
const FORGOTTEN_AFTER = 365 * 1440 * MINUTE;
/** So soon after the box has started, its disks still turn. */
const JUST_STARTED = 5 * MINUTE;

export class DiskWatch {
  readonly #parts: Parts;
  readonly #record: RecordFile<{ standby?: number; disks: Record<string, Kept> }>;
  /** Held while a disk is sent commands, so that none is put to sleep as its test begins. */
  readonly #commands = new Mutex();
  /** When each disk was last there, by label. */
  readonly #presentAt = new Map<string, number>();
  #disks: WatchedDisk[] | undefined;
  #savedAt: number;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#record = new RecordFile(parts.file, { disks: {} });
    this.#savedAt = parts.uptime();
    for (const label of Object.keys(this.#record.value.disks)) this.#presentAt.set(label, parts.uptime());
  }

  get standby(): number | undefined {
    return this.#record.value.standby;
  }

  setStandby(standby: number | undefined): void {
    this.#record.update({ standby });
  }

  /** Those that are there now. */
  async disks(): Promise<WatchedDisk[]> {
    const { drives, smartctl, now, uptime } = this.#parts;
    const present = await drives.list();
    const mayBeAsleep = !this.#disks && uptime() > JUST_STARTED;
    const around = { smartctl, now, uptime, save: () => this.#save() };
    return (this.#disks = present.map((drive) => {
      const fresh: Kept = { seenAt: now(), testedAt: { short: now(), long: now() } };
      const kept = (this.#record.value.disks[drive.label] ??= fresh);
      kept.seenAt = now();
      this.#presentAt.set(drive.label, uptime());
      const known = this.#disks?.find((disk) => disk.kept === kept && disk.drive.name === drive.name);
      if (known) return Object.assign(known, { drive });
      return new WatchedDisk(drive, kept, around, mayBeAsleep ? drives.activity(drive) : undefined);
    }));
  }

  /** `hour` is local. */
  tend(hour: number): Promise<void> {
    const { drives, uptime } = this.#parts;
    return this.#withDisks(async (disks) => {
      for (const disk of disks) await disk.tend(drives.activity(disk.drive), this.standby);
      this.#alert();
      await this.#followSchedule(disks, hour);
      if (uptime() - this.#savedAt >= SAVE_EVERY) this.#save();
    });
  }

  /** Reads every disk now, asleep or not. */
  examine(): Promise<WatchedDisk[]> {
    return this.#withDisks(async (disks) => {
      for (const disk of disks) await disk.examine();
      return disks;
    });
  }

  /** `wanted` is a name or a serial number. */
  startTest(wanted: string, kind: TestKind): Promise<void> {
    const typed = wanted.replace(/^\/dev\//, '').toLowerCase();
    return this.#withDisks(async (disks) => {
      const disk = disks.find(
        ({ drive }) => drive.name === typed || (drive.identity === 'own' && drive.serial.toLowerCase() === typed),
      );
      if (!disk)
        throw new KeeperError('invalid', `disk: there is no disk ${wanted}. List the disks.`, { problem: 'disk_gone' });
      await disk.examine();
      if (disk.isTesting)
        throw new KeeperError('exists', 'That disk is testing itself already.', { problem: 'self_test_running' });
      if (!disk.canTest || !(await disk.startTest(kind, true)))
        throw new KeeperError('invalid', 'That disk, or its USB enclosure, does not run self-tests.', {
          problem: 'self_test_refused',
        });
    });
  }

  /** One disk at a time, so that a mirror always has one at full speed. */
  async #followSchedule(disks: WatchedDisk[], hour: number): Promise<void> {
    const { now, isScanning } = this.#parts;
    const testing = disks.filter(({ isTesting }) => isTesting);
    if (testing.length) {
      if (await isScanning()) for (const disk of testing) await disk.putOffTest();
      return;
    }
    for (const disk of disks) {
      const kind = disk.kept.reading?.canTest && dueTest(disk.kept.testedAt, now(), hour);
      if (kind) return void ((await isScanning()) || (await disk.startTest(kind, false)));
    }
  }

  #withDisks<Result>(work: (disks: WatchedDisk[]) => Promise<Result>): Promise<Result> {
    return this.#commands.runExclusive(async () => work(await this.disks()).finally(() => this.#alert()));
  }

  #alert(): void {
    const { alerts, uptime } = this.#parts;
    const isThere = (label: string): boolean =>
      !!this.#disks?.some(({ drive }) => drive.label === label) ||
      uptime() - (this.#presentAt.get(label) ?? -Infinity) < GONE_AFTER;
    const disks = Object.entries(this.#record.value.disks);
    alerts.set(
      'smart',
      disks.flatMap(([label, kept]) => (isThere(label) ? troublesOf(label, kept) : [])),
    );
  }

  #save(): void {
    const { now, uptime } = this.#parts;
    const recent = Object.entries(this.#record.value.disks).filter(
      ([label, { seenAt }]) =>
        now() - seenAt < FORGOTTEN_AFTER || this.#disks?.some(({ drive }) => drive.label === label),
    );
    this.#savedAt = uptime();
    this.#record.updateIfAble({ disks: Object.fromEntries(recent) });
  }
}
