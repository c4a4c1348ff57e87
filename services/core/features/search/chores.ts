/** The worker's half of the backlog: what is left to do for pictures and scans, and where the results go. */
import type { Mutex } from 'async-mutex';
import type { Slot } from '../../catalog/entry.ts';
import { Shown } from '../../catalog/shown.ts';
import type { Extract, Facts } from '../../formats/extract.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { STAGES, wordsOf } from './content.ts';
import type { IndexFile } from './index-file.ts';

interface Parts {
  index: IndexFile;
  ledger: Ledger;
  turn: Mutex;
}

export interface Described {
  hash: string;
  mime: string;
  facts: Facts;
}

export class Chores {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** What nobody is shown any more is left out: it may have been forgotten while it was read. */
  addFacts(described: Described[]): Promise<void> {
    const { index, ledger, turn } = this.#parts;
    return turn.runExclusive(() => {
      const shown = new Shown(ledger);
      return index.inSlices(described, ({ hash, mime, facts }) => {
        const row = { hash, mime, facts: JSON.stringify(facts) };
        if (shown.bytes(hash)) index.run('INSERT OR REPLACE INTO facts VALUES (@hash, @mime, @facts)', row);
        index.run(
          `UPDATE contents SET todo = iif(kind = 'picture', ${STAGES.picture}, NULL) WHERE hash = @hash AND todo = ${STAGES.facts}`,
          { hash },
        );
      });
    });
  }

  /** Replaces a version's text wherever it is placed, in one step. False if the index no longer has that version. */
  async addRecognised(hash: string, extract: Extract): Promise<boolean> {
    const { index, turn } = this.#parts;
    const words = { ...(await wordsOf(extract)), todo: null };
    return turn.runExclusive(() =>
      index.lazily(() => {
        if (!index.hasContent(hash)) return false;
        const sql = 'SELECT DISTINCT parent, name FROM places WHERE hash = @hash';
        const slots = index.setWords(hash, words) ? index.all<Slot>(sql, { hash }) : [];
        for (const slot of slots) {
          index.removePlaces(slot, hash);
          for (const step of index.placeSteps(slot, hash)) step();
        }
        return true;
      }),
    );
  }

  /** Until the next start. */
  setAside(hash: string, hindrance: string): void {
    const { index } = this.#parts;
    index.lazily(() => index.run('UPDATE contents SET hindrance = @hindrance WHERE hash = @hash', { hash, hindrance }));
  }

  takeUpAgain(): Promise<void> {
    return this.#parts.index.drain(
      `UPDATE contents SET hindrance = NULL WHERE hash IN
       (SELECT hash FROM contents WHERE todo IS NOT NULL AND hindrance IS NOT NULL LIMIT @limit)`,
    );
  }
}
