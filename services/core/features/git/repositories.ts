import { DEFAULTS } from '../../base/limits.ts';
import { Locks } from '../../base/locks.ts';
import type { PathKey, TreePath } from '../../base/paths.ts';
import { LONG_GONE, type Lease } from '../../trust/leases.ts';
import { exportBranch } from './branch.ts';
import { exportMain } from './main-history.ts';
import { dropMirror, Mirror, type Parts } from './mirror.ts';

interface File {
  key: PathKey;
  path: TreePath;
  hash: string;
  size: number;
}

/** Each lease's repository: made at its first use, brought up to date at each, and removed after the lease. */
export class Repositories {
  readonly #parts: Parts;
  readonly #root: string;
  readonly #turns = new Locks();
  /** Repositories that have grown since they were last offered to `git gc`. */
  readonly #grown = new Map<string, Mirror>();

  constructor(parts: Parts, root: string) {
    this.#parts = parts;
    this.#root = root;
  }

  /** Runs `work` on the up-to-date repository, which nothing else changes meanwhile. */
  use<Result>(lease: Lease, work: (mirror: Mirror) => Promise<Result> | Result): Promise<Result> {
    return this.#turns.hold(lease.id, async () => {
      const mirror = new Mirror(this.#parts, this.#root, this.#parts.trust.reconfirm(lease));
      await mirror.create();
      await this.update(mirror);
      return work(mirror);
    });
  }

  /** Call within `use`. After a push, which moves a ref by itself, set `force`. */
  async update(mirror: Mirror, force = false): Promise<void> {
    const { runs, mounts } = this.#parts;
    await exportMain(mirror);
    for (const branch of runs.list(mirror.lease)) {
      await mounts.settle(branch.id);
      await exportBranch(mirror, branch);
    }
    if (await mirror.publish(force)) this.#grown.set(mirror.lease.id, mirror);
  }

  /**
   * Counts as read every version that the repository has gained, since the box cannot tell which of them a client asks
   * for. A clone reads them all again. Gives the bytes that it charged.
   */
  countFetch(lease: Lease, isClone: boolean): number {
    const { ledger, meter, reads, labels } = this.#parts;
    const own = { id: lease.id, run: lease.run_id };
    const select = (where: string, more = {}, index = ''): File[] =>
      ledger.all<File>(`SELECT * FROM git_files ${index} WHERE lease_id = @id AND ${where}`, { ...own, ...more });
    const unread = isClone ? ['read_in IS NULL', 'read_in < @run', 'read_in > @run'] : ['read_in IS NULL'];
    // Left to itself, SQLite walks all of the lease's rows by their primary key.
    const files = unread.flatMap((where) => select(where, {}, 'INDEXED BY git_files_by_run'));
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    const external = [
      ...select(`key > '/agents/' AND key < '/agents0' AND key GLOB '/agents/*/inbox/*' AND @isClone LIMIT 100`, {
        isClone: Number(isClone),
      }),
      ...(isClone ? labels.tainting(lease.tree) : []).flatMap((key) => [
        ...select('key = @key', { key }),
        ...select(`key > @key || '/' AND key < @key || '0' LIMIT 100`, { key: key.replace(/^\/$/, '') }),
      ]),
    ];
    const labelsOf = labels.reader(lease.tree);
    ledger.lazily(() => {
      meter.spend(lease, 'read_bytes', bytes);
      for (const file of files) reads.record(lease, lease.run_id, file, file.size);
      for (const { path, key } of [...files, ...external]) labels.noteRead(lease, path, labelsOf(key));
      for (const where of unread)
        ledger.run(`UPDATE git_files SET read_in = @run WHERE lease_id = @id AND ${where}`, own);
    });
    return bytes;
  }

  /** A repository that holds any of these versions starts afresh, with other commit ids. */
  async forget(hashes: string[]): Promise<void> {
    const sql = 'SELECT DISTINCT lease_id FROM git_files WHERE hash IN (SELECT value FROM json_each(@hashes))';
    await this.idle();
    await this.#drop(sql, { hashes: JSON.stringify(hashes) });
  }

  async expire(): Promise<void> {
    const before = this.#parts.clock.now() - DEFAULTS.trashWindow;
    await this.#drop(`SELECT lease_id FROM git_repositories WHERE lease_id IN ${LONG_GONE}`, { before });
    for (const [id, { repository }] of this.#grown)
      this.#turns.hold(id, () => repository.text('gc', '--auto', '--quiet')).catch(this.#parts.report);
    this.#grown.clear();
  }

  idle(): Promise<void> {
    return this.#turns.idle();
  }

  async #drop(sql: string, parameters: Record<string, unknown>): Promise<void> {
    const { ledger } = this.#parts;
    for (const { lease_id } of ledger.all<{ lease_id: string }>(sql, parameters)) {
      await this.#turns.hold(lease_id, () => dropMirror(ledger, this.#root, lease_id));
      this.#grown.delete(lease_id);
    }
  }
}
