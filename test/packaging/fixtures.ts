import { execa, execaSync } from 'execa';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';

export const ROOT = path.resolve(import.meta.dirname, '../..');

/** For tests that download or install. */
export const SLOW = { timeout: 600_000 };

/** A folder that lasts for one test. The space in its name catches unquoted paths. */
export function scratch(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'nas packaging-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function onPath(command: string): string[] {
  const candidates = (process.env.PATH ?? '').split(path.delimiter).map((folder) => path.join(folder, command));
  return candidates.filter((file) => fs.existsSync(file));
}

/** A Node from 18 to 23, where the host has one. */
export const OLD_NODE = onPath('node').find((node) => /^v(1[89]|2[0-3])\./.test(execaSync(node, ['-v']).stdout));

/** PATH as a user has it: with the host's old Node first, if there is one. */
export const USER_ENV = { PATH: [path.dirname(OLD_NODE ?? process.execPath), process.env.PATH].join(path.delimiter) };

/** The working tree as a fresh git repository, so that no test disturbs the checkout's dist/ or node_modules/. */
export async function copyOfCheckout(): Promise<string> {
  const copy = scratch();
  const git = (...args: string[]) => execa('git', args, { cwd: copy });
  await git('init', '--quiet');
  await git('--work-tree', ROOT, 'add', '--all');
  await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--no-gpg-sign', '-m', 'Copy');
  await git('reset', '--hard');
  return copy;
}

/** Starts a server outside any checkout, asks for its status, and stops it. */
export async function expectToServe(command: string, args: string[]): Promise<void> {
  const cwd = scratch();
  const server = execa(command, [...args, '--data', 'data', '--port', '0'], { cwd, env: USER_ENV, reject: false });
  onTestFinished(() => void server.kill());

  const url = await new Promise<string>((resolve, reject) => {
    let output = '';
    server.stdout.on('data', (chunk) => {
      output += chunk;
      const match = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(output);
      if (match) resolve(match[0]);
    });
    void server.then(({ stderr }) => reject(new Error(`The server ended before it listened:\n${stderr}`)));
  });

  const headers = { 'content-type': 'application/json' };
  const reply = await fetch(`${url}/v1/box/status`, { method: 'POST', headers, body: '{}' });
  const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  expect(await reply.json()).toMatchObject({ name: expect.any(String), version, state: 'ready' });
  expect(fs.readdirSync(cwd)).toContain('data');

  server.kill('SIGTERM');
  expect((await server).exitCode).toBe(0);
}
