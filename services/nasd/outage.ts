/** What nasd knows, and leaves for others to know, about a pool that may stop answering. */
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeWhole } from '../plumbing/write-whole.ts';
import { USES_POOL, type Status, type Suspension } from '../protocol/verbs.ts';

/** Comes before the first touch of the pool, so that the keeper replaces this process if that is suspended. */
export function markPoolInUse(): void {
  if (process.env.RUNTIME_DIRECTORY === dirname(USES_POOL)) writeFileSync(USES_POOL, '');
}

/** It lasts until storage is open again, or the box would call its pool missing in between. */
export function suspensionAfter(
  before: Suspension | undefined,
  status: Status,
  isOpen: boolean,
): Suspension | undefined {
  if (['online', 'missing'].includes(status.pool) && !isOpen) return before && { ...before, absent: [] };
  if (status.pool !== 'suspended') return undefined;
  const { since = Date.now(), absent = [] } = status.suspension ?? {};
  // A keeper that has restarted counts from then.
  return { since: before?.since ?? since, absent };
}

/** A copy of the ledger's setting on the system disk. Without it, losing the pool would let passwords cross in the clear. */
export class HttpsOnlyCopy {
  readonly #file: string;
  #value: boolean;

  constructor(data: string) {
    this.#file = join(data, 'https-only');
    this.#value = existsSync(this.#file);
  }

  get value(): boolean {
    return this.#value;
  }

  keep(value: boolean): void {
    if (value === this.#value) return;
    if (value) writeWhole(this.#file, '');
    else rmSync(this.#file, { force: true });
    this.#value = value;
  }
}
