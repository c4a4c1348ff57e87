import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { sample } from '../../../../test/support/thumbnails.ts';
import { Sandbox, Unreadable } from './sandbox.ts';

const data = { name: '/a.json', text: '{"$schema": "s"}' };
const endless = [
  { name: '/a.json', text: `"${'a'.repeat(60)}b"` },
  { name: '/s.json', text: JSON.stringify({ pattern: '^(a+)+$' }) },
];
/** The parser itself, beneath any bubblewrap. */
function newestChild(parent = process.pid) {
  const found = spawnSync('pgrep', ['-n', '-P', String(parent), '-f', 'sandbox/child'], { encoding: 'utf8' }).stdout;
  return found ? newestChild(Number(found)) : parent;
}

async function started(time) {
  const sandbox = new Sandbox({ time, memory: 2 ** 30 });
  onTestFinished(() => sandbox.stop());
  await sandbox.run('syntax', () => [data]);
  const pid = newestChild();
  expect(pid).not.toBe(process.pid);
  return { sandbox, pid };
}

test('the time that a parser waits for the processor does not count against its file', async () => {
  const { sandbox, pid } = await started(2000);
  process.kill(pid, 'SIGSTOP');
  const parsed = sandbox.run('syntax', () => [data]);
  await sleep(2500);
  process.kill(pid, 'SIGCONT');
  expect(await parsed).toEqual({ schema: 's' });
});

test('a parser that spins is ended at its limit, and the next file is read', async () => {
  const { sandbox } = await started(2000);
  const spun = sandbox.run('validate', () => endless);
  await expect(spun).rejects.toMatchObject({ message: 'it takes longer than 2 s', pastLimit: true });
  expect(await sandbox.run('syntax', () => [data])).toEqual({ schema: 's' });
});

test('a file that is being parsed when the box is shut down is not taken for a damaged one', async () => {
  const { sandbox, pid } = await started(60_000);
  const failure = sandbox.run('validate', () => endless).catch((error) => error);
  await sleep(0);
  process.kill(pid, 'SIGTERM');
  expect(await failure).not.toBeInstanceOf(Unreadable);
  expect((await failure).message).toBe('The box is stopping.');
});

test('a parser is the first to go when memory runs out, and its file is then read by another', async () => {
  const { sandbox, pid } = await started(60_000);
  expect(readFileSync(`/proc/${pid}/oom_score_adj`, 'utf8')).toBe('1000\n');
  process.kill(pid, 'SIGSTOP');
  const parsed = sandbox.run('syntax', () => [data]);
  await sleep(0);
  process.kill(pid, 'SIGKILL');
  expect(await parsed).toEqual({ schema: 's' });
});

test('a box with room for one decoder of HEIC keeps one, and draws every photo', async () => {
  const sandboxes = [1, 2, 3].map(() => new Sandbox({ time: 60_000, memory: totalmem() }));
  onTestFinished(() => sandboxes.forEach((sandbox) => sandbox.stop()));
  const drawn = await Promise.all(
    [...sandboxes, ...sandboxes].map((sandbox) =>
      sandbox.run('picture', () => [sample('photo.heic'), 'image/heic', 0]),
    ),
  );
  expect(drawn).toEqual(Array(6).fill({ size: { width: 96, height: 64 } }));
  const count = ['-c', '-P', String(process.pid), '-f', 'sandbox/child'];
  await expect.poll(() => spawnSync('pgrep', count, { encoding: 'utf8' }).stdout).toBe('1\n');
});

test('a parser that is busy dies with the box', async () => {
  const script = `
    const { Sandbox } = await import(${JSON.stringify(new URL('./sandbox.ts', import.meta.url).href)});
    const sandbox = new Sandbox({ time: 60_000, memory: 2 ** 30 });
    await sandbox.run('syntax', () => [${JSON.stringify(data)}]);
    void sandbox.run('validate', () => ${JSON.stringify(endless)});
    setImmediate(() => console.log('busy'));`;
  const box = spawn(process.execPath, ['--input-type=module', '-e', script]);
  onTestFinished(() => box.kill('SIGKILL'));
  await once(box.stdout, 'data');
  const pid = newestChild(box.pid);
  expect(pid).not.toBe(box.pid);
  box.kill('SIGKILL');
  const commandLine = () => Promise.try(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')).catch(() => '');
  await expect.poll(commandLine).toBe('');
});

test('one who asks for many files goes behind the others after each', async () => {
  const { sandbox } = await started(60_000);
  const order = [];
  const ask = (asker) => sandbox.run('syntax', () => [data], { asker }).then(() => order.push(asker));
  await Promise.all(['many', 'many', 'many', 'one', 'other'].map(ask));
  expect(order).toEqual(['many', 'one', 'other', 'many', 'many']);
});

test("one asker's slow files hold up no other asker", async () => {
  const sandbox = new Sandbox({ time: 600_000, memory: 2 ** 30 }, { processes: 2 });
  const slow = [1, 2].map(() => sandbox.run('validate', () => endless, { asker: 'slow' }).catch((error) => error));
  expect(await sandbox.run('syntax', () => [data], { asker: 'quick' })).toEqual({ schema: 's' });
  sandbox.stop();
  for (const error of await Promise.all(slow)) expect(error.message).toBe('The box is stopping.');
});
