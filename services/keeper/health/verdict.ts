/** What is kept of each disk, and what that says of its health. */
import type { DiskCause, DiskHealth, TestKind, Unreadable } from '../../protocol/health-verbs.ts';
import type { Trouble } from '../alerts.ts';
import type { Reading } from './reading.ts';

export interface Kept {
  seenAt: number;
  /** When the box last started each kind, or else first saw the disk. */
  testedAt: Record<TestKind, number>;
  /** The latest test that the box started. */
  started?: { at: number; byOwner: boolean; before: Record<TestKind, number> };
  /** By the USB id of each bridge that it was tried behind. */
  sat?: Record<string, boolean>;
  reading?: Reading & { at: number; hot: boolean };
  unreadable?: Unreadable;
}

/** In °C: where most makers' ratings end. */
const TOO_HOT = { spinning: 60, solid: 70 };
/** How far a disk must cool, so that one at its limit is not reported every hour. */
const COOLED = 5;

/** What a reading lacks is no news, so it stays as it was. */
export function withReading(earlier: Kept['reading'], reading: Reading, spins: boolean, at: number): Kept['reading'] {
  const { temperature, overheated, tests = earlier?.tests } = reading;
  const limit = TOO_HOT[(reading.spins ?? spins) ? 'spinning' : 'solid'] - (earlier?.hot ? COOLED : 0);
  const hot = overheated || (temperature === undefined ? (earlier?.hot ?? false) : temperature >= limit);
  return { ...reading, tests, hot, at };
}

export function causesOf({ reading }: Kept): DiskCause[] {
  const applies: Record<DiskCause, unknown> = {
    failing: reading?.failing,
    test_failed: reading?.tests?.failed,
    bad_sectors: reading?.badSectors,
    worn_out: reading?.wornOut,
    hot: reading?.hot,
  };
  return (Object.keys(applies) as DiskCause[]).filter((cause) => applies[cause]);
}

/** Bad news stands while a disk cannot be read. Good news does not. */
export function verdictOf(kept: Kept): DiskHealth['health'] {
  const causes = causesOf(kept);
  if (causes.includes('failing') || causes.includes('test_failed')) return 'failing';
  if (causes.length) return 'warning';
  return kept.reading && !kept.unreadable ? 'good' : 'unknown';
}

const ALERTS: [Trouble['kind'], DiskCause[], string][] = [
  ['disk_failing', ['failing'], 'expects to fail. Check your backup, and replace it now.'],
  ['disk_test_failed', ['test_failed'], 'has failed a self-test. Check your backup, and replace it.'],
  ['disk_worn', ['bad_sectors', 'worn_out'], 'has bad sectors, or is worn out. Replace it soon.'],
  ['disk_hot', ['hot'], 'is too hot. Give it more air.'],
];

export function troublesOf(subject: string, kept: Kept): Trouble[] {
  const found = causesOf(kept);
  return ALERTS.filter(([, causes]) => causes.some((cause) => found.includes(cause))).map(([kind, , words]) => ({
    kind,
    subject,
    message: `The disk ${subject} ${words}`,
  }));
}
