import { keysOf, isFolderMove, type Change } from '../catalog/changes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { foldersAbove, ROOT, type PathKey, type TreePath } from '../base/paths.ts';
import type { Lease } from './leases.ts';
import type { Anchor, Anchors } from '../catalog/anchors.ts';
import { each } from '../../storage/slices.ts';

const TAINTING = ['external', 'quarantine'];

/** What is in a role's inbox came from another agent, by whichever way it was stored, so it is always `external`. */
function isInInbox(key: PathKey): boolean {
  return /^\/agents\/[^/]+\/inbox(\/|$)/.test(key);
}

const PREFIX = 'label ';
const anchorOf = (label: string): Anchor => `${PREFIX}${label}` as Anchor;
const labelOf = (anchor: Anchor): string => anchor.slice(PREFIX.length);

/** Labels sit on paths and are inherited. Reading what came from outside taints a lease's whole circle. */
export class Labels {
  readonly #ledger: Ledger;
  readonly #anchors: Anchors;

  constructor(ledger: Ledger, anchors: Anchors) {
    this.#ledger = ledger;
    this.#anchors = anchors;
  }

  set(tree: string, key: PathKey, labels: string[]): void {
    this.#ledger.transaction(() => {
      for (const label of this.on(tree, [key])) this.#anchors.remove(anchorOf(label), tree, key);
      for (const label of labels) this.#anchors.add(anchorOf(label), tree, 'clings', key);
    });
  }

  /** Every label on these paths or above them. */
  of(tree: string, keys: PathKey[]): string[] {
    const set = this.on(tree, [...new Set([ROOT, ...foldersAbove(keys), ...keys])]);
    return keys.some(isInInbox) ? [...new Set([...set, 'external'])].sort() : set;
  }

  /** Every label that these changes touch, with those beneath a folder that moves, as far as a lease sees. */
  async touchedBy({ tree, scope }: Lease, changes: Change[]): Promise<string[]> {
    const labelsOf = this.reader(tree);
    const found = new Set<string>();
    await each(changes, (change) => {
      const inner = isFolderMove(change) ? this.within(tree, change.before.key) : [];
      for (const label of labelsOf(...[...keysOf(change), ...inner].filter((key) => !scope.excludes(key))))
        found.add(label);
    });
    return [...found].sort();
  }

  /** The paths that carry a tainting label themselves. */
  tainting(tree: string): PathKey[] {
    const places = this.#anchors.clinging(tree, ROOT).filter(({ anchor }) => TAINTING.includes(labelOf(anchor)));
    return [...new Set(places.map(({ key }) => key))];
  }

  /** The paths at or beneath a folder that carry a label themselves. */
  within(tree: string, folder: PathKey): PathKey[] {
    return [...new Set(this.#anchors.clinging(tree, folder).map(({ key }) => key))];
  }

  any(tree: string): boolean {
    return this.#anchors.anyClinging(tree);
  }

  /** For asking about many paths: in a tree with no labels it asks the ledger once. */
  reader(tree: string): (...keys: PathKey[]) => string[] {
    const any = this.any(tree);
    return (...keys) => (any || keys.some(isInInbox) ? this.of(tree, keys) : []);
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

  /** Those of the circles that these leases began, latest first. */
  taintsAmong(leases: string[], limit: number): TreePath[] {
    const sql = `SELECT path FROM taints WHERE circle IN (SELECT value FROM json_each(@leases))
                 GROUP BY path ORDER BY max(rowid) DESC LIMIT @limit`;
    return this.#ledger.all<{ path: TreePath }>(sql, { leases: JSON.stringify(leases), limit }).map(({ path }) => path);
  }

  /** The lease becomes as tainted as another circle is. */
  inherit({ circle }: Lease, from: string): void {
    const sql = 'INSERT OR IGNORE INTO taints SELECT @circle, path, label FROM taints WHERE circle = @from';
    this.#ledger.run(sql, { circle, from });
  }

  clearTaints({ circle }: Lease, paths: string[]): void {
    const sql = 'DELETE FROM taints WHERE circle = @circle AND path IN (SELECT value FROM json_each(@paths))';
    this.#ledger.run(sql, { circle, paths: JSON.stringify(paths) });
  }

  /** The labels set on exactly these paths. */
  on(tree: string, keys: PathKey[]): string[] {
    return this.#anchors.on(tree, 'clings', keys).map(labelOf).sort();
  }
}
