import { expect, test } from 'vitest';
import { DAY, startBox } from '../../../../test/support/box.ts';
import { gitFor } from '../../../../test/support/clients.ts';

const SECRET = 'The safe opens with nine four one seven, and the spare key lies under the third flower pot.\n';
const FILES = { '/docs/tax/return.txt': SECRET, '/docs/tax/old/2019.txt': 'older', '/docs/open/a.md': 'a' };
const on = (path) => [{ path, actions: ['write', 'propose'] }];

async function withReader(terms = {}) {
  const box = await startBox();
  await box.save(FILES);
  const reader = await box.agent({ role: 'reader', grants: on('/docs'), exclude: ['/docs/tax'], ...terms });
  const sight = async (user = reader) => Object.values(await user.tree({ branch: 'main' })).join();
  return { box, reader, sight };
}

const TRAVELS = {
  'its folder is renamed by an agent that cannot see all of it': async (box) => {
    const agent = await box.agent({ exclude: ['/docs/tax/old'] });
    await agent.move('/docs/tax', '/docs/levy');
    await box.merge(agent);
  },
  'it is moved out singly': (box) => box.change((agent) => agent.move('/docs/tax/return.txt', '/docs/open/r.txt')),
  'its folder is renamed with git mv': async (box) => {
    const agent = await box.agent();
    const git = await (await gitFor(agent)).clone();
    await git('mv', 'docs/tax', 'docs/levy');
    await git.commit({});
    await git('push');
    await box.merge(agent);
  },
  'a rename is approved in part': async (box) => {
    const agent = await box.agent();
    await agent.move('/docs/tax', '/docs/levy');
    await agent.delete('/docs/open/a.md');
    await agent.delete('/docs/levy/old');
    const { gate_id } = await agent.gated();
    const { commit } = await box.owner.call('operator/gates/show', { gate_id });
    await box.owner.call('operator/gates/approve', { gate_id, commit, except: ['/docs/open/a.md', '/docs/tax/old'] });
  },
  'the owner copies it': (box) => box.save({ '/docs/open/copy.txt': SECRET }),
  'it is restored elsewhere from the trash': async (box) => {
    await box.byOwner((branch) => box.owner.call('files/delete', { path: '/docs/tax', recursive: true, ...branch }));
    await box.owner.call('operator/trash/restore', { path: '/docs/tax', to: '/docs/open/back' });
  },
  'it is restored elsewhere from a snapshot': async (box) => {
    await box.owner.call('operator/snapshots/create', { name: 'then' });
    await box.owner.call('operator/snapshots/restore', { name: 'then', path: '/docs', to: '/docs/open/then' });
  },
};

test.each(Object.entries(TRAVELS))('what is hidden or labelled stays so when %s', async (_, travel) => {
  const { box, reader, sight } = await withReader();
  await box.owner.call('operator/labels/set', { path: '/docs/tax', labels: ['quarantine'] });
  const hire = async () => box.as((await reader.call('leases/attenuate', { grants: on('/docs') })).token);
  const child = await hire();
  await travel(box);
  const places = Object.entries(await box.main()).flatMap(([path, text]) => (text === SECRET ? path : []));
  expect(places.filter((path) => path !== '/docs/tax/return.txt')).toHaveLength(1);
  for (const path of places)
    expect(JSON.stringify(await box.owner.call('operator/labels/show', { path })), path).toContain('quarantine');
  await reader.call('leases/start_run');
  for (const user of [reader, child, await hire()]) expect(await sight(user)).not.toContain('safe');
});

test("a conflict's other side is hidden like the first", async () => {
  const { box, sight } = await withReader({ exclude: ['/docs/tax/return.txt'] });
  const agent = await (await box.agent()).write({ '/docs/tax/return.txt': SECRET.replace('nine', 'ten') });
  await box.save({ '/docs/tax/return.txt': SECRET.replace('nine', 'eight') });
  await box.resolve(await agent.conflicted(), '/docs/tax/return.txt', 'both');
  expect(await box.owner.names('/docs/tax')).toHaveLength(3);
  expect(await sight()).not.toContain('safe');
});

test('a lease that is renewed gains nothing by what moved while it was expired', async () => {
  const { box, reader, sight } = await withReader({ ttl: '1h' });
  await box.wait(DAY);
  await box.change((agent) => agent.move('/docs/tax/return.txt', '/docs/open/r.txt'));
  await box.owner.call('operator/leases/renew', { lease_id: reader.lease.lease_id, ttl: '1h' });
  expect(await sight()).not.toContain('safe');
});

