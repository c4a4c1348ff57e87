import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, EVERYTHING, HOUR, startBox } from '../../../test/support/box.ts';

const grant = (path, ...actions) => ({ path, actions });

test('write implies read, read implies list, and ancestors show only the way in', async () => {
  const box = await startBox({ files: { '/a/list/f': 'f', '/a/read/f': 'f', '/a/write/f': 'f', '/a/x': 'x' } });
  const agent = await box.agent({ grants: ['list', 'read', 'write'].map((action) => grant(`/a/${action}`, action)) });
  expect([await agent.names('/'), await agent.names('/a')]).toEqual([['a'], ['list', 'read', 'write']]);
  expect(await agent.stat('/a/list/f')).not.toHaveProperty('sha256');
  await agent.fails('files/read', { path: '/a/list/f' }, 'forbidden');
  await agent.fails('files/write', { path: '/a/read/f', content: await agent.read('/a/read/f') }, 'forbidden');
  await agent.fails('files/delete', { path: '/a', recursive: true }, 'forbidden');
  await agent.fails('files/read', { path: '/a/x' }, 'not_found');
  await agent.write({ '/a/write/f': (await agent.read('/a/write/f')) + '!' });
  await agent.fails('proposals/create', {}, 'forbidden');
  const { entries } = await box.owner.call('operator/audit/list', { event: 'refusal', actor: agent.lease.lease_id });
  expect(entries.map(({ details }) => details.code)).toEqual([
    'forbidden',
    'not_found',
    'forbidden',
    'forbidden',
    'forbidden',
  ]);
});

test('a grant on a folder that does not exist yet can be filled and merged', async () => {
  const box = await startBox();
  const agent = await box.agent({ grants: [grant('/agents/cleo', 'write', 'propose')] });
  await (await agent.write({ '/agents/cleo/a': 'a' })).propose();
  expect(await box.main()).toEqual({ '/agents/cleo/a': 'a' });
});

test('a child lease is never wider, longer or richer, and spends its parent’s budget', async () => {
  const box = await startBox({ files: { '/d/a': 'a', '/d/hid': 'h' } });
  const parent = await box.agent({
    grants: [grant('/d', 'write')],
    exclude: ['/d/hid'],
    ttl: '1h',
    budgets: { write_bytes: 100 },
  });
  const grants = [grant('/d', 'write')];
  for (const wider of [
    { grants: [grant('/', 'read')] },
    { grants: [grant('/d', 'propose')] },
    { grants: [grant('/d/hid', 'read')] },
    { grants, ttl: '2h' },
    { grants, budgets: { write_bytes: 101 } },
    { grants, quota_bytes: '1 TB' },
    { grants, egress: ['example.com'] },
  ]) {
    await parent.fails('leases/attenuate', wider, 'forbidden');
  }
  const child = box.as((await parent.call('leases/attenuate', { grants })).token);
  expect(await child.tree()).toEqual({ '/d/a': 'a' });
  await child.write({ '/d/b': 'x'.repeat(70) });
  await child.fails('files/write', { path: '/d/b', content: '', branch: parent.lease.branch }, 'not_found');
  await parent.fails('files/write', { path: '/d/c', content: 'x'.repeat(70) }, 'budget_exhausted');
  await box.owner.call('operator/leases/revoke', { lease_id: parent.lease.lease_id });
  for (const user of [parent, child]) await user.fails('files/list', {}, 'lease_revoked');
});

