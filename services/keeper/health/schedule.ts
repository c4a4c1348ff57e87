/** When the disks are tested and trimmed. Scrubs start at 02:00, so by 03:00 it is known whether one runs tonight. */
import type { TestKind } from '../../protocol/health-verbs.ts';

const DAY = 86_400_000;
const INTERVALS = { short: 7 * DAY, long: 90 * DAY, trim: 30 * DAY };
const NIGHT = [3, 4, 5];
/** So that what began at 03:01 is due at 03:00, and does not creep toward the morning. */
const SLACK = DAY / 2;

/** A box that is off at night does it a week late, at any hour. `hour` is local. */
export function isDue(work: keyof typeof INTERVALS, lastAt: number, now: number, hour: number): boolean {
  return Math.abs(now - lastAt) >= INTERVALS[work] + (NIGHT.includes(hour) ? -SLACK : 7 * DAY);
}

/** A long test includes a short one. */
export function dueTest(testedAt: Record<TestKind, number>, now: number, hour: number): TestKind | undefined {
  return (['long', 'short'] as const).find((kind) => isDue(kind, testedAt[kind], now, hour));
}
