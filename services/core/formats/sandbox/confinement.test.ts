import { once } from 'node:events';
import { copyFileSync, existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../../../test/support/box.ts';
import { whyNoBubblewrap, wrapped } from './bubblewrap.ts';
import { startConfined } from './confinement.ts';
import { Sandbox } from './sandbox.ts';
import { execa } from 'execa';

/** Tries a file, a folder and a server of this test's, and says which of them it reached. */
async function intruder() {
  const dir = scratch();
  writeFileSync(join(dir, 'ledger.db'), 'secret');
  const visits = [];
  const server = createServer((_, response) => response.end()).on('connection', () => visits.push(1));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const script = `
    const [fs, dir] = [require('node:fs'), ${JSON.stringify(dir)}];
    const tries = {
      read: () => fs.readFileSync(dir + '/ledger.db'),
      list: () => fs.readdirSync(dir),
      write: () => fs.writeFileSync(dir + '/planted', ''),
      sqlite: () => new (require('node:sqlite').DatabaseSync)(dir + '/planted.db'),
      fetch: () => fetch('http://127.0.0.1:${port}'),
      connect: () => require('node:events').once(require('node:net').connect(${port}, '127.0.0.1'), 'connect'),
    };
    Promise.all(Object.entries(tries).map(([name, work]) => Promise.try(work).then(() => name, () => [])))
      .then((reached) => (process.send ?? console.log).call(process, reached.flat().join(' ')))
      .then(() => process.send || process.exit());`;
  return { script, visits, planted: () => existsSync(join(dir, 'planted')) };
}

test('an unconfined process reaches all that the other tests try', async () => {
  const { script } = await intruder();
  expect((await execa(process.execPath, ['-e', script])).stdout).toBe('read list write sqlite fetch connect');
});

test("without bubblewrap, a parser's JavaScript reaches no file and no server", async () => {
  const { script, visits, planted } = await intruder();
  const { child } = startConfined(['-e', script], { bubblewrap: false, nice: 0 });
  onTestFinished(() => void child.kill());
  expect((await once(child, 'message'))[0]).toBe('');
  expect([visits, planted()]).toEqual([[], false]);
});

test('bubblewrap alone keeps a program from every file and server', async () => {
  expect(await whyNoBubblewrap()).toBeUndefined();
  const { script, visits, planted } = await intruder();
  const [program, ...words] = wrapped([process.execPath, '-e', script], []);
  expect((await execa(program, words)).stdout).toBe('');
  expect([visits, planted()]).toEqual([[], false]);
});

test("a job's native code cannot open a file that it was not given", async () => {
  const path = join(scratch(), 'private.jpg');
  copyFileSync(new URL('../../../../test/samples/media/photo.jpg', import.meta.url), path);
  const sandbox = new Sandbox({ time: 50_000, memory: 2 ** 30 });
  onTestFinished(() => sandbox.stop());
  // libvips takes a path as well as bytes.
  await expect(sandbox.run('picture', () => [path, 'image/jpeg', 0])).rejects.toThrow(/file is missing/);
});
