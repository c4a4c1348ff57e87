import { expect, test } from 'vitest';
import { DAY, HOUR, startBox } from '../../test/support/box.ts';

test("promise 1: main changes only by a merge, even for the owner's credential", async () => {
  const box = await startBox({ files: { '/a.md': 'one' } });
  const agent = await box.agent();
  for (const user of [agent, box.owner]) {
    for (const [name, request] of [
      ['files/write', { path: '/a.md', content: 'x' }],
      ['files/edit', { path: '/a.md', old_text: 'one', new_text: 'x' }],
      ['files/delete', { path: '/a.md' }],
      ['files/move', { from: '/a.md', to: '/b.md' }],
      ['files/mkdir', { path: '/d' }],
      ['checkpoints/restore', { name: 'x' }],
      ['branches/discard', {}],
    ]) {
      await user.fails(name, { ...request, branch: 'main' }, 'protected_tree');
    }
    await expect(user.put('/a.md', 'x', { branch: 'main' })).rejects.toMatchObject({
      body: { code: 'protected_tree' },
    });
  }
  await box.owner.fails('files/write', { path: '/a.md', content: 'x' }, 'protected_tree');
  await agent.write({ '/a.md': 'two' });
  expect(await box.main()).toEqual({ '/a.md': 'one' });
  await agent.propose();
  expect(await box.main()).toEqual({ '/a.md': 'two' });
});

test('promise 2: a merge is one atomic commit that records its run, lease and principal', async () => {
  const files = (text) => Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`/f${index}`, text]));
  const box = await startBox({ files: files('old') });
  const agent = await box.agent({ run_id: 'run-7' });
  await agent.write(files('newer'));
  let done = false;
  const merging = agent.propose({ intent: 'Refresh' }).finally(() => (done = true));
  while (!done) {
    const { entries } = await box.owner.call('files/list', { path: '/' });
    expect(new Set(entries.map(({ size }) => size)).size).toBe(1);
  }
  const { commits } = await box.owner.call('operator/commits/list');
  expect(commits).toHaveLength(2);
  const { commit } = await merging;
  expect(commits[0]).toMatchObject({
    commit,
    run_id: 'run-7',
    lease_id: agent.lease.lease_id,
    principal: 'owner',
    intent: 'Refresh',
  });
});

test("promise 3: snapshots and the trash are the owner's, and history shows a lease nothing deleted before it", async () => {
  const box = await startBox();
  const { commit } = await box.seed({ '/gone.md': 'secret', '/kept.md': 'kept', '/emptied.md': 'secret' });
  await box.change(async (other) => (await other.write({ '/emptied.md': '' })).delete('/gone.md'));
  await box.seed({ '/gone.md': 'a new file' });
  const agent = await box.agent();
  for (const name of ['trash/list', 'trash/restore', 'commits/list', 'commits/revert']) {
    await agent.fails(`operator/${name}`, {}, 'forbidden');
  }
  await agent.fails('branches/create', { name: 'past', from: commit }, 'not_found');
  for (const path of ['/gone.md', '/emptied.md']) await agent.fails('files/read', { path, commit }, 'not_found');
  expect(await agent.tree({ commit })).toEqual({ '/kept.md': 'kept' });
  expect(await box.owner.read('/gone.md', { commit })).toBe('secret');
});

test('promise 4: a deletion or overwrite is recoverable for the trash window, and then freed', async () => {
  const box = await startBox();
  const { commit } = await box.seed({ '/a.md': 'first', '/b.md': 'b', '/c.md': 'c' });
  await box.change(async (other) => {
    await other.write({ '/a.md': 'second' });
    await other.delete('/b.md');
    await other.delete('/c.md');
  });
  await box.wait(7 * DAY - HOUR);
  await box.owner.call('operator/trash/restore', { path: '/b.md' });
  await box.owner.call('operator/commits/restore', { commit, path: '/a.md' });
  expect(await box.main()).toEqual({ '/a.md': 'first', '/b.md': 'b' });
  await box.wait(2 * HOUR);
  expect(await box.trash()).toEqual([]);
  await box.wait(8 * DAY);
  await box.owner.fails('files/read', { path: '/c.md', commit }, 'evidence_expired');
  expect(await box.main()).toEqual({ '/a.md': 'first', '/b.md': 'b' });
});

