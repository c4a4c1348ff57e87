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

/** Changes that must not go with the rest. */
export interface Group {
  rows: Row[];
  course: 'wait' | 'merge' | 'gate';
  isAttack?: true;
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

  /**
   * `suspects` are all of them that no gate holds. Deletions and losses go apart, so that denying one leaves the other,
   * but for those in the folders of an attack. With `hurry`, none waits.
   */
  judge(suspects: Row[], hasOpenAttack: boolean, hurry: boolean): Group[] {
    const now = this.#clock.age();
    const once = (course: Group['course'], rows: Row[], longest: number): Group => {
      const hasEnded = rows.every(({ changed_age }) => now - (changed_age ?? 0) >= DEPARTURE_MS);
      const isOverdue = rows.some(({ changed_age }) => now - (changed_age ?? 0) >= longest);
      return { rows, course: hurry || hasEnded || isOverdue ? course : 'wait' };
    };
    const wereGated = (rows: Row[]): boolean => rows.some(({ gated }) => gated);
    const scrambled = suspects.filter(({ harm, parent }) => harm === 'scrambles' && parent !== null);
    this.#scrambles = this.#scrambles.filter((time) => now - time < HOUR);
    const areMany = scrambled.length + this.#scrambles.length >= LIMITS.shareScrambles;
    const isAttack = scrambled.length > 0 && (hasOpenAttack || areMany || wereGated(scrambled));
    const folders = new Set(
      isAttack ? scrambled.flatMap(({ parent, base_parent }) => [parent, base_parent ?? parent]) : [],
    );
    const {
      attack = [],
      gone = [],
      written = [],
    } = Object.groupBy(suspects, ({ parent, base_parent }) =>
      folders.has(parent ?? base_parent) ? 'attack' : parent === null ? 'gone' : 'written',
    );

    const groups: Group[] = isAttack ? [{ ...once('gate', attack, LONGEST.attack), isAttack }] : [];
    if (wereGated(gone) || gone.length > LIMITS.personalDeletions) groups.push(once('gate', gone, LONGEST.deletion));
    // It may be the start of a massive one. And main may count more than the share shows, and open a gate.
    else if (gone.length >= FEW) groups.push(once('merge', gone, LONGEST.deletion));
    const losesMuch = written.length > 0 && written.length + this.#run.losses > LIMITS.shareLosses;
    if (losesMuch || wereGated(written)) groups.push(once('gate', written, LONGEST.attack));
    else if (scrambled.length && !isAttack) groups.push(once('merge', written, LONGEST.usually));
    return groups;
  }

  /** These went to main without a gate. */
  letThrough(rows: Iterable<Row>): void {
    for (const { harm } of rows) {
      if (harm) this.#run.losses++;
      if (harm === 'scrambles') this.#scrambles.push(this.#clock.age());
    }
  }
}
