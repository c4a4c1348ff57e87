import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { Database } from './sqlite.ts';

/** `committed` asks another connection. */
function open() {
  const file = join(scratch(), 'test.db');
  const schema = [
    `CREATE TABLE known (id TEXT PRIMARY KEY);
     CREATE TABLE rows (name TEXT, known TEXT REFERENCES known DEFERRABLE INITIALLY DEFERRED)`,
  ];
  const [db, other] = [new Database(file, schema), new Database(file, schema)];
  onTestFinished(() => [db, other].forEach((each) => each.close()));
  const add = (name, known = null) => db.insert('rows', { name, known });
  return { file, db, add, committed: () => other.all('SELECT name FROM rows').map(({ name }) => name) };
}

/** Each takes a whole slice. */
const slowly = (work) => (item) => {
  work(item);
  for (const until = performance.now() + 5; performance.now() < until;);
};

test('a write made while a long one rests is committed at once, and outlasts its failure', async () => {
  const { db, add, committed } = open();
  const long = db.inSlices(
    ['a', 'b', 'c', 'fails'],
    slowly((name) => (name === 'fails' ? db.run('no SQL') : add(name))),
  );
  expect(committed()).toEqual([]);
  add('acknowledged');
  expect(committed()).toEqual(['a', 'acknowledged']);
  await expect(long).rejects.toThrow('syntax error');
  expect(db.all('SELECT name FROM rows').map(({ name }) => name)).toEqual(['a', 'acknowledged']);
});

test("a long write survives another's failed transaction, and another long write", async () => {
  const { db, add, committed } = open();
  const both = Promise.all([db.inSlices('abc', slowly(add)), db.inSlices('xyz', slowly(add))]);
  await setImmediate();
  expect(() => db.transaction(() => [add('undone'), db.run('no SQL')])).toThrow('syntax error');
  await both;
  expect(committed().sort().join('')).toBe('abcxyz');
});

test('a long write fails if another could not commit its rows, and the other does not', async () => {
  const { db, add, committed } = open();
  const long = db.inSlices(
    'ab',
    slowly((name) => add(name, name === 'a' ? 'unknown' : null)),
  );
  db.lazily(() => add('other'));
  await expect(long).rejects.toThrow('FOREIGN KEY');
  expect(committed()).toEqual(['other']);
});

test('the generation moves with a write and with its undoing, and not with a read', () => {
  const { db, add } = open();
  const seen = [db.generation];
  db.lazily(() => db.all('SELECT * FROM rows'));
  expect(db.generation).toBe(seen[0]);
  const failing = () => {
    add('a');
    seen.push(db.generation);
    throw new Error('undone');
  };
  expect(() => db.transaction(failing)).toThrow('undone');
  expect(new Set([...seen, db.generation]).size).toBe(3);
});

test('a sync adds a commit to the log even when nothing has changed, since SQLite syncs no empty one', () => {
  const { file, db } = open();
  const before = statSync(`${file}-wal`).size;
  db.sync();
  expect(statSync(`${file}-wal`).size).toBeGreaterThan(before);
  expect(db.get('PRAGMA user_version')).toEqual({ user_version: 1 });
});
