import { existsSync, renameSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { checkoutIn } from '../../../../test/support/checkout.ts';
import { Disk } from './disk.ts';

const mkdir = (agent, path) => agent.call('files/mkdir', { path });

/** The share takes main's change as far as the disk, and fails before it can record that. It then begins again as after a crash. */
async function interrupted(change, isOnDisk) {
  const box = await startBox({ files: { '/top/a/file': 'file', '/top/b/other': 'other' } });
  await box.change((agent) => mkdir(agent, '/top/empty'));
  const share = await checkoutIn(box);
  const { flush } = Disk.prototype;
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  const failing = vi.spyOn(Disk.prototype, 'flush').mockImplementation(async function (files) {
    if (isOnDisk((path) => existsSync(share.at(path)))) throw new Error('The power is out.');
    return flush.call(this, files);
  });
  await box.change(change);
  await share.pass([0]);
  expect(await share.state()).toMatchObject({ state: 'stuck' });
  return { box, share, resume: () => (failing.mockRestore(), share.pass([5000])) };
}

const MOVE = [(agent) => agent.move('/top/a/file', '/top/b/file'), (has) => has('/top/b/file')];

test.each([
  ['a move, and main moves the file back', ...MOVE, (agent) => agent.move('/top/b/file', '/top/a/file')],
  ['a move, and main deletes the file', ...MOVE, (agent) => agent.delete('/top/b/file')],
  [
    "a folder's move, and main moves it on",
    (agent) => agent.move('/top/a', '/top/c'),
    (has) => has('/top/c'),
    (agent) => agent.move('/top/c', '/top/d'),
  ],
  [
    'a new folder, and main renames it',
    (agent) => mkdir(agent, '/top/new'),
    (has) => has('/top/new'),
    (agent) => agent.move('/top/new', '/top/renamed'),
  ],
  [
    "a folder's removal, and main makes it again",
    (agent) => agent.delete('/top/empty'),
    (has) => !has('/top/empty'),
    (agent) => mkdir(agent, '/top/empty'),
  ],
])("a share that is cut off in %s does not undo that in the person's name", async (_, change, isOnDisk, next) => {
  const { box, share, resume } = await interrupted(change, isOnDisk);
  await box.change(next);
  const main = await box.main();
  await resume();
  await share.expectInStep();
  expect(await box.main()).toEqual(main);
});

test('what the person does to a file whose move was cut off still reaches main', async () => {
  const { box, share, resume } = await interrupted(...MOVE);
  await box.change((agent) => agent.move('/top/b/file', '/top/a/file'));
  share.save({ '/top/b/file': 'file, and hers' });
  renameSync(share.at('/top/b/other'), share.at('/top/a/other'));
  await resume();
  await share.expectInStep();
  expect(await box.main()).toMatchObject({ '/top/a/file': 'file, and hers', '/top/a/other': 'other' });
});
