import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, startBox } from '../../../../test/support/box.ts';
import { CHECKOUT } from '../../../../test/support/cli.ts';
import { intentOf, INTENTS } from '../../base/intents.ts';
import { phrasesOf } from './phrases.ts';

const messages = JSON.parse(readFileSync(join(CHECKOUT, 'ui/src/lib/messages/es/activity.json'), 'utf8'));
const password = 'a password of her own';

async function intents(user, request) {
  const all = [];
  for await (const { commits } of user.client.pages('operator/commits/list', { ...request, limit: 1 })) {
    expect(commits.length > 0 || all.length === 0).toBe(true);
    all.push(...commits.map(({ intent }) => intent));
  }
  return all;
}

async function household() {
  const box = await startBox({ now: Date.parse('2026-03-01T12:00:00Z') });
  const by = async (agent, intent, path) => (await agent.write({ [path]: intent })).propose({ intent });
  await box.byOwner((on) => box.owner.write({ '/Ana/a': 'a', '/Work/w': 'w' }, on), { intent: 'start' });
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/Ana'], new_password: password });
  const ana = await box.signIn({ name: 'ana', password });
  const grants = [{ path: '/Ana', actions: ['write', 'propose'] }];
  const hers = box.as((await ana.call('operator/leases/create', { role: 'cleo', grants, ttl: '9d' })).token);
  const [cleo, spy] = [await box.agent({ ttl: '9d' }), await box.agent({ role: 'spy', ttl: '9d' })];
  await by(cleo, 'cleo at work', '/Work/1');
  await by(hers, 'hers', '/Ana/2');
  await box.wait(DAY);
  await by(cleo, 'cleo at home', '/Ana/3');
  await by(spy, 'spy', '/Work/4');
  await by(cleo, 'cleo again', '/Work/5');
  return { box, ana };
}

test('merges are filtered by agent, person, folder and date together, before paging', async () => {
  const { owner } = (await household()).box;
  expect(await intents(owner, { agent: ' Cleo' })).toEqual(['cleo again', 'cleo at home', 'cleo at work']);
  expect(await intents(owner, { agent: 'operator' })).toEqual(['start']);
  expect(await intents(owner, { person: 'Ana' })).toEqual(['hers']);
  expect(await intents(owner, { before: '2026-03-02' })).toEqual(['hers', 'cleo at work', 'start']);
  const all = { agent: 'cleo', person: 'owner', path: '/Work', since: '2026-03-02' };
  expect(await intents(owner, all)).toEqual(['cleo again']);
  expect(await intents(owner, { ...all, person: 'ana' })).toEqual([]);
  expect(await owner.call('operator/commits/authors')).toEqual({
    agents: ['ana.cleo', 'cleo', 'spy'],
    people: ['ana', 'owner'],
  });
  await owner.fails('operator/commits/list', { since: 'soon' }, 'invalid_request');
});

test('a member is offered only her own agents, and no filter shows her more', async () => {
  const { ana } = await household();
  expect(await ana.call('operator/commits/authors')).toEqual({ agents: ['ana.cleo'], people: ['ana'] });
  expect(await intents(ana, { agent: 'cleo' })).toEqual(['cleo at home']);
  for (const request of [{ agent: 'spy' }, { path: '/Work' }]) expect(await intents(ana, request)).toEqual([]);
});

test("the box's own intents come as codes that the pages have words for, and an agent's stay words", async () => {
  const box = await startBox({ files: { '/a': 'one', '/b': 'b' } });
  const { owner } = box;
  const latest = async () => (await owner.call('operator/commits/list')).commits[0];
  const first = await latest();
  const said = [];
  const expectLatest = async (...phrases) => {
    expect((await latest()).intent_phrases).toMatchObject(phrases);
    said.push(...phrases.map(({ code }) => `phrase.${code}`));
  };

  await box.change((agent) => agent.delete('/b'));
  await owner.call('operator/trash/restore', { path: '/b' });
  await expectLatest({ code: 'restore_trash', values: { path: '/b' } });
  const agent = await box.agent();
  await (await agent.write({ '/a': 'one two' })).propose({ intent: 'Forget a note' });
  expect((await latest()).intent_phrases).toBeUndefined();
  await owner.call('operator/commits/revert', { commit: (await latest()).commit });
  await expectLatest(
    { code: 'undo', values: { count: '1', name: 'cleo' } },
    { code: 'words', values: { text: 'Forget a note' } },
  );
  await box.save({ '/a': 'one three' });
  await owner.call('operator/commits/restore', { commit: first.commit, path: '/a' });
  await expectLatest({ code: 'restore_version', values: { path: '/a' } });
  await agent.call('memory/remember', { content: 'The boiler is old' });
  await expectLatest({ code: 'remember' });

  const { gate_id } = (await agent.fails('leases/request', { reason: 'Longer', ttl: '9d' }, 'gate_required')).details;
  await owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  const { closing } = await owner.call('operator/gates/show', { gate_id });
  expect(Object.keys(messages)).toEqual(expect.arrayContaining([...new Set(said), `closing.${closing}`]));
});

test.each(Object.keys(INTENTS))(
  'the intent %s is read back as it was written, and the pages have words for it',
  (code) => {
    const given = { path: '/a to /b from c', name: '2 items” to {path} $&', count: '12', commit: 'c0ffee' };
    const values = Object.fromEntries(Object.entries(given).filter(([name]) => INTENTS[code].includes(`{${name}}`)));
    expect(phrasesOf(intentOf(code, values), 'operator')).toEqual([{ code, values }]);
    expect(messages[`phrase.${code}`]).toBeTypeOf('string');
  },
);
