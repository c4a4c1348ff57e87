/** Seeded histories of format 3, over so few names that folders keep taking each other's places. */
import { differences, entryAt, isWithin, nameOf, netChanges, openOld, parentOf, record } from './old-ledger.ts';

const NAMES = ['a', 'b', 'B', 'é'.normalize('NFD'), 'é'];

class Edits {
  #count = 0;
  past = [];

  /** With `twins`, one node may come to stand at two paths. */
  constructor(seed, twins) {
    this.seed = seed;
    this.twins = twins;
  }

  below(limit) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * limit);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** Another tree, a few edits on. */
  after(from) {
    const tree = new Map(from);
    const kinds = ['add', 'add', 'add', 'add', 'add', 'edit', 'remove', 'move', 'move', 'swap', 'remake', 'restore'];
    for (let edits = 1 + this.below(5); edits > 0; edits--) this[this.pick(kinds)](tree, this.pick([...tree.values()]));
    this.past.push(tree);
    return tree;
  }

  add(tree) {
    const path = this.#free(tree);
    if (path) this.#put(tree, [entryAt(path, this.#node(), this.below(2) ? undefined : `${this.below(20)}`)], path);
  }

  edit(tree, entry) {
    if (entry?.type === 'file') tree.set(entry.key, entryAt(entry.path, entry.node, this.#node()));
    else if (entry) tree.set(entry.key, { ...entry, mode: this.pick([0o700, 0o755]), mtime: ++this.#count });
  }

  remove(tree, top) {
    const entries = [...tree.values()].filter(({ key }) => top && isWithin(key, top.key));
    for (const { key } of entries) tree.delete(key);
    return entries.sort((a, b) => a.key.length - b.key.length);
  }

  move(tree, top) {
    const entries = this.remove(tree, top);
    if (top) this.#put(tree, entries, this.#free(tree) ?? top.path);
  }

  swap(tree, one) {
    const other = this.pick([...tree.values()]);
    if (!one || isWithin(one.key, other.key) || isWithin(other.key, one.key)) return;
    const [first, second] = [this.remove(tree, one), this.remove(tree, other)];
    this.#put(tree, first, other.path);
    this.#put(tree, second, one.path);
  }

  /** A new folder around the same entries. The old one may go elsewhere, empty. */
  remake(tree, entry) {
    if (!entry) return;
    tree.set(entry.key, { ...entry, node: this.#node() });
    const path = this.below(2) && this.#free(tree);
    if (path) this.#put(tree, [entry], path);
  }

  restore(tree) {
    const then = new Map(this.pick(this.past));
    const [entries, path] = [this.remove(then, this.pick([...then.values()])), this.#free(tree)];
    if (entries.length && path) this.#put(tree, entries, path);
  }

  #node() {
    return `n${this.below(1000)}.${++this.#count}`;
  }

  #free(tree) {
    const folders = [...tree.values()].filter(({ type }) => type === 'directory').map(({ path }) => path);
    const path = `${this.pick(['', ...folders])}/${this.pick(NAMES)}`;
    return tree.has(path.normalize()) ? undefined : path;
  }

  /** The first entry goes to `to`, and the rest beneath it. */
  #put(tree, entries, to) {
    const taken = new Set(this.twins ? [] : [...tree.values()].map(({ node }) => node));
    for (const entry of entries) {
      const path = to + entry.path.slice(entries[0].path.length);
      const node = taken.has(entry.node) ? this.#node() : entry.node;
      tree.set(path.normalize(), { ...entry, key: path.normalize(), path, node });
    }
  }
}

const blanks = (columns, value) => Object.fromEntries(columns.split(' ').map((column) => [column, value]));

/** Part of the way from one tree to another: what arrived has merged, and what it left behind has not. */
function withArrivals(from, to) {
  const tree = new Map(from);
  for (const { key, before, after } of differences(from, to)) {
    const folder = tree.get(parentOf(key));
    const fits =
      parentOf(key) === '/' ||
      (folder?.type === 'directory' && after?.path === `${folder.path}/${nameOf(after?.path ?? '')}`);
    if (!before && fits) tree.set(key, after);
  }
  return tree;
}

/** Writes one to a file, and returns the trees that it should hold. Main has a merge under way, and each branch a write. */
export function writeHistory(file, seed, twins = false) {
  const [db, edits] = [openOld(file), new Edits(seed, twins)];
  const commit = (layer, seq) => {
    db.insert('commits', { id: `${layer}.${seq}`, tree: 'home', layer, seq, time: 0 });
    db.update('layers', layer, { seq: seq + 1, dirty: 0 });
    return `${layer}.${seq}`;
  };

  const addBranch = (main) => {
    const start = edits.below(main.length);
    const layer = db.insert('layers', { tree: 'home', branch: 1, base: `1.${start}`, seq: 0 });
    const [states, last] = [[], edits.below(4)];
    for (let [seq, tree] = [0, main[start]]; seq <= last + 1; seq++) {
      for (let writes = 1 + edits.below(2); writes > 0; writes--)
        record(db, layer, seq, differences(tree, (tree = edits.after(tree))));
      states.push(tree);
      if (seq <= last) commit(layer, seq);
    }
    const written = edits.after(states.at(-1));
    db.update('layers', layer, { dirty: 1, intent: JSON.stringify(differences(states.at(-1), written)) });

    const merged = edits.pick([main[start], states[edits.below(last)]]);
    const mergeBase = twins ? withArrivals(main[start], merged) : merged;
    for (const { key, after } of differences(main[start], mergeBase))
      db.insert('bases', { layer, key, entry: after && JSON.stringify(after) });
    const proposal = `pr${layer}`;
    db.insert('proposals', {
      id: proposal,
      branch: 1,
      lease_id: 'lease',
      commit_id: `${layer}.${last}`,
      status: 'pending',
      created_at: 0,
      gate_id: `gate${layer}`,
      conflicts: '[]',
      resolutions: '[]',
      summary: '{}',
    });
    for (const [position, change] of netChanges(differences(mergeBase, states[last])).entries()) {
      db.insert('proposal_changes', { proposal, position, change: JSON.stringify(change) });
      for (const key of new Set([change.before?.key, change.after?.key]))
        if (key) db.run('INSERT OR IGNORE INTO frozen VALUES (1, @key, @gate)', { key, gate: `gate${layer}` });
    }
    return { layer, states, written, mergeBase, proposal, proposed: states[last] };
  };

  const history = db.transaction(() => {
    const main = [new Map()];
    db.insert('layers', { tree: 'home', seq: 0 });
    let head = commit(1, 0);
    for (let seq = 1; seq < 20; seq++) {
      main.push(edits.after(main[seq - 1]));
      record(db, 1, seq, differences(main[seq - 1], main[seq]));
      head = commit(1, seq);
    }
    const merging = edits.after(main.at(-1));
    const intent = { commit: 'next', differences: differences(main.at(-1), merging), provenance: { run_id: 'run' } };
    db.insert('trees', { id: 'home', layer: 1, head, created_at: 0, intent: JSON.stringify(intent) });
    db.insert('leases', {
      ...blanks('id family role run_id principal state', 'lease'),
      ...blanks('granted_seq created_at expires_at expires_age', 0),
      tree: 'home',
      terms: JSON.stringify({ grants: [], exclude: [] }),
    });
    db.insert('branches', {
      ...blanks('tree name lease_id run_id kind state', 'lease'),
      ...blanks('layer quota_bytes used_bytes ttl touched_at expires_at expires_age', 0),
    });
    return { main, merging, branches: [1, 2, 3, 4].map(() => addBranch(main)) };
  });
  db.close();
  return history;
}
