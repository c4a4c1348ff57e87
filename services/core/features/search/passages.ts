import type { IndexFile } from './index-file.ts';

const PASSAGE = /[^]{1,1500}$|[^]{500,1500}\n|[^]{500,1500}\s|[^]{1,1500}/gu;

/** The passages of the parts up to the one numbered `done`. */
export interface PassageBatch {
  passages: { hash: string; part: number; start: number; text: string }[];
  done: number;
}

export type Embedding = Uint8Array | { refused: string };

/** Cuts the indexed text into passages, in the order in which it arrived, and keeps their vectors. */
export class Passages {
  readonly #index: IndexFile;

  constructor(index: IndexFile) {
    this.#index = index;
  }

  countUnembedded(): number {
    const sql = 'SELECT count(*) AS count FROM parts WHERE id > @after';
    return this.#index.get<{ count: number }>(sql, { after: this.#index.progress('vectors') })?.count ?? 0;
  }

  /** Whole parts, until there are `enough` passages. */
  next(enough: number): PassageBatch {
    const index = this.#index;
    const batch: PassageBatch = { passages: [], done: index.progress('vectors') };
    const sql = 'SELECT id AS part, hash FROM parts WHERE id > @after ORDER BY id LIMIT @enough';
    for (const { part, hash } of index.all<{ part: number; hash: string }>(sql, { after: batch.done, enough })) {
      if (batch.passages.length >= enough) break;
      for (const match of (index.textOf({ hash, part })?.text ?? '').matchAll(PASSAGE))
        if (match[0].trim()) batch.passages.push({ hash, part, start: match.index, text: match[0] });
      batch.done = part;
    }
    return batch;
  }

  /** Does nothing if they are there already, or if the index has been rebuilt since and has not come that far. */
  addVectors({ passages, done }: PassageBatch, embeddings: Embedding[]): void {
    const index = this.#index;
    const made = index.get<{ seq: number }>(`SELECT seq FROM sqlite_sequence WHERE name = 'parts'`)?.seq ?? 0;
    if (done <= index.progress('vectors') || done > made) return;
    index.lazily(() => {
      for (const [at, { text, ...passage }] of passages.entries()) {
        const { hash, part, start } = passage;
        const embedding = embeddings[at];
        if (!embedding || !index.get('SELECT 1 FROM parts WHERE id = @part AND hash = @hash', { part, hash })) continue;
        if ('refused' in embedding)
          index.run('INSERT OR IGNORE INTO refusals VALUES (@hash, @refused)', { hash, ...embedding });
        else index.insert('vectors', { ...passage, end: start + text.length, embedding });
      }
      index.setProgress('vectors', done);
    });
  }

  clearVectors(): void {
    this.#index.transaction(() => {
      this.#index.run('DELETE FROM vectors');
      this.#index.run('DELETE FROM refusals');
      this.#index.setProgress('vectors', 0);
    });
  }
}
