/** The ledger's migration to format 4, read back through the catalog. */
import { copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Bases } from '../../services/core/catalog/bases.ts';
import { Catalog } from '../../services/core/catalog/catalog.ts';
import { Draft } from '../../services/core/catalog/draft.ts';
import { ROOT_ENTRY } from '../../services/core/catalog/entry.ts';
import { Rows } from '../../services/core/catalog/rows.ts';
import { subtree } from '../../services/core/catalog/tree.ts';
import { Ledger } from '../../services/core/ledger/ledger.ts';
import { scratch } from '../support/box.ts';
import { smallDisk } from '../support/small-disk.ts';
import { addBallast, differences, isWithin, openOld } from './old-ledger.ts';
import { writeHistory } from './random-history.ts';

const SEEDS = Array.from({ length: process.env.NAS_LONG ? 400 : 40 }, (_, index) => index + 1);
const CONTENT = ['key', 'type', 'hash', 'size', 'mode'];
const STORED = [...CONTENT, 'path', 'mtime', 'target'];

const lines = (entries, fields) => [...entries].map((entry) => fields.map((field) => entry[field]).join(' ')).sort();
const entriesOf = async (state) => (await subtree(state, ROOT_ENTRY)).slice(1);

async function expectTree(state, tree, fields, what) {
  const entries = await entriesOf(state);
  expect(lines(entries, fields), what).toEqual(lines(tree.values(), fields));
  expect(
    lines(
      entries.map(({ node }) => state.byNode(node)),
      ['key'],
    ),
    what,
  ).toEqual(lines(entries, ['key']));
  return entries;
}

async function expectSame(state, tree, fields, what) {
  const entries = await expectTree(state, tree, fields, what);
  const folders = entries.filter(({ type }) => type === 'directory');
  const tooShallow = folders.filter((above) =>
    folders.some(
      ({ key, path }) =>
        isWithin(key, above.key) && Buffer.byteLength(path.slice(above.path.length)) > state.depthOf(above),
    ),
  );
  expect(tooShallow, what).toEqual([]);
}

async function migrated(seed, twins) {
  const file = join(scratch(), 'ledger.db');
  const history = writeHistory(file, seed, twins);
  const ledger = await Ledger.open(file);
  onTestFinished(() => ledger.close());
  return { ...history, ledger, catalog: new Catalog(ledger) };
}

test.each(
  SEEDS.flatMap((seed) => [
    [seed, false],
    [seed, true],
  ]),
)(
  'every commit and merge base of random history %i is the tree that it was (a node twice: %s)',
  async (seed, twins) => {
    const { main, merging, branches, ledger, catalog } = await migrated(seed, twins);
    const fields = twins ? STORED : [...STORED, 'node'];
    for (const [seq, tree] of [...main, merging].entries())
      await expectSame(catalog.stateAt({ layer: 1, seq }), tree, fields, `main ${seq}`);
    for (const { layer, states, mergeBase } of branches) {
      for (const [seq, tree] of states.entries())
        await expectSame(catalog.stateAt({ layer, seq }), tree, fields, `${layer}.${seq}`);
      await expectTree(
        await new Bases(ledger, catalog).tree(catalog.layer(layer)),
        mergeBase,
        fields,
        `base of ${layer}`,
      );
    }
    const unchained = `SELECT * FROM (SELECT *, lead(since) OVER (PARTITION BY layer, parent, name ORDER BY since) AS next
                       FROM entries) WHERE until IS NOT next`;
    expect(ledger.all(unchained)).toEqual([]);
  },
);

