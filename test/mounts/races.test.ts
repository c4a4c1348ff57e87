/** Calls that arrive at an awkward moment. The kernel cannot be made to time them, so they go straight to the file system. */
import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../../services/api/client.ts';
import { FileSystem } from '../../services/gateways/mount/filesystem.ts';
import { Link } from '../../services/gateways/mount/link.ts';
import { Session } from '../../services/gateways/mount/linux/session.ts';
import { scratch, startBox } from '../support/box.ts';

vi.setConfig({ testTimeout: 60_000 });

const big = randomBytes(2 * 2 ** 20);

async function start(files, onLost = async () => undefined) {
  const box = await startBox();
  await box.import(files);
  const agent = await box.agent();
  const link = await Link.open(new Client(agent.url(), agent.token), undefined);
  const fs = new FileSystem(link, { readOnly: false, sync: false, spoolDir: scratch(), onLost });
  onTestFinished(() => fs.close());
  return { agent, fs };
}

async function changed(fs) {
  const node = await fs.lookUp(fs.tree.root, 'big');
  const fd = await fs.open(node, constants.O_RDWR);
  await fs.write(fd, Buffer.from('mine'), 0);
  return { node, fd };
}

test('a write waits while a refused change to its file is being kept, and the mount goes on', async () => {
  const keeping = Promise.withResolvers();
  const order = [];
  const { agent, fs } = await start({ '/big': big }, async () => {
    keeping.resolve();
    await setTimeout(50);
    order.push('kept');
  });
  const { fd } = await changed(fs);
  await agent.bytes('/big');
  await agent.put('/big', randomBytes(100));
  const synced = fs.fsync(fd).catch(({ code }) => code);
  await keeping.promise;
  await fs.write(fd, Buffer.from('more'), 4);
  expect([order, await synced]).toEqual([['kept'], 'ESTALE']);
});

test('a file that is truncated by name while its last change is on its way gets both', async () => {
  const { agent, fs } = await start({ '/big': big });
  const { node, fd } = await changed(fs);
  fs.release(fd);
  await fs.truncate(node, 10);
  await fs.fsync();
  expect(Buffer.from(await agent.bytes('/big'))).toEqual(Buffer.concat([Buffer.from('mine'), big.subarray(4, 10)]));
});

test('a folder that is opened anew for each page, as by an NFS server, skips no name when earlier ones go', async () => {
  const names = [...'abcdefg'];
  const { fs } = await start(Object.fromEntries(names.map((name) => [`/${name}`, name])));
  const session = new Session(fs, { dir: '', servedAs: 1000 });
  const seen = [];
  const ROW_BYTES = 160;
  for (let [fd, position] = [1, 0]; ; fd++) {
    const [row] = await session.answer(1, { op: 'readdir', fd, position, size: ROW_BYTES });
    if (row.length === 0) break;
    position = row.readUInt32LE(136);
    const name = row.toString('utf8', 152, 152 + row.readUInt32LE(144));
    seen.push(name);
    if (names.includes(name)) await session.answer(1, { op: 'remove', name });
  }
  expect(seen).toEqual(['.', '..', ...names]);
});
