/** Members who come, change and go, and whose request to pair is whose. */
import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { HOUR, startBox } from '../../../test/support/box.ts';

const password = 'a password of her own';
const on = (path) => [{ path, actions: ['write', 'propose'] }];

async function household() {
  const box = await startBox({ files: { '/ana/a': 'a', '/bob/b': 'b', '/bob/c': 'c', '/tax/t': 't' } });
  async function join(name, folders) {
    await box.owner.call('operator/people/add', { name, folders, new_password: password });
    const member = await box.signIn({ name, password });
    async function hire(path) {
      const lease = await member.call('operator/leases/create', { role: 'cleo', grants: on(path) });
      return Object.assign(box.as(lease.token), { lease });
    }
    return Object.assign(member, { hire });
  }
  const ask = (token, person) =>
    box.as().call('pairing/request', { name: 'Laptop', role: 'claude', person, token_sha256: hash('sha256', token) });
  return { box, join, ask };
}

const gatesOf = async (person, status) =>
  (await person.call('operator/gates/list', { status })).gates.map(({ gate_id }) => gate_id);

test('a new member with the name of one who was removed starts with an empty account', async () => {
  const { box, join } = await household();
  const first = await join('bob', ['/bob', '/tax']);
  const agent = await first.hire('/bob');
  const note = await agent.call('memory/remember', { content: 'His secret' });
  await agent.delete('/bob/b');
  const { gate_id } = await agent.gated();
  const { branch } = await first.call('branches/create', { name: 'mine', kind: 'personal' });
  await first.write({ '/bob/c': 'C', '/tax/t': 'T' }, { branch });
  await first.propose({ branch, intent: 'His secret' });
  await first.write({ '/bob/draft': 'His secret' }, { branch });
  await box.owner.call('operator/people/remove', { name: 'bob' });

  const second = await join('Bob', ['/bob']);
  const [own, again] = [await second.hire('/bob'), await second.hire('/bob')];
  await box.restart();
  const third = await box.signIn({ name: 'bob', password });
  expect(await gatesOf(third, 'all')).toEqual([]);
  await third.fails('operator/gates/show', { gate_id }, 'not_found');
  const { leases } = await third.call('operator/leases/list', { ended: true });
  expect(leases.map(({ lease_id, role }) => [lease_id, role])).toEqual(
    [own, again].map(({ lease }) => [lease.lease_id, 'bob.cleo-2']),
  );
  await third.fails('files/read', { path: '/bob/draft', branch }, 'not_found');
  for (const user of [third, own]) await user.fails('files/read', { path: note.path }, 'not_found');
  const told = ['memory/recall', 'branches/list', 'operator/proposals/list', 'operator/commits/list'];
  expect(JSON.stringify(await Promise.all(told.map((name) => third.call(name))))).not.toMatch(/secret|mine/);

  expect(await gatesOf(box.owner)).toEqual([gate_id]);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({ principal: 'bob_1' });
});

test("a member's agent keeps what the owner granted it, until a folder that it works in is taken away", async () => {
  const { box, join } = await household();
  const agent = await (await join('ana', ['/ana'])).hire('/ana');
  const wish = await agent.fails('leases/request', { reason: 'Tax', grants: on('/tax') }, 'gate_required');
  await box.owner.call('operator/gates/approve', { gate_id: wish.details.gate_id });
  const edit = async (change) => (await box.owner.call('operator/people/edit', { name: 'ana', ...change })).revoked;
  expect(await edit({ folders: ['/ana'], new_password: 'another password' })).toEqual([]);
  expect(await edit({ folders: ['/ana', '/bob'] })).toEqual([]);
  expect(await edit({ folders: ['/ana'] })).toEqual([]);
  expect(await agent.read('/tax/t')).toBe('t');
  expect(await edit({ folders: [] })).toEqual([agent.lease.lease_id]);
  expect(await (await box.signIn({ name: 'ana', password: 'another password' })).names('/')).not.toContain('ana');
});

test('renewing shortens a lease only when that is asked for', async () => {
  const box = await startBox();
  const { lease_id, expires_at } = (await box.agent({ ttl: '365d' })).lease;
  const renew = (more) => box.owner.call('operator/leases/renew', { lease_id, ttl: '90d', ...more });
  expect(await renew()).toMatchObject({ expires_at, notice: expect.stringContaining('already lasts longer') });
  expect((await renew({ shorten: true })).expires_at < expires_at).toBe(true);
  expect((await renew({ ttl: '400d' })).expires_at > expires_at).toBe(true);
});

test("a request to pair that names nobody is the owner's alone, until a member types its code", async () => {
  const { box, join, ask } = await household();
  const [ana, bob] = [await join('ana', ['/ana']), await join('bob', ['/bob'])];
  const { pairing_id: gate_id, code } = await ask('nas_lease_hers');
  expect([await gatesOf(ana), await gatesOf(box.owner)]).toEqual([[], [gate_id]]);
  for (const verb of ['show', 'deny']) await ana.fails(`operator/gates/${verb}`, { gate_id }, 'not_found');
  await ana.fails('operator/gates/approve', { gate_id, grants: on('/ana') }, 'not_found');

  expect(await ana.call('operator/gates/claim', { code: ` ${code.replace('-', ' ')} ` })).toEqual({ gate_id });
  await bob.fails('operator/gates/claim', { code }, 'not_found');
  await ana.call('operator/gates/approve', { gate_id, grants: on('/ana') });
  expect(await box.as('nas_lease_hers').call('leases/show')).toMatchObject({ principal: 'ana', role: 'ana.claude' });
});

test('a request to pair that names a person is theirs, whoever answers it', async () => {
  const { box, join, ask } = await household();
  const [ana, bob] = [await join('ana', ['/ana']), await join('bob', ['/bob'])];
  const [hers, nobodys, owners] = [await ask('nas_lease_a', ' Ana'), await ask('b', 'zoe'), await ask('c', 'owner')];
  expect([await gatesOf(ana), await gatesOf(bob)]).toEqual([[hers.pairing_id], []]);
  for (const { code } of [hers, nobodys, owners]) await bob.fails('operator/gates/claim', { code }, 'not_found');
  const gate_id = hers.pairing_id;
  await box.owner.fails('operator/gates/approve', { gate_id, grants: on('/tax') }, 'forbidden');
  await box.owner.call('operator/gates/approve', { gate_id, grants: on('/ana') });
  expect(await box.as('nas_lease_a').call('leases/show')).toMatchObject({ principal: 'ana', role: 'ana.claude' });
});

test('the code of a request to pair cannot be guessed at', async () => {
  const { box, join, ask } = await household();
  const ana = await join('ana', ['/ana']);
  const { code } = await ask('a');
  for (let times = 0; times < 5; times++) await ana.fails('operator/gates/claim', { code: '000-000' }, 'not_found');
  await ana.fails('operator/gates/claim', { code }, 'rate_limited');
  await box.wait(HOUR / 4);
  const later = await ask('b');
  expect(await ana.call('operator/gates/claim', { code: later.code })).toEqual({ gate_id: later.pairing_id });
});

test.each(['प्रिया', 'สมศักดิ์', 'Zoe\u0308', 'María José'])('a person may be named %s', async (name) => {
  const { join } = await household();
  const agent = await (await join(name, ['/ana'])).hire('/ana');
  expect((await (await agent.write({ '/ana/new': 'n' })).propose()).status).toBe('merged');
});

test('no agent takes the role by which history marks the work of a person', async () => {
  const box = await startBox();
  await box.owner.fails('operator/leases/create', { role: 'operator', grants: on('/') }, 'invalid_request');
});