test.each(SEEDS)('the unfinished work of random history %i does what it would have done', async (seed) => {
  const { main, branches, ledger, catalog } = await migrated(seed, false);
  expect(JSON.parse(catalog.findTree('home').intent)).toEqual({ commit: 'next', provenance: { run_id: 'run' } });
  await new Rows(ledger, catalog).unstage(1, main.length);
  await expectTree(catalog.stateAt({ layer: 1, seq: main.length }), main.at(-1), STORED, 'a merge undone');
  // A file's review status is that of the commit that brought it.
  for (const [seq, tree] of main.slice(1).entries())
    for (const { key, after } of differences(main[seq], tree).filter((each) => each.after)) {
      const state = catalog.stateAt({ layer: 1, seq: seq + 1 });
      expect(state.since({ parent: state.get(key).parent, name: after.key.split('/').at(-1) })).toBe(seq + 1);
    }

  for (const { layer: id, written, proposal, proposed } of branches) {
    const layer = catalog.layer(id);
    const write = new Draft(catalog.state(layer));
    for (const { before, after, ...slot } of JSON.parse(layer.intent).differences) {
      expect(before).toEqual(catalog.state(layer).at(slot));
      write.set(slot, after);
    }
    await expectTree(write, written, [...CONTENT, 'mtime'], `the write of ${id}`);

    const merge = new Draft(await new Bases(ledger, catalog).tree(layer));
    const changes = ledger
      .all('SELECT change FROM proposal_changes WHERE proposal = @proposal ORDER BY position', { proposal })
      .map(({ change }) => JSON.parse(change));
    const frozen = ledger.all(
      'SELECT key FROM frozen JOIN freezes USING (gate_id) WHERE gate_id = @gate AND beneath AND active',
      { gate: `gate${id}` },
    );
    const moved = changes.filter(({ kind, after }) => kind === 'renamed' && after.type === 'directory');
    expect(new Set(frozen.map(({ key }) => key))).toEqual(
      new Set(moved.flatMap(({ before, after }) => [before.key, after.key])),
    );
    for (const { before } of changes.filter((change) => change.before)) {
      expect(merge.under.get(before.key)).toEqual(before);
      merge.remove(before);
    }
    for (const { kind, before, after } of changes.filter((change) => change.after)) {
      const folder =
        kind === 'modified' ? merge.byNode(before.parent) : merge.get(after.key.replace(/\/[^/]*$/, '') || '/');
      merge.put({ ...after, parent: folder.node, node: before?.node ?? after.node });
    }
    await expectTree(merge, proposed, CONTENT, proposal);
  }
});

async function livedIn() {
  const dir = scratch();
  await execa('tar', ['-xzf', join(import.meta.dirname, 'format-3-lived-in.tar.gz'), '-C', dir]);
  return join(dir, 'ledger.db');
}

function random() {
  const file = join(scratch(), 'ledger.db');
  writeHistory(file, 7, true);
  return file;
}

/** The schema and every row, with anchors numbered, since their ids are random. */
async function contentsOf(file) {
  const ledger = await Ledger.open(file);
  const schema = ledger.all('SELECT type, name, sql FROM sqlite_schema ORDER BY name');
  const rows = schema
    .filter(({ type }) => type === 'table')
    .map(({ name }) => [name, ledger.all(`SELECT * FROM ${name}`)]);
  ledger.close();
  const anchors = new Map();
  const numbered = (anchor) => anchors.get(anchor) ?? anchors.set(anchor, anchors.size).get(anchor);
  return { schema, rows: JSON.parse(JSON.stringify(rows).replace(/an_[0-9a-f]{16}/g, numbered)) };
}

function copyOf(file, dir = scratch()) {
  copyFileSync(file, join(dir, 'ledger.db'));
  return join(dir, 'ledger.db');
}

test.each([livedIn, random])(
  'a migration that is cut off after each slice ends the same, and the release before refuses it meanwhile',
  async (make) => {
    const file = await make();
    const whole = await contentsOf(copyOf(file));
    expect(whole.schema).toEqual((await contentsOf(':memory:')).schema);
    // With this clock a slice is as short as it can be.
    let time = performance.now();
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => (time += 1000));
    onTestFinished(() => clock.mockRestore());
    const fractions = [];
    for (let slices = 1, last, ledger; !ledger;) {
      const stop = new AbortController();
      const until = fractions.length + slices;
      const onProgress = (fraction) => fractions.push(fraction) === until && stop.abort();
      ledger = await Ledger.open(file, onProgress, stop.signal).catch(
        (error) => void expect(error).toBe(stop.signal.reason),
      );
      ledger?.close();
      expect(() => openOld(file)).toThrow('has format 6');
      const db = new Sqlite(file);
      const position = ledger ?? JSON.stringify(db.prepare('SELECT * FROM conversion').get());
      db.close();
      // The work on one proposal, or one write, starts again from its beginning.
      [slices, last] = [position === last ? slices + 1 : 1, position];
    }
    clock.mockRestore();
    expect(fractions.length).toBeGreaterThan(500);
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(await contentsOf(file)).toEqual(whole);
  },
  300_000,
);

test('a migration that fills the disk loses nothing, and goes on when there is room', async () => {
  const original = await livedIn();
  addBallast(original, 20_000);
  const dir = join(scratch(), 'disk');
  const { remount } = await smallDisk(dir, statSync(original).size + 2 ** 20);
  const file = copyOf(original, dir);
  await expect(Ledger.open(file)).rejects.toMatchObject({ code: 'SQLITE_FULL' });
  expect(() => openOld(file)).toThrow('has format 6');
  await remount('size=200m');
  expect(await contentsOf(file)).toEqual(await contentsOf(original));
});
