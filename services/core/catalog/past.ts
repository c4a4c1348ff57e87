import { present } from '../base/errors.ts';
import { namesOf, ROOT, type PathKey } from '../base/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Catalog, Commit } from './catalog.ts';
import { identical, ROOT_ENTRY, slotOf, type Entry } from './entry.ts';
import { address, type LayerState } from './layer-state.ts';

export interface Span {
  since: number;
  until: number | null;
}

export type PastVersion = Entry & Span & { layer: number };

/** Which merges are wanted. A person's own have the role `operator`. */
export interface MergeFilter {
  role?: string;
  principal?: string;
  since?: number;
  /** It is left out. */
  until?: number;
}

type Sighting = Span & { layer: number; node: string | null; type: string | null };

const MOST_HOLDERS = 20;
const FILTERED = `(@role IS NULL OR lease_id IN (SELECT id FROM leases WHERE role = @role COLLATE NOCASE))
  AND (@principal IS NULL OR principal = @principal) AND time >= coalesce(@since, -1e18) AND time < coalesce(@until, 1e18)`;
const IN_LAYERS = 'layer IN (SELECT value FROM json_each(@layers))';

/** What has been at a path, and where a file has been. */
export class Past {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;

  constructor(ledger: Ledger, catalog: Catalog) {
    this.#ledger = ledger;
    this.#catalog = catalog;
  }

  /** What a layer's own commits have made of a path, newest first. Without `entry`, it was deleted or moved away. */
  timeline(id: number, key: PathKey): (Span & { entry?: Entry })[] {
    const layer = this.#catalog.layer(id);
    const { seq: last, base } = this.#catalog.state(layer);
    const rows = this.#onTheWayTo(key, base ? [id, base.layer] : [id]).flat();
    const moments = new Set(rows.flatMap((row) => (row.layer === id && row.since <= last ? row.since : [])));
    const found: (Span & { entry?: Entry })[] = [];
    let previous = base?.get(key);
    for (const since of [...moments].sort((a, b) => a - b)) {
      const entry = this.#catalog.state(layer, since).get(key);
      if (identical(previous, entry)) continue;
      Object.assign(found.at(-1) ?? {}, { until: since });
      found.push({ entry: (previous = entry), since, until: null });
    }
    return found.reverse();
  }

