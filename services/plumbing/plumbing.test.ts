import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { repeat } from './repeat.ts';
import { writeWhole } from './write-whole.ts';

test('repeated work outlasts a failure, and its end waits for the run in progress', async () => {
  const log = vi.spyOn(console, 'error').mockReturnValue();
  onTestFinished(() => log.mockRestore());
  const seen: string[] = [];
  const repeating = repeat(1, async (stopping) => {
    if (seen.push('run') === 1) throw new Error('first');
    while (!stopping.aborted) await setTimeout(5);
    seen.push('ended');
  });
  await vi.waitFor(() => expect(seen).toHaveLength(2));
  await repeating[Symbol.asyncDispose]();
  expect([seen, log.mock.calls]).toEqual([['run', 'run', 'ended'], [['first']]]);
});

test('work that waits first never runs if it is ended sooner', async () => {
  const work = vi.fn();
  await repeat(60_000, work, { waitFirst: true })[Symbol.asyncDispose]();
  expect(work).not.toHaveBeenCalled();
});

test('a file keeps its mode, and its old text when only a part of the new one fits', async () => {
  const dir = scratch();
  const file = join(dir, 'record');
  writeWhole(file, 'a longer first text', 0o600);
  writeWhole(file, 'old');
  const script = `import { writeWhole } from ${JSON.stringify(join(import.meta.dirname, 'write-whole.ts'))};
    writeWhole(process.argv[1], 'x'.repeat(10_000));`;
  const { stderr } = await execa('prlimit', ['--fsize=4096', process.execPath, '-e', script, file], { reject: false });
  expect(stderr).toContain('EFBIG');
  expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777, readdirSync(dir)]).toEqual([
    'old',
    0o600,
    ['record'],
  ]);
});
