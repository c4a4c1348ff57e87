/** When a share's changes go to main, and which of them need a person. Times are the box's age. */
import { newId } from '../../base/ids.ts';
import { HOUR, LIMITS, MINUTE } from '../../base/limits.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Row } from './inventory.ts';
import type { News } from './looker.ts';

/** A file is left alone for this long after a change. */
export const SETTLE_MS = 600;
const QUIET_MS = 1000;
/** A copy that never pauses is merged as it goes. */
const BUSY_MS = 10_000;
/** Longer than the pause that Office makes between moving the old file aside and putting the new one there. */
export const DEPARTURE_MS = 8000;
/** So few saves of known files go at once even in a busy share, or another device's could replace them unseen. */
const FEW = 10;
const LONGEST = { usually: 15_000, attack: MINUTE, deletion: 10 * MINUTE };

export interface Verdict {
  /** What becomes of the changes that delete, lose or scramble. */
  course: 'merge' | 'apart' | 'wait' | 'gate';
  isAttack: boolean;
}

export function isSuspect({ parent, harm, gated }: Row): boolean {
  return parent === null || harm !== null || gated === 1;
}

export class Bursts {
  readonly #clock: Clock;
  #first: number | undefined;
  #last = -Infinity;
  #known = { rows: new Set<number>(), since: 0 };
  #retryAt = 0;
  /** The run that goes on for as long as the share is busy, and the files that it has lost content from. */
  #run = { id: newId('run'), losses: 0 };
  /** When each scrambled file was let through. */
  #scrambles: number[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get runId(): string {
    return this.#run.id;
  }

  get isDue(): boolean {
    const now = this.#clock.age();
    if (this.#first === undefined) return now >= this.#retryAt;
    const { rows, since } = this.#known;
    const areFew = rows.size > 0 && rows.size < FEW && now - since >= QUIET_MS;
    return areFew || now - this.#last >= QUIET_MS || now - this.#first >= BUSY_MS;
  }

  heard({ changes, known }: News): void {
    if (changes === 0) return;
    this.#last = this.#clock.age();
    this.#first ??= this.#last;
    if (this.#known.rows.size === 0) this.#known.since = this.#last;
    for (const row of known.values().take(FEW)) this.#known.rows.add(row);
  }

  retryIn(time: number): void {
    this.#retryAt = Math.min(this.#retryAt, this.#clock.age() + time);
  }

  /** Call as a sending begins. Says whether the burst has ended. */
  begin(): boolean {
    const isOver = this.#clock.age() - this.#last >= QUIET_MS;
    this.#first = isOver ? undefined : this.#clock.age();
    this.#known.rows.clear();
    this.#retryAt = Infinity;
    return isOver;
  }

  endRun(): void {
    this.#run = { id: newId('run'), losses: 0 };
  }

  /** `suspects` are all of them that no gate holds. With `hurry`, none waits. */
  judge(suspects: Row[], hasOpenAttack: boolean, hurry: boolean): Verdict {
    const now = this.#clock.age();
    const count = (test: (row: Row) => unknown): number => suspects.reduce((sum, row) => sum + Number(!!test(row)), 0);
    const [scrambled, gone] = [count(({ harm }) => harm === 'scrambles'), count(({ parent }) => parent === null)];
    const lost = count(({ harm }) => harm);
    this.#scrambles = this.#scrambles.filter((time) => now - time < HOUR);
    const isAttack = scrambled > 0 && (hasOpenAttack || scrambled + this.#scrambles.length >= LIMITS.shareScrambles);
    const needsGate =
      isAttack ||
      (lost > 0 && lost + this.#run.losses > LIMITS.shareLosses) ||
      gone > LIMITS.personalDeletions ||
      count(({ gated }) => gated) > 0;

    const longest = isAttack ? LONGEST.attack : gone > LIMITS.shareLosses ? LONGEST.deletion : LONGEST.usually;
    const hasEnded = count(({ changed_age }) => now - (changed_age ?? 0) < DEPARTURE_MS) === 0;
    const isOverdue = count(({ changed_age }) => now - (changed_age ?? 0) >= longest) > 0;
    const isRipe = hurry || hasEnded || isOverdue;
    if (needsGate) return { course: isRipe ? 'gate' : 'wait', isAttack };
    if (scrambled > 0 && !isRipe) return { course: 'wait', isAttack };
    // Main may count more deletions than the share shows, and its gate must then hold no other save.
    return { course: gone > LIMITS.shareLosses ? (isRipe ? 'apart' : 'wait') : 'merge', isAttack };
  }

  /** These went to main without a gate. */
  letThrough(rows: Iterable<Row>): void {
    for (const { harm } of rows) {
      if (harm) this.#run.losses++;
      if (harm === 'scrambles') this.#scrambles.push(this.#clock.age());
    }
  }
}
