import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { MAIN } from './cli.ts';

export const eventually = (look, timeout = 20_000) => expect.poll(look, { timeout, interval: 100 });

/** Below the range that the kernel hands out, or any connection could take it before its server starts. Each worker has its own. */
export async function freePort() {
  for (;;) {
    const port = 20_000 + 1000 * (Number(process.env.VITEST_POOL_ID ?? 0) % 10) + randomInt(1000);
    const server = createServer().listen(port, '127.0.0.1');
    if (!(await once(server, 'listening').catch(() => false))) continue;
    await once(server.close(), 'close');
    return port;
  }
}

/** Shorthands for a folder that this process must not touch itself, since its own server is behind it. */
export function shellIn(dir) {
  const attempt = (script) =>
    execa('bash', ['-ec', `set -o pipefail; cd "$0"; ${script}`, dir], {
      reject: false,
      all: true,
      env: { LC_ALL: 'C.UTF-8' },
    });
  return {
    dir,
    async sh(script) {
      const { failed, all, stdout } = await attempt(script);
      expect(failed, all).toBe(false);
      return stdout;
    },
    /** The errno of a Node script's failure, or "ok". */
    async errno(code) {
      const script = `try { ${code}; console.log('ok') } catch (error) { console.log(error.errno === -122 ? 'EDQUOT' : error.errno === -116 ? 'ESTALE' : error.code) }`;
      return (await execa('sh', ['-c', 'cd "$0"; exec "$1" -e "$2"', dir, process.execPath, script])).stdout;
    },
  };
}

/** `nas mount`, for as long as the test runs. */
export async function mount(user, ...flags) {
  const home = mkdtempSync(join(tmpdir(), 'agent-nas-mount-'));
  const dir = join(home, 'work');
  const env = { NAS_URL: user.url(), NAS_TOKEN: user.token, XDG_STATE_HOME: home };
  const child = execa(process.execPath, [MAIN, 'mount', dir, ...flags], { env, reject: false });
  const isMounted = () => readFileSync('/proc/mounts', 'utf8').includes(dir);
  onTestFinished(async () => {
    child.kill();
    await child;
    await execa('fusermount3', ['-uz', dir], { reject: false });
    rmSync(home, { recursive: true, force: true });
  });
  const started = await Promise.race([once(child.stdout, 'data'), child]);
  expect(started.stderr).toBeUndefined();
  return { ...shellIn(dir), child, home, isMounted };
}
