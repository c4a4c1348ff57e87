import type { Change } from '../catalog/changes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { foldersAbove, isWithin, keyOf, rebase, ROOT, type PathKey, type TreePath } from '../paths.ts';
import type { Lease, Leases } from './leases.ts';

const TAINTING = ['external', 'quarantine'];

/** What is in a role's inbox came from another agent, by whichever way it was stored, so it is always `external`. */
function isInInbox(key: PathKey): boolean {
  return /^\/agents\/[^/]+\/inbox(\/|$)/.test(key);
}

/** Labels sit on paths and are inherited. Reading what came from outside taints a lease's whole circle. */
export class Labels {
  readonly #ledger: Ledger;
  readonly #leases: Leases;

  constructor(ledger: Ledger, leases: Leases) {
    this.#ledger = ledger;
    this.#leases = leases;
  }

  set(tree: string, key: PathKey, labels: string[]): void {
    const row = { tree, key, labels: JSON.stringify([...new Set(labels)].sort()) };
    if (labels.length) this.#ledger.run('INSERT OR REPLACE INTO labels VALUES (@tree, @key, @labels)', row);
    else this.#ledger.run('DELETE FROM labels WHERE tree = @tree AND key = @key', row);
  }

  /** Every label on these paths or above them. */
  of(tree: string, keys: PathKey[]): string[] {
    const set = this.on(tree, [...new Set([ROOT, ...foldersAbove(keys), ...keys])]);
    return keys.some(isInInbox) ? [...new Set([...set, 'external'])].sort() : set;
  }

  /** The paths that carry a tainting label themselves. */
  tainting(tree: string): PathKey[] {
    return this.#ledger
      .all<{ key: PathKey; labels: string }>('SELECT key, labels FROM labels WHERE tree = @tree', { tree })
      .flatMap(({ key, labels }) =>
        (JSON.parse(labels) as string[]).some((each) => TAINTING.includes(each)) ? key : [],
      );
  }

  any(tree: string): boolean {
    return this.#ledger.get('SELECT 1 FROM labels WHERE tree = @tree', { tree }) !== undefined;
  }

  /** For asking about many paths: in a tree with no labels it asks the ledger once. */
  reader(tree: string): (...keys: PathKey[]) => string[] {
    const any = this.any(tree);
    return (...keys) => (any || keys.some(isInInbox) ? this.of(tree, keys) : []);
  }

  /**
   * Carries labels and exclusions to the new names of what a merge moved. They stay on the old names too, which older
   * branches still show.
   */
  followMoves(tree: string, changes: Change[]): void {
    const moves = changes.flatMap(({ kind, before, after }) => (kind === 'renamed' ? [{ before, after }] : []));
    if (moves.length === 0) return;
    const labelsOf = this.reader(tree);
    for (const { key, labels } of moves.map(({ before, after }) => ({
      key: after.key,
      labels: labelsOf(before.key),
    }))) {
      const held = labelsOf(key);
      const lost = labels.filter((label) => !held.includes(label));
      if (lost.length) this.set(tree, key, [...this.on(tree, [key]), ...lost]);
    }
    for (const { id, terms } of this.#leases.withExclusions(tree)) {
      const followed = terms.exclude.flatMap((excluded) => {
        const move = moves.filter(({ before }) => isWithin(keyOf(excluded), before.key));
        return move.map(({ before, after }) => rebase(excluded, before.path, after.path));
      });
      if (followed.length === 0) continue;
      this.#leases.update(id, { terms: { ...terms, exclude: [...new Set([...terms.exclude, ...followed])] } });
    }
  }

  noteRead(lease: Lease, path: TreePath, labels: string[]): void {
    const label = labels.find((name) => TAINTING.includes(name));
    if (!label) return;
    this.#ledger.run('INSERT OR IGNORE INTO taints VALUES (@circle, @path, @label)', {
      circle: lease.circle,
      path,
      label,
    });
  }

  /** The paths whose reading tainted this lease. */
  taints({ circle }: Lease): TreePath[] {
    const sql = 'SELECT path FROM taints WHERE circle = @circle';
    return this.#ledger.all<{ path: TreePath }>(sql, { circle }).map(({ path }) => path);
  }

  clearTaints({ circle }: Lease, paths: string[]): void {
    const sql = 'DELETE FROM taints WHERE circle = @circle AND path IN (SELECT value FROM json_each(@paths))';
    this.#ledger.run(sql, { circle, paths: JSON.stringify(paths) });
  }

  /** The labels set on exactly these paths. */
  on(tree: string, keys: PathKey[]): string[] {
    const rows = this.#ledger.all<{ labels: string }>(
      'SELECT labels FROM labels WHERE tree = @tree AND key IN (SELECT value FROM json_each(@keys))',
      { tree, keys: JSON.stringify(keys) },
    );
    return [...new Set(rows.flatMap((row) => JSON.parse(row.labels) as string[]))].sort();
  }
}
