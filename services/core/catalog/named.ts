import type { Ledger } from '../ledger/ledger.ts';
import type { Entry } from './entry.ts';
import { AFTER_SLOT, COLUMNS, FIRST_SLOT, toEntry, VALID, type LayerState, type Row } from './layer-state.ts';

export interface Sought {
  /** ASCII letters and digits that a name must hold, in any case, unless it has other characters than ASCII's. */
  piece: string;
  onlyFolders: boolean;
}

const SQL = `SELECT ${COLUMNS} FROM entries WHERE layer = @layer AND ${AFTER_SLOT} AND ${VALID}
  AND type IN ('directory', @other) AND (instr(fold, @piece) OR length(name) != octet_length(name))
  ORDER BY parent, fold, name LIMIT @limit`;

/** The entries of a whole tree whose names may match, with gaps. SQLite passes over the rest far faster than a walk would. */
export function* entriesNamed(ledger: Ledger, state: LayerState, sought: Sought): Generator<Entry | undefined> {
  const condition = { piece: sought.piece.toLowerCase(), other: sought.onlyFolders ? null : 'file' };
  for (const { layer, seq } of state.base ? [state, state.base] : [state]) {
    for (const row of ledger.pages<Row>(SQL, { layer, seq, ...condition }, FIRST_SLOT)) {
      const folder = layer !== state.layer && state.touches(row) ? undefined : state.folder(row.parent);
      yield folder && toEntry(folder, row);
    }
  }
}
