import { NasError } from '../base/errors.ts';
import { keysOf, isFolderMove, type Change } from '../catalog/changes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { ancestorsOf, endOf, type PathKey } from '../base/paths.ts';
import type { Branch } from './branches.ts';

const HOLDING = 'frozen JOIN freezes USING (gate_id) WHERE frozen.branch = @id AND active';

export interface Frozen {
  key: PathKey;
  gate_id: string;
  /** Whether all that lies beneath it is frozen too, as at both ends of a folder's move. */
  beneath: number;
}

function refusal({ key, gate_id }: Omit<Frozen, 'beneath'>): NasError {
  const message = `${key} is in a proposal that waits for a person. Work on other paths, or withdraw the proposal.`;
  return new NasError('gate_required', message, { problem: 'path_waiting', gate_id, path: key });
}

/** The paths of a branch that a pending gate shows to a person, and that must not change until it is answered. */
export class Freeze {
  readonly #ledger: Ledger;
  /** The branch that was last found to have none. A large write asks for each of its paths. */
  #thawed: { id: number; generation: number } | undefined;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Writes down what `hold` will freeze. The caller has the branch's queue until then. */
  async prepare(branch: number, gate: string, changes: Change[]): Promise<void> {
    const sql = `INSERT INTO frozen VALUES (@branch, @key, @gate, @beneath)
                 ON CONFLICT DO UPDATE SET beneath = max(beneath, @beneath)`;
    this.#ledger.lazily(() => this.#ledger.insert('freezes', { gate_id: gate, branch, active: 0 }));
    await this.#ledger.inSlices(changes, (change) => {
      for (const key of keysOf(change))
        this.#ledger.run(sql, { branch, key, gate, beneath: Number(isFolderMove(change)) });
    });
  }

  /** Call inside a transaction. */
  hold(gate: string): void {
    this.#ledger.run('UPDATE freezes SET active = 1 WHERE gate_id = @gate', { gate });
  }

  release(gate: string): void {
    this.#ledger.run('UPDATE freezes SET active = 0 WHERE gate_id = @gate', { gate });
  }

  /** The gates whose paths `clear` can delete. Ask in the branch's queue. */
  spent({ id }: Branch): string[] {
    const sql = 'SELECT gate_id FROM freezes WHERE branch = @id AND NOT active';
    return this.#ledger.all<Frozen>(sql, { id }).map(({ gate_id }) => gate_id);
  }

  async clear(branch: number, gate: string): Promise<void> {
    const next = `SELECT key FROM frozen WHERE branch = @branch AND key > @key AND gate_id = @gate ORDER BY key LIMIT @limit`;
    await this.#ledger.inSlices(this.#ledger.pages<{ key: string }>(next, { branch, gate }, { key: '' }), ({ key }) =>
      this.#ledger.run('DELETE FROM frozen WHERE branch = @branch AND key = @key AND gate_id = @gate', {
        branch,
        key,
        gate,
      }),
    );
    this.#ledger.lazily(() => this.#ledger.run('DELETE FROM freezes WHERE gate_id = @gate', { gate }));
  }

  /** By key, fetched as they are needed. */
  *of(branch: Branch): Generator<Frozen> {
    if (!this.any(branch)) return;
    const sql = `SELECT key, gate_id, beneath FROM ${HOLDING} AND (key, gate_id) > (@key, @gate_id)
                 ORDER BY key, gate_id LIMIT @limit`;
    yield* this.#ledger.pages<Frozen>(sql, { id: branch.id }, { key: '' as PathKey, gate_id: '' });
  }

  any({ id }: Branch): boolean {
    const { generation } = this.#ledger;
    if (this.#thawed?.id === id && this.#thawed.generation === generation) return false;
    if (this.#ledger.get('SELECT 1 FROM freezes WHERE branch = @id AND active', { id })) return true;
    this.#thawed = { id, generation };
    return false;
  }

  gateAt({ id }: Branch, key: PathKey): string | undefined {
    const sql = `SELECT gate_id FROM ${HOLDING} AND key IN (SELECT value FROM json_each(@keys)) AND (key = @key OR beneath)`;
    return this.#ledger.get<Frozen>(sql, { id, key, keys: JSON.stringify([...ancestorsOf(key), key]) })?.gate_id;
  }

  requireThawed(branch: Branch, key: PathKey): void {
    const gate_id = this.any(branch) && this.gateAt(branch, key);
    if (gate_id) throw refusal({ key, gate_id });
  }

  /** For a folder that is to move. */
  requireThawedBeneath(branch: Branch, folder: PathKey): void {
    const sql = `SELECT key, gate_id FROM ${HOLDING} AND key > @start AND key < @end`;
    const row =
      this.any(branch) && this.#ledger.get<Frozen>(sql, { id: branch.id, start: `${folder}/`, end: endOf(folder) });
    if (row) throw refusal(row);
  }
}