  /** Each time that main took these bytes, as this file or at this path, or moved them there. */
  mergesOf(layer: number, wanted: Entry): { entry: Entry; commit: Commit }[] {
    const rows = this.#ledger.all<{ since: number }>(
      `SELECT since FROM entries INDEXED BY entries_by_hash
       WHERE layer = @layer AND hash = @hash AND (node = @node OR (parent = @parent AND name = @name))`,
      { layer, hash: wanted.hash, node: wanted.node, ...slotOf(wanted) },
    );
    const asFile = rows.map(({ since }) => {
      const state = this.#catalog.stateAt({ layer, seq: since });
      const moved = state.byNode(wanted.node);
      return { since, entry: moved?.hash === wanted.hash ? moved : state.at(slotOf(wanted)) };
    });
    const atPath = this.timeline(layer, wanted.key).filter(({ entry }) => entry?.hash === wanted.hash);
    return [...asFile, ...atPath].flatMap(({ entry, since }) => {
      const commit = this.#catalog.commitAt(layer, since);
      return entry && commit ? { entry, commit } : [];
    });
  }

  /** Every version that a path has had in a tree, on main or any branch, and each under any other name. */
  versions(tree: string, key: PathKey): PastVersion[] {
    const all = this.#ledger
      .all<{ id: number }>('SELECT id FROM layers WHERE tree = @tree', { tree })
      .map(({ id }) => id);
    const nodes = (this.#onTheWayTo(key, all).at(-1) ?? []).flatMap(({ node }) => node ?? []);
    const rows = this.#ledger.all<Sighting>(
      `SELECT layer, node, since, until FROM entries INDEXED BY entries_by_node
       WHERE ${IN_LAYERS} AND node IN (SELECT value FROM json_each(@nodes))`,
      { layers: JSON.stringify(all), nodes: JSON.stringify(nodes) },
    );
    return rows.flatMap(({ layer: id, node, since, until }) => {
      const layer = this.#catalog.layer(id);
      // A folder above it may have moved while the row held.
      const [first, last] = [since, until === null ? undefined : until - 1].map((seq) =>
        this.#catalog.state(layer, seq).byNode(present(node, 'node')),
      );
      return [first, last?.key === first?.key ? undefined : last].flatMap((entry) =>
        entry ? { ...entry, layer: id, since, until } : [],
      );
    });
  }

  /** Of the versions that main has had of a file from commit number `seq` on, the last that a person wrote or approved, or else the first. */
  reference(head: Commit, node: string, seq: number): number | undefined {
    const versions = 'entries INDEXED BY entries_by_node';
    return this.#ledger.get<{ since: number }>(
      `SELECT since FROM ${versions} CROSS JOIN commits ON commits.layer = @layer AND commits.seq = since
       WHERE entries.layer = @layer AND node = @node AND since <= @head
         AND since >= coalesce((SELECT max(since) FROM ${versions} WHERE layer = @layer AND node = @node AND since <= @seq), 0)
       ORDER BY iif(approved_by IS NULL, since, -since) LIMIT 1`,
      { layer: head.layer, head: head.seq, node, seq },
    )?.since;
  }

  /** The oldest commit from number `seq` on that is still kept, and is no older than a person's last version of the file. */
  keptSincePerson(head: Commit, node: string, seq: number): number | undefined {
    return this.#ledger.get<Commit>(
      `SELECT seq FROM commits INDEXED BY commits_kept WHERE layer = @layer AND kept AND seq >= max(@seq, (
         SELECT max(since) FROM entries INDEXED BY entries_by_node
           CROSS JOIN commits AS made ON made.layer = @layer AND made.seq = since
         WHERE entries.layer = @layer AND node = @node AND since <= @head AND made.approved_by IS NOT NULL))
       ORDER BY seq LIMIT 1`,
      { layer: head.layer, head: head.seq, node, seq },
    )?.seq;
  }

  /** Whether one run wrote every version that main has had of a file, and no person has approved one. */
  isMadeBy({ layer }: Commit, node: string, run: { run_id: string; lease_id: string }): boolean {
    return !this.#ledger.get(
      `SELECT 1 FROM entries INDEXED BY entries_by_node CROSS JOIN commits ON commits.layer = @layer AND commits.seq = since
       WHERE entries.layer = @layer AND node = @node
         AND (run_id IS NOT @run_id OR lease_id IS NOT @lease_id OR approved_by IS NOT NULL)`,
      { layer, node, run_id: run.run_id, lease_id: run.lease_id },
    );
  }

  /** The number of the commit that gave a file the bytes that it has in `state`, wherever it has moved since. */
  writtenAt({ layer, seq }: LayerState, { node, hash }: Entry): number {
    const versions = 'entries INDEXED BY entries_by_node WHERE layer = @layer AND node = @node AND since <= @seq';
    const sql = `SELECT min(since) AS since FROM ${versions} AND since > coalesce((SELECT max(since) FROM ${versions} AND hash IS NOT @hash), -1)`;
    return this.#ledger.get<Span>(sql, { layer, seq, node, hash })?.since ?? 0;
  }

  /** Some of the files of main that have these bytes now or, if none has, that had them. Each is where it is, or last was. */
  holdersOf(head: LayerState, hash: string): { now: Entry[]; earlier: Entry[] } {
    const { layer, seq } = head;
    const find = (condition: string): Sighting[] =>
      this.#ledger.all<Sighting>(
        `SELECT node, until FROM entries INDEXED BY entries_by_hash
         WHERE layer = @layer AND hash = @hash AND since <= @seq AND ${condition} LIMIT ${MOST_HOLDERS}`,
        { layer, seq, hash },
      );
    const now = find('(until IS NULL OR until > @seq)').flatMap(({ node }) => head.byNode(node ?? '') ?? []);
    const lastSeen = ({ node, until }: Sighting): Entry | [] =>
      head.byNode(node ?? '') ?? this.#catalog.stateAt({ layer, seq: (until ?? 1) - 1 }).byNode(node ?? '') ?? [];
    return { now, earlier: now.length ? [] : find('until <= @seq').flatMap(lastSeen) };
  }

  isForgotten(tree: string, key: PathKey): boolean {
    return this.#ledger.get('SELECT 1 FROM forgotten WHERE tree = @tree AND key = @key', { tree, key }) !== undefined;
  }

  /** The merges that touched a path, what lies beneath it, or its file or folder under an earlier name; newest first. */
  history(layer: number, key: PathKey, before: number, limit: number, filter: MergeFilter = {}): Commit[] {
    const newest = `layer = @layer AND seq > 0 AND seq < @before AND ${FILTERED}`;
    const { role, principal, since, until } = filter;
    const wanted = { layer, before, limit, role, principal, since, until };
    if (key === ROOT)
      return this.#ledger.all(`SELECT * FROM commits WHERE ${newest} ORDER BY seq DESC LIMIT @limit`, wanted);
    const timeline = this.timeline(layer, key);
    const latest = timeline.find(({ entry }) => entry);
    const folders = timeline.flatMap((span) =>
      span.entry?.type === 'directory'
        ? [[span.entry.node, span.entry.node === latest?.entry?.node ? 0 : span.since, span.until]]
        : [],
    );
    return this.#ledger.all(
      `WITH RECURSIVE inside(folder, first, last) AS (
         SELECT value ->> 0, value ->> 1, coalesce(value ->> 2, 1e18) FROM json_each(@folders)
         UNION SELECT node, max(first, since), min(last, coalesce(until, 1e18)) FROM inside
           JOIN entries ON layer = @layer AND parent = folder AND type = 'directory'
           WHERE since < last AND coalesce(until, 1e18) > first)
       SELECT * FROM commits WHERE ${newest} AND seq IN (
         SELECT value FROM json_each(@moments)
         UNION SELECT since FROM entries INDEXED BY entries_by_node WHERE layer = @layer AND node = @node
         UNION SELECT since FROM inside JOIN entries ON layer = @layer AND parent = folder WHERE since >= first AND since < last)
       ORDER BY seq DESC LIMIT @limit`,
      {
        ...wanted,
        node: latest?.entry?.node,
        folders: JSON.stringify(folders),
        moments: JSON.stringify(timeline.map(({ since }) => since)),
      },
    );
  }

  /** Each role that has merged for each person, with the lease of its latest merge. */
  authors(layer: number): { role: string; principal: string; lease_id: string }[] {
    return this.#ledger.all(
      `SELECT role, commits.principal, lease_id, max(seq) FROM commits CROSS JOIN leases ON leases.id = lease_id
       WHERE layer = @layer GROUP BY role, commits.principal`,
      { layer },
    );
  }

  /** For each name of a path, the rows that these layers have had under that name in any folder that was on the way. */
  #onTheWayTo(key: PathKey, layers: number[]): Sighting[][] {
    const sql = `SELECT layer, node, type, since, until FROM entries WHERE ${IN_LAYERS}
                 AND parent IN (SELECT value FROM json_each(@folders)) AND fold = @fold AND name = @name`;
    let folders = new Set<string | null>([ROOT_ENTRY.node]);
    return namesOf(key).map((name) => {
      const lists = { layers: JSON.stringify(layers), folders: JSON.stringify([...folders]) };
      const rows = this.#ledger.all<Sighting>(sql, { ...address({ parent: '', name }), ...lists });
      folders = new Set(rows.flatMap(({ type, node }) => (type === 'directory' ? node : [])));
      return rows;
    });
  }
}
