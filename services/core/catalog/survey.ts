/** What a check of the catalog looks at: its rules, its snapshots, and every row. */
import type { Snapshot } from '../../storage/engine.ts';
import type { Layer, Commit, Catalog } from './catalog.ts';
import type { Entry } from './entry.ts';
import { AT_SLOT } from './layer-state.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** The key of a row. */
export type Position = [layer: number, parent: string, fold: string, name: string, since: number];

/** A row, as the last kept commit that has it shows it or, for a branch's newest, as its volume does. */
export interface Sighting {
  layer: Layer;
  commit?: Commit;
  name: string;
  /** Absent if its folder is not in that tree. */
  folder?: Entry;
  /** Absent for a deletion. */
  entry?: Entry;
  isDeletion: boolean;
  since: number;
  isCurrent: boolean;
}

export class Survey {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;

  constructor(ledger: Ledger, catalog: Catalog) {
    this.#ledger = ledger;
    this.#catalog = catalog;
  }

  /** The trees whose head is not their newest commit. */
  strayHeads(): string[] {
    return this.#ids(
      'SELECT id FROM trees WHERE head IS NOT (SELECT id FROM commits WHERE layer = trees.layer ORDER BY seq DESC LIMIT 1)',
    );
  }

  /** Those of these commits, and of the heads and the branches' bases, that are no longer kept. */
  lost(needed: string[]): string[] {
    const sql = `SELECT head AS id FROM trees UNION SELECT base FROM layers WHERE kept AND base IS NOT NULL
                 UNION SELECT value FROM json_each(@needed) EXCEPT SELECT id FROM commits WHERE kept`;
    return this.#ids(sql, { needed: JSON.stringify(needed) });
  }

  merges(): string[] {
    return this.#ids('SELECT commits.id FROM commits JOIN trees USING (layer) WHERE seq > 0');
  }

  snapshots(): Snapshot[] {
    return this.#ledger.all(
      'SELECT volume, commits.id AS snapshot FROM commits JOIN layers ON layers.id = layer WHERE commits.kept AND volume IS NOT NULL',
    );
  }

  positionsAfter([layer, parent, fold, name, since]: Position, limit: number): Position[] {
    const rows = this.#ledger.all<object>(
      `SELECT layer, parent, fold, name, since FROM entries
       WHERE (layer, parent, fold, name, since) > (@layer, @parent, @fold, @name, @since)
       ORDER BY layer, parent, fold, name, since LIMIT @limit`,
      { layer, parent, fold, name, since, limit },
    );
    return rows.map((row) => Object.values(row) as Position);
  }

  /** Undefined if nothing that is stored has this row. */
  at([id, parent, fold, name, since]: Position): Sighting | undefined {
    const layer = this.#catalog.layer(id);
    const sql = `SELECT type, until FROM entries WHERE ${AT_SLOT} AND since = @since`;
    const row = this.#ledger.get<{ type: string | null; until: number | null }>(sql, {
      layer: id,
      parent,
      fold,
      name,
      since,
    });
    const { seq: last } = this.#catalog.state(layer);
    if (!row || !layer.kept || !layer.volume || since > last) return undefined;
    const isCurrent = (row.until ?? Infinity) > last;
    const commit = isCurrent && layer.branch !== null ? undefined : this.#catalog.lastKept(id, since, row.until);
    if (!commit && !(isCurrent && layer.branch !== null)) return undefined;
    const state = this.#catalog.state(layer, commit?.seq);
    const folder = state.folder(parent);
    return {
      layer,
      commit,
      name,
      folder,
      entry: folder && state.child(folder, name),
      isDeletion: !row.type,
      since,
      isCurrent,
    };
  }

  #ids(sql: string, parameters = {}): string[] {
    return this.#ledger.all<{ id: string }>(sql, parameters).map(({ id }) => id);
  }
}
