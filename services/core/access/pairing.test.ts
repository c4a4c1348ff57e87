import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { EVERYTHING, HOUR, startBox } from '../../../test/support/box.ts';

const asking = (token) => ({ name: 'Laptop', role: 'claude', token_sha256: hash('sha256', token) });

test('pairing gives what the owner chose, and unanswered requests are capped and expire', async () => {
  const box = await startBox({ files: { '/docs/a': 'a', '/tax': 't' } });
  const stranger = box.as(undefined);
  const { pairing_id, code } = await stranger.call('pairing/request', asking('nas_lease_mine'));
  const agent = box.as('nas_lease_mine');
  await agent.fails('files/list', {}, 'unauthenticated');
  const [gate] = (await box.owner.call('operator/gates/list')).gates;
  expect(gate).toMatchObject({ kind: 'pairing', code, role: 'claude', intent: 'Laptop' });
  await box.owner.fails('operator/gates/approve', { gate_id: gate.gate_id }, 'invalid_request');
  await box.owner.call('operator/gates/approve', {
    gate_id: gate.gate_id,
    grants: [{ path: '/docs', actions: ['read'] }],
    ttl: '2h',
  });
  expect([await stranger.call('pairing/status', { pairing_id }), await agent.names('/')]).toEqual([
    { status: 'approved' },
    ['docs'],
  ]);

  const waiting = [];
  for (let count = 0; count < 5; count++) waiting.push(await stranger.call('pairing/request', asking(`t${count}`)));
  await stranger.fails('pairing/request', asking('more'), 'rate_limited');
  await box.wait(3 * HOUR);
  expect((await stranger.call('pairing/status', { pairing_id: waiting[0].pairing_id })).status).toBe('expired');
  await agent.fails('files/list', {}, 'lease_expired');
  await stranger.call('pairing/request', asking('more'));
});

test("a run starts clean from the owner's lease only, and its end keeps its work", async () => {
  const box = await startBox({ files: { '/mail': 'm' } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const root = await box.agent();
  const start = async (from) => box.as((await from.call('leases/start_run')).token);
  const tainted = async (user) => (await user.call('leases/show')).tainted;
  const [first, second] = [await start(root), await start(root)];
  await first.read('/mail');
  const child = box.as((await first.call('leases/attenuate', { grants: EVERYTHING })).token);
  expect(await Promise.all([first, await start(first), child, second, root].map(tainted))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);

  await first.write({ '/a': 'a' });
  for (const run of [first, second]) await run.call('leases/end_run');
  await child.fails('files/list', {}, 'lease_expired');
  await root.fails('leases/end_run', {}, 'invalid_request');
  const { branches } = await box.owner.call('branches/list');
  expect(branches.filter(({ unmerged }) => unmerged)).toHaveLength(1);
});
