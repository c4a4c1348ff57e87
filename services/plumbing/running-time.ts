import { readFileSync } from 'node:fs';
import { writeWhole } from './write-whole.ts';

/** What a power cut may lose of a running time. */
export const SAVE_EVERY_MS = 10 * 60_000;

/** The running time as the storage has it. `id` tells that storage from a restored copy. */
export interface Stored {
  id: string | undefined;
  age: number;
}

/**
 * The time that some storage has spent in use, which no wrong clock can move. Saving it there would keep its disks awake,
 * so in between it is noted in a file on another disk. The note counts only while the storage has the very figure that
 * the note went on from: not for another pool, a restored one, or one that has run elsewhere since.
 */
export class RunningTime {
  readonly #file: string;
  readonly #monotonic: () => number;
  readonly #offset: number;
  #stored: Stored;
  #notedAt: number;
  #hasStored = false;

  constructor(file: string, stored: Stored, monotonic: () => number) {
    this.#file = file;
    this.#monotonic = monotonic;
    this.#stored = stored;
    this.#notedAt = Math.max(stored.age, notedIn(file, stored));
    this.#offset = this.#notedAt - monotonic();
  }

  now(): number {
    return Math.floor(this.#offset + this.#monotonic());
  }

  /** Whether the storage should be given the time, if it is being written anyway. */
  get isStoreDue(): boolean {
    return !this.#hasStored || this.now() - this.#stored.age >= SAVE_EVERY_MS;
  }

  get isNoteDue(): boolean {
    return this.now() - this.#notedAt >= SAVE_EVERY_MS;
  }

  /** Call it once the storage has `age` durably. */
  stored(age: number): void {
    this.#stored = { id: this.#stored.id, age: Math.max(age, this.#stored.age) };
    this.#notedAt = age;
    this.#hasStored = true;
  }

  /** False if the file cannot be written. The storage must then have the time, asleep or not. */
  note(): boolean {
    const age = this.now();
    try {
      writeWhole(this.#file, JSON.stringify({ from: this.#stored, age }), 0o600);
    } catch {
      return false;
    }
    this.#notedAt = age;
    return true;
  }
}

/** A missing or damaged note counts for nothing. */
function notedIn(file: string, stored: Stored): number {
  try {
    const { from, age } = JSON.parse(readFileSync(file, 'utf8')) as { from: Stored; age: number };
    return from.id === stored.id && from.age === stored.age && Number.isSafeInteger(age) ? age : 0;
  } catch {
    return 0;
  }
}
