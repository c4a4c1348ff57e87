import { randomBytes } from 'node:crypto';
import { globSync, mkdirSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { newRepository, quiet, writeFiles } from '../../../test/support/repository.ts';
import { compareSample, drawSample, filesIn } from './sample.ts';

const MIB = 2 ** 20;
const numbered = (count, path) => Object.fromEntries(Array.from({ length: count }, (_, at) => [path(at), `${at}`]));

test(
  'an unchanged tree adds almost nothing, though it is on a new device each time',
  { timeout: 180_000 },
  async () => {
    const { source, cache, restic, send, ask } = await newRepository();
    const [files, empty, top] = [scratch(), scratch(), join(source, 'home')];
    writeFiles(
      files,
      numbered(200, (at) => `${at}/file`),
    );
    mkdirSync(top);
    await using undo = new AsyncDisposableStack();
    const devices = new Set();
    let version;
    // An overlay, like a snapshot, keeps its files' inodes and times, and is a new device at each mount.
    for (let run = 0; run < 2; run++) {
      await execa('mount', ['-t', 'overlay', '-o', `lowerdir=${files}:${empty}`, 'overlay', top]);
      undo.defer(() => execa('umount', [top]));
      devices.add(statSync(join(top, '0/file')).dev);
      version = await send();
    }
    const [first, second] = JSON.parse(await ask('snapshots', '--json')).map(({ summary }) => summary);
    expect([devices.size, first.tree_blobs > 200, second.data_blobs]).toEqual([2, true, 0]);
    expect(second.tree_blobs).toBeLessThan(10);
    expect(readdirSync(cache)).not.toEqual([]);
    expect([await restic.has(version), await restic.has('f'.repeat(64))]).toEqual([true, false]);
  },
);

test('a sample comes back the same, until the backup is damaged', { timeout: 180_000 }, async () => {
  const { folder, source, restic, send } = await newRepository();
  writeFiles(source, { 'home/film': randomBytes(3 * MIB), 'home/a [1]*\nb': 'odd', 'home/empty': '' });
  const version = await send();
  const prove = async () => {
    await using undo = new AsyncDisposableStack();
    const copy = filesIn(await restic.uncached.mount(undo, version, scratch()));
    return await compareSample(await drawSample(source, 'seed'), { original: filesIn(source), copy }, quiet);
  };
  expect(await prove()).toEqual({ files: 2, bytes: 3 * MIB + 3 });

  const pack = globSync(join(folder, 'data/*/*')).find((file) => statSync(file).size > MIB);
  const bytes = readFileSync(pack);
  bytes[MIB] ^= 1;
  writeFileSync(pack, bytes);
  await expect(prove()).rejects.toMatchObject({ details: { problem: 'proof_differs', count: 1, files: 2 } });
  // Its turn comes once in ten, and again ten later.
  const turn = parseInt(basename(pack).slice(0, 2), 16) % 10;
  expect([await restic.readBack(turn + 1), await restic.readBack(turn + 10)]).toEqual([true, false]);
});

test('a copy that differs, is longer or is missing fails the proof', async () => {
  const [original, copy] = [scratch(), scratch()];
  writeFiles(original, { same: 'a', other: 'b', longer: 'c', missing: 'd' });
  writeFiles(copy, { same: 'a', other: 'x', longer: 'cc' });
  const readers = { original: filesIn(original), copy: filesIn(copy) };
  await expect(compareSample(await drawSample(original, ''), readers, quiet)).rejects.toMatchObject({
    details: { count: 3, files: 4 },
  });
});

test('a sample is bounded, differs with its seed, and reaches any part of a large file', async () => {
  const [many, large] = [scratch(), scratch()];
  writeFiles(many, numbered(300, String));
  const [a, again, b] = await Promise.all(['a', 'a', 'b'].map((seed) => drawSample(many, seed)));
  expect([a.length, again]).toEqual([32, a]);
  expect(b).not.toEqual(a);

  writeFiles(large, { film: '' });
  truncateSync(join(large, 'film'), 9.5 * MIB);
  const offsets = new Set();
  for (let seed = 0; seed < 20; seed++) offsets.add((await drawSample(large, `${seed}`))[0].offset / MIB);
  expect([...offsets].sort()).toEqual([0, 1, 2]);
});
