import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { processBox } from '../support/process-box.ts';
import { smallDisk } from '../support/small-disk.ts';
import { startWriters } from '../support/writers.ts';

test('a disk that another program fills to the last byte gives a clear error, and loses nothing', async () => {
  const data = scratch();
  await smallDisk(data, '160m');
  const box = await processBox(data);
  const [writer] = await startWriters(1, box.hire);
  await writer.agent.write({ '/unmerged': 'work' });
  await execa('dd', ['if=/dev/zero', `of=${join(data, 'other')}`, 'bs=1M'], { reject: false });
  const refusal = await writer.agent.fails('files/write', { path: '/more', content: 'more' }, 'quota_exceeded');
  expect(refusal.message).toContain('free space');
  await writer.agent.fails('proposals/create', {}, 'quota_exceeded');
  await box.kill();

  rmSync(join(data, 'other'));
  await box.start();
  await writer.expectNothingLost();
  await writer.once();
  expect(await box.owner.read('/unmerged')).toBe('work');
  await box.owner.expectClean();
});

test('a disk that fails and turns read-only gives a clear error, still serves, and loses nothing', async () => {
  vi.spyOn(console, 'error').mockImplementation(() => undefined);
  const photo = randomBytes(100_000);
  let disk;
  const prepare = async (data) => (disk = await smallDisk(join(data, 'store/blobs'), '16m'));
  const box = await startBox({ prepare, files: { '/photo': photo } });
  const agent = await box.agent();
  await disk.remount('ro');
  await expect(agent.put('/photo', randomBytes(100_000))).rejects.toMatchObject({
    body: { code: 'storage_unavailable', retryable: true, message: expect.stringContaining('check the disks') },
  });
  expect((await agent.bytes('/photo')).equals(photo)).toBe(true);
  await disk.remount('rw');
  await agent.put('/copy', photo);
  await agent.propose();
  await box.owner.expectClean();
});
