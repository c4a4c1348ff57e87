/** A server in a process of its own, which a test can kill. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { EVERYTHING, User } from './box.ts';
import { CHECKOUT } from './cli.ts';

const NODE_COMPILE_CACHE = join(CHECKOUT, '.cache/compiled');

export async function processBox(data, ...flags) {
  let server;
  let url;
  const as = (token) => new User(() => url, token);
  const box = {
    async start() {
      const words = [join(CHECKOUT, 'dist/cli/main.js'), 'serve', '--data', data, '--port', '0', ...flags];
      server = execa(process.execPath, words, { reject: false, env: { NODE_COMPILE_CACHE } });
      const said = await Promise.race([
        once(server.stdout, 'data'),
        server.then(({ stderr }) => Promise.reject(new Error(stderr))),
      ]);
      [url] = /http:\S+/.exec(String(said));
    },
    kill: () => (server.kill('SIGKILL'), server),
    stop: () => (server.kill(), server),
    async hire(request) {
      const lease = await box.owner.call('operator/leases/create', { role: 'cleo', grants: EVERYTHING, ...request });
      return Object.assign(as(lease.token), { lease });
    },
  };
  await box.start();
  onTestFinished(box.kill);
  return Object.assign(box, { owner: as(readFileSync(join(data, 'operator.token'), 'utf8').trim()) });
}
