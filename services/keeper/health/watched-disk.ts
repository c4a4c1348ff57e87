/** One disk: when it may be asked for SMART without being woken or kept awake, its self-tests, and its standby. */
import type { DiskHealth, TestKind } from '../../protocol/health-verbs.ts';
import type { Drive } from './drives.ts';
import { Smart, type Smartctl } from './smartctl.ts';
import { causesOf, verdictOf, withReading, type Kept } from './verdict.ts';

export interface Surroundings {
  smartctl: Smartctl;
  now: () => number;
  /** Milliseconds since the box started. No change of the clock moves it. */
  uptime: () => number;
  /** Writes what is kept to the system disk. */
  save: () => void;
}

const MINUTE = 60_000;
const WHILE_AWAKE = 30 * MINUTE;
/** Being read restarts a disk's own standby timer, whose longest setting is five and a half hours. */
const WHILE_IDLE = 360 * MINUTE;

export class WatchedDisk {
  drive: Drive;
  readonly kept: Kept;
  readonly #around: Surroundings;
  #activity: string | undefined;
  #isBusy = false;
  #activeAt: number;
  #askedAt = -Infinity;
  #power: DiskHealth['power'] = 'awake';

  /** `activity` is left out for a disk that has just been started, and so is awake. */
  constructor(drive: Drive, kept: Kept, around: Surroundings, activity?: string) {
    this.drive = drive;
    this.kept = kept;
    this.#around = around;
    this.#activity = activity;
    this.#activeAt = around.uptime();
  }

  get spins(): boolean {
    return this.kept.reading?.spins ?? (this.drive.rotational && !this.drive.removable);
  }

  /** A disk that is busy with a test may miss a question or two. */
  get isTesting(): boolean {
    const { reading, unreadable } = this.kept;
    return !!reading?.testing && (!unreadable || Math.abs(this.#around.now() - reading.at) < WHILE_AWAKE);
  }

  get canTest(): boolean {
    return !!this.kept.reading?.canTest && !this.kept.unreadable;
  }

  get #smart(): Smart {
    const { kept } = this;
    const { smartctl, save } = this.#around;
    const id = this.drive.usb?.id ?? '';
    return new Smart(smartctl, this.drive, {
      sat: () => kept.sat?.[id],
      remember: (sat) => ((kept.sat = { ...kept.sat, [id]: sat }), save()),
    });
  }

  /** Call it about twice a minute. `standby` is how long a disk may be idle. */
  async tend(activity: string, standby: number | undefined): Promise<void> {
    const now = this.#around.uptime();
    this.#isBusy = activity !== this.#activity;
    this.#activity = activity;
    if (this.#isBusy || this.isTesting) this.#woken();
    const sinceAsked = now - this.#askedAt;
    // Asking also keeps a bridge's own timer from ending the test.
    if (this.isTesting) return this.read(true);
    if (this.#isBusy || !this.spins) {
      if (sinceAsked >= (this.kept.reading ? WHILE_AWAKE : WHILE_IDLE))
        await this.read(!this.spins && !!this.drive.usb);
      return;
    }
    const idle = now - this.#activeAt;
    const isSleepy = standby !== undefined && idle >= standby && this.#power === 'awake' && !this.drive.isSystem;
    // Some USB bridges say that a sleeping disk is awake, or wake it to ask.
    if (!this.drive.usb && (isSleepy || Math.min(idle, sinceAsked) >= WHILE_IDLE)) await this.read(false);
    if (isSleepy && this.#power === 'awake' && !this.isTesting)
      this.#power = (await this.#smart.standBy(!!this.kept.reading)) ? 'asleep' : 'refused';
  }

  /** With `mayWake`, the disk is not asked first whether it sleeps. */
  async read(mayWake: boolean): Promise<void> {
    const { kept } = this;
    const { now, uptime, save } = this.#around;
    const news = (): string => JSON.stringify([causesOf(kept), kept.unreadable, !kept.reading, this.isTesting]);
    const before = news();
    this.#askedAt = uptime();
    let answer = await this.#smart.read(mayWake);
    if (answer === 'unsure' && (this.#isBusy || !this.spins)) answer = await this.#smart.read(true);
    if (answer === 'unsure') return;
    if (answer === 'asleep') return void (this.#power = 'asleep');
    if (typeof answer === 'string') kept.unreadable = answer;
    else {
      [kept.reading, kept.unreadable] = [withReading(kept.reading, answer, this.spins, now()), undefined];
      if (this.#power === 'asleep') this.#power = 'awake';
    }
    if (news() !== before) save();
  }

  /** At the owner's wish, so it wakes the disk. */
  async examine(): Promise<void> {
    this.#woken();
    await this.read(true);
  }

  /** A scheduled test that the disk refuses waits for its next turn. */
  async startTest(kind: TestKind, byOwner: boolean): Promise<boolean> {
    const { kept } = this;
    const at = this.#around.now();
    const before = kept.testedAt;
    this.#woken();
    const hasBegun = await this.#smart.startTest(kind);
    if (hasBegun || !byOwner) kept.testedAt = { ...before, short: at, [kind]: at };
    if (hasBegun) kept.started = { at, byOwner, before };
    await this.read(true);
    this.#around.save();
    return hasBegun;
  }

  /** Ends a scheduled test, which is then due again. */
  async putOffTest(): Promise<void> {
    const { kept } = this;
    if (!this.isTesting || kept.started?.byOwner !== false) return;
    await this.#smart.abortTest();
    kept.testedAt = kept.started.before;
    await this.read(true);
  }

  describe(member: string | undefined): DiskHealth {
    const { kept, spins, canTest } = this;
    const { name, model, serial, size, connection, isSystem } = this.drive;
    const { at, temperature, hours, badSectors, testing, tests } = kept.reading ?? {};
    return {
      name,
      model,
      serial,
      size,
      connection,
      role: member ? 'pool' : isSystem ? 'system' : 'other',
      member,
      spins,
      health: verdictOf(kept),
      causes: causesOf(kept),
      unreadable: kept.unreadable ?? (kept.reading ? undefined : 'not_read'),
      readAt: at,
      temperature,
      hours,
      badSectors,
      power: this.#power,
      canTest,
      testing: this.isTesting ? testing : undefined,
      lastTest: tests?.last && { ...tests.last, at: testing ? undefined : kept.started?.at },
    };
  }

  #woken(): void {
    [this.#activeAt, this.#power] = [this.#around.uptime(), 'awake'];
  }
}
