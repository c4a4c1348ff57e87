import type { Ledger } from '../ledger/ledger.ts';
import type { Entry } from './entry.ts';
import { VALID, type LayerState } from './layer-state.ts';

/** Which files of main have certain bytes. */
export class Holders {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Looks at every copy, so that those which `isWanted` refuses have no bearing on the answer. */
  find(main: LayerState, hash: string, isWanted: (entry: Entry) => boolean): Entry | undefined {
    const sql = `SELECT node FROM entries INDEXED BY entries_by_hash WHERE layer = @layer AND hash = @hash AND ${VALID}`;
    return this.#ledger
      .all<{ node: string }>(sql, { layer: main.layer, seq: main.seq, hash })
      .values()
      .map(({ node }) => main.byNode(node))
      .find((entry) => entry && isWanted(entry));
  }
}
