/** The commands that a disk is sent, and how each kind of disk and bridge is reached. */
import { setTimeout } from 'node:timers/promises';
import type { TestKind, Unreadable } from '../../protocol/health-verbs.ts';
import { start } from '../command.ts';
import type { Drive } from './drives.ts';
import { EXIT, readingOf, type Printed, type Reading } from './reading.ts';

export type Smartctl = (args: string[]) => Promise<Printed>;

/** Whether a USB bridge that smartctl does not know has passed ATA commands on. It is kept across restarts. */
export interface Bridge {
  sat(): boolean | undefined;
  remember(sat: boolean): void;
}

/** `unsure`: the disk may be asleep, and will not say. */
export type Answer = Reading | 'asleep' | 'unsure' | Unreadable;

const PATIENCE_MS = 120_000;
const QUESTIONS = ['--info', '--health', '--capabilities', '--attributes', '--log=selftest', '--get=wcache'];
/** No other failure sets both of the lowest bits. */
const NOT_ASKED = 3;
const UNLESS_ASLEEP = `--nocheck=standby,${NOT_ASKED},${NOT_ASKED}`;

/** One that hangs in the kernel is left behind. */
export const runSmartctl: Smartctl = async (args) => {
  const child = start('smartctl', ['--json=c', ...args]);
  const waiting = new AbortController();
  const late = setTimeout(PATIENCE_MS, undefined, { signal: waiting.signal }).then(() => void child.kill('SIGKILL'));
  const result = await Promise.race([child, late]).finally(() => waiting.abort());
  return result?.stdout && !result.isTerminated ? (JSON.parse(result.stdout) as Printed) : {};
};

const said = ({ smartctl }: Printed): string => smartctl?.messages?.map(({ string }) => string).join('\n') ?? '';

const obeyed = ({ smartctl }: Printed): boolean =>
  ((smartctl?.exit_status ?? EXIT.usage) & (EXIT.usage | EXIT.unopened | EXIT.commandFailed)) === 0;

export class Smart {
  readonly #run: Smartctl;
  readonly #drive: Drive;
  readonly #bridge: Bridge;

  constructor(run: Smartctl, drive: Drive, bridge: Bridge) {
    this.#run = run;
    this.#drive = drive;
    this.#bridge = bridge;
  }

  /** Unless the disk `isAwake` for certain, or may be woken, it is first asked whether it sleeps. */
  async read(isAwake: boolean): Promise<Answer> {
    const { connection, removable } = this.#drive;
    if (connection === 'card' || connection === 'other') return 'no_smart';
    const questions = isAwake ? QUESTIONS : [UNLESS_ASLEEP, ...QUESTIONS];
    let printed = await this.#send(questions);
    // A bridge that smartctl calls unsupported or ambiguous is left alone, and so is a stick, as udev leaves it.
    if (/Unknown USB bridge/.test(said(printed)) && !removable && this.#bridge.sat() === undefined) {
      if (!isAwake) return 'unsure';
      // Some drop off the bus at a command that they do not know. Such a one must not be asked again when it returns.
      this.#bridge.remember(false);
      printed = await this.#send(questions, 'sat');
      if (printed.smart_support) this.#bridge.remember(true);
    }
    // smartctl takes any failure of that question for SLEEP, a mode in which nothing here puts a disk.
    if (printed.smartctl?.exit_status === NOT_ASKED)
      return /SLEEP|CHECK POWER MODE/.test(said(printed)) ? 'unsure' : 'asleep';
    if (printed.device?.protocol === 'ATA' && printed.smart_support?.available && !printed.smart_support.enabled) {
      await this.#send(['--smart=on']);
      printed = await this.#send(QUESTIONS);
    }
    const reading = readingOf(printed);
    if (reading) return reading;
    if (removable || (printed.smart_support && !printed.smart_support.enabled)) return 'no_smart';
    return connection === 'usb' && !printed.smart_support ? 'bridge' : 'no_answer';
  }

  async startTest(kind: TestKind): Promise<boolean> {
    return obeyed(await this.#send([`--test=${kind}`]));
  }

  async abortTest(): Promise<void> {
    await this.#send(['--abort']);
  }

  /** Without ATA's own command, it is SCSI's STANDBY condition. Unlike after STOP, any read starts the disk again. */
  async standBy(hasSmart: boolean): Promise<boolean> {
    return obeyed(await this.#send(['--set=standby,now'], !hasSmart && this.#drive.usb ? 'scsi' : undefined));
  }

  #send(args: string[], type?: string): Promise<Printed> {
    const { name, connection } = this.#drive;
    // Many NVMe disks refuse the log of self-tests for a single namespace.
    const usual = connection === 'nvme' ? 'nvme,0xffffffff' : this.#bridge.sat() ? 'sat' : 'auto';
    return this.#run([`--device=${type ?? usual}`, ...args, `/dev/${name}`]);
  }
}