test('budgets refill daily, and the rate limit says when to retry', async () => {
  const box = await startBox({ files: { '/a': '0123456789' } });
  const agent = await box.agent({ ttl: '30 days', budgets: { requests: 3, read_bytes: 15 } });
  const { headers } = await agent.client.send('/data/home/a');
  expect([headers.get('x-nas-requests-remaining'), headers.get('x-nas-bytes-remaining')]).toEqual(['2', '5']);
  await agent.fails('files/read', { path: '/a' }, 'budget_exhausted');
  await agent.names('/');
  expect((await agent.fails('files/list', {}, 'budget_exhausted')).retryable).toBe(false);
  await box.wait(DAY);
  await agent.read('/a');

  const hasty = await box.agent({ requests_per_minute: 2 });
  await Promise.all([hasty.names('/'), hasty.names('/')]);
  const refused = await fetch(`${box.url()}/v1/files/list`, { method: 'POST', headers: hasty.client.headers });
  expect([refused.status, (await refused.json()).error.retryable]).toEqual([429, true]);
  await box.wait(Number(refused.headers.get('retry-after')) * 1000);
  await hasty.names('/');
});

test('an expired lease stays expired when the clock is set back, and a slow clock extends none', async () => {
  const box = await startBox();
  const [expired, running] = [await box.agent({ ttl: '1h' }), await box.agent({ ttl: '3h' })];
  await box.wait(2 * HOUR);
  box.setClock(-365 * DAY);
  await box.restart();
  await expired.fails('files/list', {}, 'lease_expired');
  await running.names('/');
  await box.wait(2 * HOUR);
  await running.fails('files/list', {}, 'lease_expired');
});

test('more authority and egress come only through a gate', async () => {
  const box = await startBox({ files: { '/a/f': 'a', '/b/f': 'b' } });
  const agent = await box.agent({ grants: [grant('/a', 'read')], ttl: '1h' });
  const ask = async (wish) =>
    (await agent.fails('leases/request', { reason: 'Needed', ...wish }, 'gate_required')).details;
  await agent.fails('leases/request', { reason: 'Needed' }, 'invalid_request');
  const wider = await ask({ grants: [grant('/b', 'read')] });
  expect(await ask({ grants: [grant('/b', 'read')] })).toEqual(wider);
  await agent.fails('files/read', { path: '/b/f' }, 'not_found');
  await box.approve(wider);
  await box.approve(await ask({ egress: 'API.example.com' }));
  await box.approve(await ask({ ttl: '2 days' }));
  await box.owner.call('operator/gates/deny', { gate_id: (await ask({ grants: EVERYTHING })).gate_id });
  await box.wait(DAY);
  expect(await agent.read('/b/f')).toBe('b');
  const shown = await agent.call('leases/show');
  expect([shown.egress, shown.grants.length]).toEqual([['api.example.com'], 2]);
  expect(shown.gates.map(({ kind }) => kind)).toEqual(['authority', 'authority', 'egress', 'authority']);
});

test('revocation stops an upload that is under way', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const body = (async function* () {
    yield Buffer.alloc(100_000);
    await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  })();
  await expect(agent.client.send('/data/home/a', { method: 'PUT', body, duplex: 'half' })).rejects.toThrow(/revoked/);
  expect(await box.owner.tree({ branch: agent.lease.branch })).toEqual({});
});

test('a lease is bound to its tree, and no token is stored', async () => {
  const box = await startBox({ files: { '/a': 'home' } });
  await box.owner.call('operator/trees/create', { name: 'work' });
  const agent = await box.agent({ tree: 'work', idempotency_key: 'k' });
  expect(await agent.names('/')).toEqual([]);
  await expect(agent.bytes('/a')).rejects.toMatchObject({ status: 404 });
  for (const name of readdirSync(box.data).filter((file) => file.startsWith('ledger'))) {
    for (const { token } of [agent, box.owner]) expect(readFileSync(join(box.data, name)).includes(token)).toBe(false);
  }
});

test('the audit log is append-only, and tampering shows', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  expect(await box.owner.call('operator/audit/verify')).toMatchObject({ intact: true, entries: 2 });
  const { ledger } = box.core();
  expect(() => ledger.run('DELETE FROM audit')).toThrow(/append-only/);
  ledger.run('DROP TRIGGER audit_no_update');
  ledger.run(`UPDATE audit SET actor = 'nobody' WHERE id = 1`);
  expect(await box.owner.call('operator/audit/verify')).toMatchObject({ intact: false, broken_at: 1 });
});