test('promise 5: a conflict stops the whole merge and is reported', async () => {
  const box = await startBox({ files: { '/a.md': 'base\n' } });
  const agent = await box.agent();
  await agent.write({ '/a.md': 'branch\n', '/harmless.md': 'x' });
  await box.seed({ '/a.md': 'main\n' });
  expect((await agent.conflicted()).conflicts).toEqual([{ path: '/a.md', kind: 'content' }]);
  expect(await box.main()).toEqual({ '/a.md': 'main\n' });
  expect(await agent.read('/a.md')).toBe('branch\n');
});

test('promise 6: every branch has a TTL and a quota', async () => {
  const box = await startBox();
  const agent = await box.agent({ ttl: '30d', quota_bytes: 1000 });
  const [first] = (await agent.call('branches/list')).branches;
  expect(Date.parse(first.expires_at) - Date.now()).toBeCloseTo(48 * HOUR, -5);
  await agent.write({ '/a': 'x'.repeat(600) });
  await agent.fails('files/write', { path: '/b', content: 'x'.repeat(600) }, 'quota_exceeded');
  await agent.fails('branches/create', { name: 'big', quota_bytes: '1 MB' }, 'forbidden');
  await box.wait(49 * HOUR);
  await agent.fails('files/list', { path: '/', branch: first.branch }, 'not_found');
  expect(await box.owner.call('branches/create', { name: 'mine' })).toMatchObject({ quota_bytes: 10 * 2 ** 30 });
});

test('promise 7: what is outside a lease does not exist for it', async () => {
  const files = { '/docs/a.md': 'a', '/docs/SECRET/x.md': 'SECRET', '/SECRET2/y.md': 'SECRET', '/docs2/SECRET': 's' };
  const box = await startBox({ files });
  const agent = await box.agent({
    grants: [{ path: '/docs', actions: ['write', 'propose'] }],
    exclude: ['/docs/SECRET'],
  });
  for (const [name, extra] of [['files/read'], ['files/list'], ['files/delete']]) {
    const errors = [];
    for (const path of [
      '/docs/SECRET/x.md',
      '/SECRET2/y.md',
      '/docs2/SECRET',
      '/docs2/SECRET/z',
      '/nowhere',
      '/docs/missing',
    ]) {
      const { request_id, ...error } = await agent.fails(name, { path, ...extra }, 'not_found');
      errors.push(JSON.stringify(error).replaceAll(path, 'PATH'));
    }
    expect(new Set(errors).size).toBe(1);
  }
  await agent.fails('files/write', { path: '/SECRET2/new.md', content: '' }, 'not_found');
  await agent.fails('files/move', { from: '/docs/a.md', to: '/SECRET2/y.md' }, 'not_found');
  const replies = [await agent.tree(), await agent.fails('files/read', { path: '/docs/secret' }, 'not_found')];
  await box.seed({ '/docs/SECRET/new.md': 'SECRET' });
  replies.push(
    await agent.call('branches/update'),
    await agent.delete('/docs'),
    await agent.call('branches/diff', { patch: true }),
  );
  const { proposal_id } = await agent.gated();
  replies.push(await agent.call('proposals/show', { proposal_id, patch: true }), await agent.call('leases/show'));
  expect(JSON.stringify(replies)).not.toContain('SECRET');
  const stranger = await box.agent();
  await stranger.fails('proposals/show', { proposal_id }, 'not_found');
  await stranger.fails('files/list', { path: '/', branch: agent.lease.branch }, 'not_found');
});
