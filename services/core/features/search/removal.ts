import { setImmediate } from 'node:timers/promises';
import type { Mutex } from 'async-mutex';
import { slotOf, type Entry, type Slot } from '../../catalog/entry.ts';
import { Shown } from '../../catalog/shown.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { IndexFile, Place } from './index-file.ts';

interface Parts {
  index: IndexFile;
  ledger: Ledger;
  turn: Mutex;
}

const PAGE_ROWS = 250;

/** Takes out of the index what nobody is shown any more, and what must be forgotten. */
export class Removal {
  readonly #parts: Parts;
  #erasures = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get erasures(): number {
    return this.#erasures;
  }

  /** A text stays while any file has it, even one that has no place yet, since reading and embedding it again is costly. */
  async prune(): Promise<void> {
    const { index } = this.#parts;
    await this.#sift<Place>('places', 'id', 0, (place, shown) => {
      if (!shown.file(place, place.hash)) index.removePlaces(place, place.hash);
    });
    await this.#sift<Slot & { id: number }>('folders', 'id', 0, (folder, shown) => {
      if (!shown.folder(folder)) index.removeFolder(folder.id);
    });
    for (const table of ['contents', 'facts', 'parts']) {
      await this.#sift<{ hash: string }>(table, 'hash', '', ({ hash }, shown) => {
        if (!index.isPlaced(hash) && !shown.bytes(hash)) index.removeContent(hash);
      });
    }
  }

  /** Leaves no trace of these versions in the index's file, unless another file has the same bytes. */
  erase(versions: Entry[]): Promise<void> {
    const { index, ledger, turn } = this.#parts;
    return turn.runExclusive(async () => {
      this.#erasures++;
      index.dropRetired();
      const shown = new Shown(ledger);
      index.transaction(() => {
        for (const version of versions) {
          const hash = version.hash ?? '';
          index.removePlaces(slotOf(version), hash);
          for (const place of index.all<Place>('SELECT * FROM places WHERE hash = @hash', { hash }))
            if (!shown.file(place, hash)) index.removePlaces(place, hash);
          if (!index.isPlaced(hash)) index.removeContent(hash);
        }
      });
      await index.scrub();
    });
  }

  async #sift<Row>(
    table: string,
    key: keyof Row & string,
    first: unknown,
    look: (row: Row, shown: Shown) => void,
  ): Promise<void> {
    const { index, ledger, turn } = this.#parts;
    const sql = `SELECT ${key === 'hash' ? key : '*'} FROM ${table} WHERE ${key} > @after ORDER BY ${key} LIMIT ${PAGE_ROWS}`;
    for (let after: unknown = first; after !== undefined; await setImmediate()) {
      after = await turn.runExclusive(() => {
        const rows = index.all<Row>(sql, { after });
        // One reading of the ledger, or a version that a merge takes from a branch meanwhile could be seen in neither.
        ledger.lazily(() => {
          const shown = new Shown(ledger);
          index.lazily(() => rows.forEach((row) => look(row, shown)));
        });
        return rows.at(-1)?.[key];
      });
    }
  }
}
