import { expect, test, vi } from 'vitest';
import { DAY, HOUR, startBox } from '../../../test/support/box.ts';

test('of N attempts at a task, one merges and the rest are discarded', async () => {
  const box = await startBox();
  const agent = await box.agent();
  await agent.write({ '/shared': 'start' });
  const { attempts } = await agent.call('branches/create', { name: 'try', from: agent.lease.branch, attempts: 3 });
  for (const branch of attempts) await agent.write({ [`/${branch}`]: branch }, { branch });
  const outcomes = await Promise.allSettled(attempts.slice(1).map((branch) => agent.propose({ branch })));
  expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  expect(Object.keys(await box.main())).toHaveLength(2);
  expect((await agent.call('branches/list')).branches).toHaveLength(2);
  expect((await box.owner.call('operator/branches/ended')).branches).toHaveLength(2);
  expect(await agent.tree()).toEqual(await box.main());
});

test('a lease has a cap on branches', async () => {
  const agent = await (await startBox()).agent();
  await agent.call('branches/create', { name: 'many', attempts: 31 });
  await agent.fails('branches/create', { name: 'more' }, 'quota_exceeded');
  await agent.call('branches/discard', { branch: 'many/1' });
  await agent.fails('branches/create', { name: 'many/2' }, 'already_exists');
  await agent.call('branches/create', { name: 'more' });
});

test("an expired branch's work is the owner's to recover for the trash window, and the lease starts a new run", async () => {
  const box = await startBox();
  const [agent, other] = [await box.agent({ ttl: '60d' }), await box.agent()];
  await agent.write({ '/work': 'w' });
  await other.write({ '/lost': 'l' });
  expect((await box.owner.call('branches/list')).branches).toMatchObject([{ unmerged: 1 }, { unmerged: 1 }]);
  await box.wait(49 * HOUR);
  expect(await agent.call('files/list', { path: '/' })).toEqual({
    entries: [],
    notice: expect.stringContaining('new run'),
  });
  await box.wait(6 * DAY);
  await box.owner.call('operator/branches/recover', { branch: agent.lease.branch });
  await box.owner.propose();
  expect(await box.main()).toEqual({ '/work': 'w' });
  await box.wait(2 * DAY);
  await box.owner.fails('operator/branches/recover', { branch: other.lease.branch }, 'not_found');
  await box.wait(8 * DAY);
  expect((await box.core().engine.inventory()).filter(({ fork }) => fork)).toEqual([]);
});

test('rewriting a file does not eat the quota, though a checkpoint holds its share', async () => {
  const agent = await (await startBox()).agent({ quota_bytes: '1kB' });
  for (const letter of 'abcde') {
    await agent.write({ '/a': letter.repeat(700) });
    await agent.read('/a');
  }
  await agent.call('checkpoints/create', { name: 'held' });
  await agent.fails('files/write', { path: '/a', content: 'f'.repeat(700) }, 'quota_exceeded');
  await agent.call('checkpoints/delete', { name: 'held' });
  await agent.write({ '/a': 'f'.repeat(700) });
});

test('writes are committed once the branch is quiet, and only the newest automatic snapshot is kept', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const snapshots = async () => (await box.core().engine.inventory()).find(({ fork }) => fork).snapshots;
  await agent.write({ '/a': '1', '/b': '1' });
  expect(await snapshots()).toEqual([]);
  await vi.waitFor(async () => expect(await snapshots()).toHaveLength(1), 20_000);
  const [first] = await snapshots();
  await agent.write({ '/a': '2' });
  await vi.waitFor(async () => expect(await snapshots()).not.toContain(first), 30_000);
  expect(await snapshots()).toHaveLength(1);
});

test('an idle branch moves up to main, and a stale write is refused rather than lost', async () => {
  const box = await startBox({ files: { '/read': '0', '/unread': '0', '/removed': '0' } });
  const agent = await box.agent();
  await agent.read('/read');
  await agent.read('/removed');
  await box.change(async (other) => (await other.write({ '/read': '1', '/unread': '1' })).delete('/removed'));
  await box.wait(HOUR);
  await agent.write({ '/unread': '2' });
  await agent.fails('files/write', { path: '/read', content: '2' }, 'stale_read');
  await agent.fails('files/delete', { path: '/read' }, 'stale_read');
  await agent.fails('files/write', { path: '/removed', content: '2' }, 'stale_read');
  expect(await agent.read('/read')).toBe('1');
  await agent.write({ '/read': '2', '/removed': '2' });
  await agent.write({ '/read': '3' });
});

test('a deletion in a branch survives a restart, and main keeps the file', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const agent = await box.agent();
  await agent.delete('/a');
  await box.restart();
  expect([await agent.tree(), await box.main()]).toEqual([{}, { '/a': 'a' }]);
});
