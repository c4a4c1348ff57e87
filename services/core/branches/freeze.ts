import { NasError } from '../errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { PathKey } from '../paths.ts';
import type { Branch } from './branches.ts';

/** The paths of a branch that a pending gate shows to a person, and that must not change until it is answered. */
export class Freeze {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Call inside a transaction. */
  hold(branch: number, gate: string, keys: PathKey[]): void {
    for (const key of keys)
      this.#ledger.run('INSERT OR IGNORE INTO frozen VALUES (@branch, @key, @gate)', { branch, key, gate });
  }

  release(branch: number, gate: string): void {
    this.#ledger.run('DELETE FROM frozen WHERE branch = @branch AND gate_id = @gate', { branch, gate });
  }

  /** Each frozen path, with its gate. */
  of({ id }: Branch): Map<PathKey, string> {
    const rows = this.#ledger.all<{ key: PathKey; gate_id: string }>('SELECT * FROM frozen WHERE branch = @id', { id });
    return new Map(rows.map(({ key, gate_id }) => [key, gate_id]));
  }

  any({ id }: Branch): boolean {
    return this.#ledger.get('SELECT 1 FROM frozen WHERE branch = @id', { id }) !== undefined;
  }

  requireThawed({ id }: Branch, key: PathKey): void {
    const sql = 'SELECT gate_id FROM frozen WHERE branch = @id AND key = @key';
    const row = this.#ledger.get<{ gate_id: string }>(sql, { id, key });
    if (!row) return;
    const message = `${key} is in a proposal that waits for a person. Work on other paths, or withdraw the proposal.`;
    throw new NasError('gate_required', message, { gate_id: row.gate_id, path: key });
  }
}
