import { expect, test } from 'vitest';
import { DAY, lines, startBox } from '../../../test/support/box.ts';

test('a proposal carries its diff, intent and what the run read', async () => {
  const box = await startBox({ files: { '/a': 'source', '/b': 'old\n' } });
  const agent = await box.agent();
  await agent.read('/a');
  await agent.write({ '/b': 'new\n' }, { intent: 'Tidy' });
  const status = async () => (await agent.call('files/list', { path: '/b' })).entries[0].review_status;
  expect(await status()).toBe('unreviewed');
  const { proposal_id, commit } = await agent.propose();
  expect(await agent.call('proposals/show', { proposal_id, patch: true })).toMatchObject({
    status: 'merged',
    commit,
    intent: 'Tidy',
    changes: [{ path: '/b', patch: expect.stringContaining('-old\n+new') }],
    provenance: { run_id: agent.lease.run_id, principal: 'owner', reads: { files: 1, bytes: 6, paths: ['/a'] } },
  });
  expect(await status()).toBe('auto_merged');
  expect(await agent.propose()).toMatchObject({ commit, notice: expect.stringContaining('nothing to merge') });
  await agent.fails('proposals/create', { checks: ['nonsense'] }, 'invalid_request');
});

test('the default rule gates what deletes, empties, changes much, runs code or is tainted', async () => {
  const many = (text, length) =>
    Object.fromEntries(Array.from({ length }, (_, index) => [`/m/${index}`, text + index]));
  const box = await startBox({ files: { '/a': 'a', '/mail/m': 'm', ...many('old', 51) } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  for (const [code, work] of [
    ['deletes', (agent) => agent.delete('/a')],
    ['deletes', (agent) => agent.write({ '/a': '' })],
    ['many_files', (agent) => agent.write(many('new', 51))],
    ['moves', (agent) => agent.move('/m', '/n')],
    ...['/r/.git/hooks/pre-commit', '/r/.git/config', '/.Claude/settings.json'].map((path) => [
      'runs_code',
      (agent) => agent.write({ [path]: 'x' }),
    ]),
    ['tainted', async (agent) => agent.write({ '/a': await agent.read('/mail/m') })],
  ]) {
    const agent = await box.agent();
    await work(agent);
    const { gate_id } = await agent.gated();
    expect((await box.owner.call('operator/gates/show', { gate_id })).reason_codes).toEqual([code]);
  }
  const agent = await box.agent();
  await agent.write({ ...many('new', 50), '/temporary': 't' });
  await agent.delete('/temporary');
  expect((await agent.propose()).status).toBe('merged');
});

test("taint holds for a lease's family until a person clears it", async () => {
  const box = await startBox({ files: { '/mail/m': 'm' } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const agent = await box.agent();
  await agent.bytes('/mail/m');
  const child = box.as(
    (await agent.call('leases/attenuate', { grants: [{ path: '/out', actions: ['write', 'propose'] }] })).token,
  );
  await box.approve(await (await child.write({ '/out/a': 'a' })).gated());
  expect((await (await agent.write({ '/b': 'b' })).propose()).status).toBe('merged');
});

test('a pending gate freezes its paths, lets other work merge, and approves only what was shown', async () => {
  const box = await startBox({ files: { '/a': 'a', '/b': 'b' } });
  const agent = await box.agent({ ttl: '60d' });
  await agent.call('checkpoints/create', { name: 'start' });
  await agent.delete('/a');
  await agent.write({ '/new/one': '1' });
  const gate = await agent.gated();
  expect((await agent.gated()).gate_id).toBe(gate.gate_id);
  expect((await agent.fails('files/write', { path: '/a', content: 'x' }, 'gate_required')).details.gate_id).toBe(
    gate.gate_id,
  );
  await agent.fails('files/delete', { path: '/new', recursive: true }, 'gate_required');
  await agent.fails('checkpoints/restore', { name: 'start' }, 'gate_required');
  await (await agent.write({ '/new/two': '2' })).propose();
  expect(await box.main()).toEqual({ '/a': 'a', '/b': 'b', '/new/two': '2' });

  await box.wait(10 * DAY);
  await agent.delete('/b');
  await box.owner.fails('operator/gates/approve', { gate_id: gate.gate_id }, 'invalid_request');
  await box.owner.fails('operator/gates/approve', { gate_id: gate.gate_id, commit: 'other' }, 'stale_read');
  await box.restart();
  await box.approve(gate);
  expect(await box.main()).toEqual({ '/b': 'b', '/new/one': '1', '/new/two': '2' });
  expect(await agent.diff()).toEqual(['deleted /b']);
  await expect(box.approve(gate)).rejects.toThrow(/already approved/);
});

test('approval is checked afresh against main', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const agent = await box.agent();
  await agent.delete('/a');
  const gate = await agent.gated();
  await box.seed({ '/a': 'edited meanwhile' });
  await expect(box.approve(gate)).rejects.toMatchObject({ body: { code: 'merge_conflict' } });
  expect(await box.resolve(gate, '/a', 'branch')).toMatchObject({ status: 'pending', gate_id: gate.gate_id });
  await box.approve(gate);
  expect(await box.main()).toEqual({});
});

test('denied changes leave the branch and are kept as a checkpoint; withdrawn ones stay', async () => {
  const box = await startBox({ files: { '/d/a': 'a' } });
  const agent = await box.agent();
  await agent.delete('/d');
  await agent.write({ '/n/one': '1' });
  await agent.call('proposals/withdraw', { proposal_id: (await agent.gated()).proposal_id });
  const { gate_id, proposal_id } = await agent.gated();
  await agent.write({ '/n/two': '2' });
  await box.owner.call('operator/gates/deny', { gate_id, reason: 'Keep it' });
  expect(await agent.tree()).toEqual({ '/d/a': 'a', '/n/two': '2' });
  expect((await agent.call('leases/show')).gates).toMatchObject([
    { status: 'denied', reason: 'Keep it' },
    { status: 'withdrawn' },
  ]);
  expect(await agent.call('proposals/show', { proposal_id })).toMatchObject({ status: 'denied', reason: 'Keep it' });
  await box.sweep();
  await agent.call('checkpoints/restore', { name: `denied-${proposal_id}` });
  expect(await agent.tree()).toEqual({ '/n/one': '1' });
});

test('a gate that nobody answers lapses after 30 days, and the work is kept', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const agent = await box.agent({ ttl: '60d' });
  await agent.delete('/a');
  await agent.gated();
  await box.wait(31 * DAY);
  expect((await box.owner.call('operator/gates/list')).gates).toEqual([]);
  expect(await agent.diff()).toEqual(['deleted /a']);
});

test('a folder deleted twice has two entries, and restoring never overwrites', async () => {
  const box = await startBox();
  for (const name of ['a', 'b']) {
    await box.seed({ [`/trip/${name}`]: name, '/trip/sub/x': name });
    await box.change((other) => other.delete('/trip'));
  }
  const [second, first] = await box.trash();
  expect([first, second]).toMatchObject([
    { path: '/trip', files: 2 },
    { path: '/trip', files: 2 },
  ]);
  await box.owner.call('operator/trash/restore', { path: '/trip/sub/x', to: '/x' });
  await box.owner.call('operator/trash/restore', { entry_id: first.entry_id });
  await box.owner.fails('operator/trash/restore', { entry_id: second.entry_id, path: '/trip/sub/x' }, 'already_exists');
  await box.owner.call('operator/trash/restore', { entry_id: second.entry_id, to: '/trip2' });
  expect(await box.main()).toEqual({
    '/trip/a': 'a',
    '/trip/sub/x': 'a',
    '/trip2/b': 'b',
    '/trip2/sub/x': 'b',
    '/x': 'b',
  });
  expect(await box.trash()).toEqual([]);
});

test('a clock that jumps a year ahead at boot does not empty the trash', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  await box.change((other) => other.delete('/a'));
  box.setClock(365 * DAY);
  await box.restart();
  await box.sweep();
  await box.owner.call('operator/trash/restore', { path: '/a' });
  expect(await box.main()).toEqual({ '/a': 'a' });
});

test('reverting a merge undoes all of it, and keeps later work', async () => {
  const box = await startBox({ files: { '/a': lines(20), '/b': 'b', '/c': 'c' } });
  const { commit } = await box.change(async (other) => {
    await other.write({ '/a': lines(20, { 2: 'run' }), '/new/n': 'n' });
    await other.delete('/b');
    await other.move('/c', '/d');
  });
  await box.seed({ '/a': lines(20, { 2: 'run', 19: 'later' }) });
  await box.owner.call('operator/commits/revert', { commit });
  expect(await box.main()).toEqual({ '/a': lines(20, { 19: 'later' }), '/b': 'b', '/c': 'c' });
  expect((await box.trash())[0].path).toBe('/new');

  const overwritten = await box.seed({ '/b': 'b2' });
  await box.seed({ '/b': 'b3' });
  await box.owner.fails('operator/commits/revert', { commit: overwritten.commit }, 'merge_conflict');
});
