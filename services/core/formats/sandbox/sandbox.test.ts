import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Sandbox, Unreadable } from './sandbox.ts';

const data = { name: '/a.json', text: '{"$schema": "s"}' };
const endless = [
  { name: '/a.json', text: `"${'a'.repeat(60)}b"` },
  { name: '/s.json', text: JSON.stringify({ pattern: '^(a+)+$' }) },
];
const newestChild = () =>
  Number(execFileSync('pgrep', ['-n', '-P', String(process.pid), '-f', 'sandbox/child'], { encoding: 'utf8' }));

async function started(time) {
  const sandbox = new Sandbox({ time, memory: 2 ** 30 });
  onTestFinished(() => sandbox.stop());
  await sandbox.run('syntax', () => [data]);
  return { sandbox, pid: newestChild() };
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
