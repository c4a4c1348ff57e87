import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../../test/support/box.ts';
import { runImport } from '../keeper/intake/import.ts';
import type { Report } from '../keeper/jobs.ts';
import type { ImportOrder } from '../protocol/verbs.ts';
import { importApart } from './import-apart.ts';

async function keeperJob() {
  const box = await startBox();
  const folder = scratch();
  mkdirSync(join(folder, 'año'));
  writeFileSync(join(folder, 'año/a'), 'first');
  writeFileSync(join(folder, 'b'), 'second');
  const door = { port: Number(new URL(box.url()).port), token: box.owner.token };
  const run = (order: Partial<ImportOrder> = {}, report: Report = () => undefined) =>
    runImport(importApart, { door, folder, tree: 'home', into: '/in', ...order }, report);
  return { box, folder, door, run };
}

test("the keeper's import tells its progress, resumes, and names what it left out", async () => {
  const { box, folder, run } = await keeperJob();
  const steps: Parameters<Report>[] = [];
  expect(await run({}, (...step) => steps.push(step))).toEqual({
    stage: 'imported',
    imported: 2,
    unchanged: 0,
    message: 'Files copied: 2. Already there: 0.',
  });
  expect(steps.slice(0, 2)).toEqual([
    [{ stage: 'counting', message: 'Counting the files' }],
    [
      expect.objectContaining({
        message: expect.stringMatching(/^0 of 2 files, 5 B of 11 B, about \d+ min left$/),
        stage: 'copying',
        done: 0,
        files: 2,
        done_bytes: 5,
        total_bytes: 11,
      }),
      5 / 100_011,
    ],
  ]);
  expect(await box.owner.tree({}, '/in')).toEqual({ '/in/año/a': 'first', '/in/b': 'second' });
  await execa('mkfifo', [join(folder, 'pipe')]);
  await expect(run()).rejects.toMatchObject({
    message: expect.stringContaining(
      'Already there: 2. Not copied: 1, such as /pipe (it is a device, pipe or socket).',
    ),
    details: { problem: 'import_partial', unchanged: 2, count: 1, paths: ['/pipe'] },
  });
});

test('a restore makes the tree that it lacks, and an import does not', async () => {
  const { run } = await keeperJob();
  await expect(run({ tree: 'work' })).rejects.toThrow(/work.* Run it again/);
  expect(await run({ tree: 'work', makeTree: true })).toMatchObject({ imported: 2 });
  expect(await run({ tree: 'work', makeTree: true })).toMatchObject({ unchanged: 2 });
});

test('an importer that is killed fails its job', async () => {
  const { run } = await keeperJob();
  const failed = expect(run()).rejects.toThrow('The import ended early (SIGKILL). Run it again');
  const children = readFileSync('/proc/thread-self/children', 'utf8').trim().split(' ');
  process.kill(
    Number(children.find((pid) => readFileSync(`/proc/${pid}/cmdline`).includes('import-child'))),
    'SIGKILL',
  );
  await failed;
});