test.each([
  ['copied', SECRET],
  ['quoted', `As the return says:\n${SECRET.toUpperCase()}`],
])('a file that is %s into sight waits for a person, who is told to whom', async (_, text) => {
  const { box, sight } = await withReader();
  const agent = await box.agent();
  await agent.read('/docs/tax/return.txt');
  await agent.write({ '/docs/open/copy.txt': text });
  const gate = await agent.gated();
  expect(gate.reason_codes).toEqual(['reveals']);
  expect((await box.owner.call('operator/gates/show', { gate_id: gate.gate_id })).proposal.reveals).toEqual([
    { path: '/docs/open/copy.txt', from: '/docs/tax/return.txt', how: 'copied', to: ['reader'] },
  ]);
  await box.approve(gate);
  expect(await sight()).toContain(text);
});

test("a move into a member's folder waits for a person", async () => {
  const box = await startBox({ files: { ...FILES, '/ana/a.md': 'a' } });
  await box.owner.call('operator/people/add', {
    name: 'Ana',
    folders: ['/ana'],
    new_password: 'a password of her own',
  });
  const agent = await box.agent();
  await agent.move('/docs/tax', '/ana/tax');
  const { gate_id } = await agent.gated();
  const { reveals } = (await box.owner.call('operator/gates/show', { gate_id })).proposal;
  expect(reveals).toMatchObject([{ path: '/ana/tax', how: 'moved', to: [expect.stringMatching(/ana/i)] }]);
});

test("an agent that guesses a hidden file's bytes is not told that it did", async () => {
  const { box, reader } = await withReader();
  await box.agent({ role: 'second', grants: on('/docs/open') });
  await reader.write({ '/docs/open/guess.txt': 'older' });
  expect(await reader.propose()).toMatchObject({ status: 'merged' });
  expect(await reader.read('/docs/open/guess.txt', { branch: 'main' })).toBe('older');
});

test('a note is given only to a lease that may read all that its writer had read, or once a person has approved it', async () => {
  const box = await startBox({ files: { '/tax/pin.txt': 'PIN 4417', '/recipes/soup.md': 'soup' } });
  const hire = (path) => box.agent({ role: 'helper', grants: on(path) });
  const writer = await hire('/tax');
  await writer.read('/tax/pin.txt');
  const { path } = await writer.call('memory/remember', { content: 'The PIN is 4417' });
  const recalled = async (user) => JSON.stringify(await user.call('memory/recall', { query: 'PIN' }));
  const cook = await hire('/recipes');
  expect(await recalled(await hire('/tax'))).toContain('4417');
  for (const said of [await recalled(cook), JSON.stringify([await cook.tree(), await cook.found('PIN')])])
    expect(said).not.toMatch(/4417|pin/i);
  await cook.fails('files/read', { path }, 'not_found');

  await box.owner.call('operator/policy/edit', { content: 'rules: [{path: /agents, review: always}]' });
  await writer.call('memory/remember', { content: 'The PIN has four digits' });
  await box.approve(await writer.gated());
  const later = await recalled(await hire('/recipes'));
  expect(later).toContain('four digits');
  expect(later).not.toContain('4417');
});

test("a member reads a merge's intent only when all of that merge was hers to see", async () => {
  const box = await startBox({ files: { '/ana/a': 'a', '/gifts/list': 'g' } });
  const password = 'a password of her own';
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/ana'], new_password: password });
  const ana = await box.signIn({ name: 'Ana', password });
  const agent = await box.agent();
  await (await agent.write({ '/ana/a': 'b' })).propose({ intent: 'Tidy' });
  const { commit } = await (await agent.write({ '/ana/a': 'c', '/gifts/list': 'h' })).propose({ intent: 'A bicycle' });
  const told = JSON.stringify([
    await ana.call('operator/commits/list'),
    await ana.call('operator/commits/show', { commit }),
    await ana.call('operator/commits/unasked'),
    await ana.call('operator/explain', { path: '/ana/a' }),
    await ana.call('operator/proposals/list'),
  ]);
  expect(told).toContain('Tidy');
  expect(told).not.toContain('bicycle');
});

test('nothing that a forgotten note said can be read from the audit log, whose chain still verifies', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const paths = [];
  for (const content of ['Zebra crossing code', 'Quokka habits'])
    paths.push((await agent.call('memory/remember', { content })).path);
  await agent.call('memory/recall');
  const log = async () => JSON.stringify(await box.owner.call('operator/audit/list'));
  expect(await log()).toMatch(/zebra/i);
  for (const path of paths) await box.owner.call('operator/memory/forget', { path });
  expect(await log()).not.toMatch(/zebra|quokka/i);
  await box.owner.expectClean();
  expect((await box.owner.call('operator/audit/verify')).intact).toBe(true);
});
