import type { Entry, Difference } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import type { Audit } from '../ledger/audit.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { endOf, type PathKey, type TreePath } from '../base/paths.ts';
import { isOwner, type Lease } from './leases.ts';
import { movedFolders, type TreeState } from '../catalog/tree.ts';
import { each } from '../../storage/slices.ts';

export interface ReadSummary {
  files: number;
  bytes: number;
  /** The first hundred. */
  paths: string[];
}

interface Read {
  run_id: string;
  path: TreePath;
  bytes: number;
}

/** What each run has read, for provenance, and which versions each lease knows, to stop a lost update. */
export class Reads {
  readonly #ledger: Ledger;
  readonly #audit: Audit;

  constructor(ledger: Ledger, audit: Audit) {
    this.#ledger = ledger;
    this.#audit = audit;
  }

  /** A `glimpse`, such as a search snippet, is too little to base a write on. */
  record(
    lease: Lease,
    run_id: string,
    entry: Pick<Entry, 'key' | 'path' | 'hash'>,
    bytes: number,
    glimpse = false,
  ): void {
    if (isOwner(lease)) return;
    const { path, hash } = entry;
    this.#ledger.run(
      'INSERT INTO reads VALUES (@lease, @run_id, @path, @bytes) ON CONFLICT DO UPDATE SET bytes = bytes + @bytes',
      { lease: lease.id, run_id, path, bytes },
    );
    if (!glimpse) this.#know(lease, entry.key, entry);
    this.#audit.record(lease.id, 'read', { run_id, path, sha256: hash, bytes });
  }

  /** Of one of the lease's runs, or of all. */
  summary(lease: string, run_id?: string): ReadSummary {
    const from = `FROM reads WHERE lease_id = @lease ${run_id === undefined ? '' : 'AND run_id = @run_id'}`;
    const run = run_id === undefined ? { lease } : { lease, run_id };
    const sql = `SELECT count(DISTINCT path) AS files, total(bytes) AS bytes ${from}`;
    const totals = this.#ledger.get<ReadSummary>(sql, run);
    const paths = this.#ledger.all<Read>(`SELECT DISTINCT path ${from} LIMIT 100`, run).map(({ path }) => path);
    return { files: totals?.files ?? 0, bytes: totals?.bytes ?? 0, paths };
  }

  /** Those of these leases that have read anything, newest first. */
  readersAmong(leases: string[], limit: number): string[] {
    const sql = `SELECT id FROM leases WHERE id IN (SELECT value FROM json_each(@leases))
                 AND EXISTS (SELECT 1 FROM reads WHERE lease_id = id) ORDER BY rowid DESC LIMIT @limit`;
    return this.#ledger.all<{ id: string }>(sql, { leases: JSON.stringify(leases), limit }).map(({ id }) => id);
  }

  /** The paths that any lease of a circle has read, fetched as they are needed. */
  ofCircle(circle: string): IteratorObject<TreePath> {
    return this.#rowsOf(circle).map(({ path }) => path);
  }

  /** Adds all that another circle has read to the lease's manifest. Doing it again adds nothing. */
  inherit({ id, run_id }: Lease, circle: string): Promise<void> {
    const sql = `INSERT INTO reads VALUES (@id, @run_id, @path, @bytes) ON CONFLICT DO UPDATE SET bytes = max(bytes, @bytes)`;
    return this.#ledger.inSlices(this.#rowsOf(circle), ({ path, bytes }) =>
      this.#ledger.run(sql, { id, run_id, path, bytes }),
    );
  }

  /** Refuses to overwrite a file that the lease has read, when it is now in a version that the lease never saw. */
  requireFresh(lease: Lease, key: PathKey, path: TreePath, current: Entry | undefined): void {
    const versions = isOwner(lease) ? [] : this.#versions(lease, key);
    if (versions.length === 0 || versions.includes(current?.hash ?? '')) return;
    if (current?.type === 'file') {
      const message = `${path} changed since this lease last read it. Read it again, then redo the change.`;
      throw new NasError('stale_read', message, { path });
    }
    // What is gone cannot be read again, so this refusal is the notice.
    this.#ledger.lazily(() => this.#know(lease, key, undefined));
    const message = `${path} was moved or deleted since this lease last read it. Repeat the call if it is still wanted.`;
    throw new NasError('stale_read', message, { path });
  }

  /** A lease knows what it wrote itself. `state` is the branch after these differences. */
  async noteOwn(lease: Lease, state: TreeState, differences: Difference[]): Promise<void> {
    if (!this.#ledger.get('SELECT 1 FROM seen WHERE lease_id = @id', { id: lease.id })) return;
    const known = new Set<PathKey>();
    await each(differences, ({ before, after }) => {
      for (const key of new Set([before?.key, after?.key]))
        if (key && this.#versions(lease, key).length) known.add(key);
    });
    const sql = `SELECT DISTINCT key FROM seen WHERE lease_id = @id AND key > @key AND key < @end ORDER BY key LIMIT @limit`;
    for (const { from, to } of (await movedFolders(differences)).values()) {
      for (const { key: folder } of [from, to]) {
        const range = { id: lease.id, end: endOf(folder) };
        const seen = this.#ledger.pages<{ key: PathKey }>(sql, range, { key: `${folder}/` as PathKey });
        await each(seen, ({ key }) => known.add(key));
      }
    }
    await this.#ledger.inSlices(known, (key) => this.#know(lease, key, state.get(key)));
  }

  *#rowsOf(circle: string): Generator<Read> {
    const sql = `SELECT run_id, path, bytes FROM reads WHERE lease_id = @id AND (run_id, path) > (@run_id, @path)
                 ORDER BY run_id, path LIMIT @limit`;
    for (const { id } of this.#ledger.all<{ id: string }>('SELECT id FROM leases WHERE circle = @circle', { circle }))
      yield* this.#ledger.pages<Read>(sql, { id }, { run_id: '', path: '' as TreePath });
  }

  #versions(lease: Lease, key: PathKey): string[] {
    const sql = 'SELECT hash FROM seen WHERE lease_id = @lease AND key = @key';
    return this.#ledger.all<{ hash: string }>(sql, { lease: lease.id, key }).map(({ hash }) => hash);
  }

  #know(lease: Lease, key: PathKey, version: Pick<Entry, 'hash'> | undefined): void {
    const row = { lease: lease.id, key, hash: version?.hash ?? '' };
    this.#ledger.run('INSERT OR IGNORE INTO seen VALUES (@lease, @key, @hash)', row);
  }
}
