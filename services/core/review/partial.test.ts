import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR, startBox } from '../../../test/support/box.ts';

const files = { '/d/a': 'a', '/d/b': 'b', '/x': 'x', '/gone': 'g', '/r/.git/HEAD': 'h' };
const rest = (...without) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => ![...without, '/gone'].includes(path)));

test.each([
  ['one file of a deleted folder', (agent) => agent.delete('/d'), ['/d/b'], rest('/d/a')],
  ['one file of a moved folder', (agent) => agent.move('/d', '/e'), ['/e/b'], { ...rest('/d/a'), '/e/a': 'a' }],
  ['a whole moved folder', (agent) => agent.move('/d', '/e'), ['/e'], rest()],
  [
    'the only file of a new folder',
    (agent) => agent.write({ '/n/m/a': '1', '/o/b': '2' }),
    ['/n/m/a'],
    { ...rest(), '/o/b': '2' },
  ],
  ['a file that another replaces', (agent) => agent.delete('/x').then(() => agent.move('/d/a', '/x')), ['/x'], rest()],
  [
    'a file that a folder replaces',
    (agent) => agent.delete('/x').then(() => agent.write({ '/x/y': 'y' })),
    ['/x'],
    rest(),
  ],
  ['part of a repository', (agent) => agent.write({ '/r/.git/HEAD': 'i', '/r/.git/o': 'o' }), ['/r/.git/o'], rest()],
])('approving all but %s', async (_name, work, except, main) => {
  const box = await startBox({ files });
  const agent = await box.agent();
  await work(agent);
  await agent.delete('/gone');
  const { gate_id, proposal_id } = await agent.gated();
  const { commit } = await box.owner.call('operator/gates/show', { gate_id });
  await box.owner.fails('operator/gates/approve', { gate_id, commit, only: ['/nothing'] }, 'invalid_request');
  await box.owner.call('operator/gates/approve', { gate_id, commit, except });
  expect([await box.main(), await agent.tree(), await agent.diff()]).toEqual([main, main, []]);
  expect((await agent.call('proposals/show', { proposal_id })).declined.count).toBeGreaterThan(0);
  expect((await agent.call('checkpoints/list')).checkpoints).toMatchObject([{ name: `denied-${proposal_id}` }]);
});

test('a new gate is told of once, with a link and nothing of the files, even after a failure', async () => {
  const hook = { status: 200, got: [] };
  const server = createServer(async (request, response) => {
    hook.got.push({ click: request.headers.click, body: await text(request) });
    response.writeHead(hook.status).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const box = await startBox({ files });
  const channel = { endpoint: `http://127.0.0.1:${server.address().port}/topic`, link: 'http://home-box.local' };
  await box.owner.call('operator/notifications/set', channel);
  const agent = await box.agent();
  await agent.delete('/gone');
  hook.status = 500;
  const { gate_id } = await agent.gated({ intent: 'Private' });
  await box.sweep();
  await expect.poll(async () => (await box.owner.call('operator/notifications/show')).failure).toContain('500');
  await box.owner.fails('operator/notifications/set', channel, 'invalid_request');
  Object.assign(hook, { status: 200, got: [] });
  for (let times = 0; times < 2; times++) await box.wait(HOUR).then(() => box.core().notifier.deliver());
  expect(hook.got).toEqual([
    { click: `http://home-box.local/#/gates/${gate_id}`, body: 'cleo is waiting for your answer.' },
  ]);

  await box.owner.call('operator/notifications/set', { ...channel, format: 'webhook' });
  expect(JSON.parse(hook.got[1].body)).toMatchObject({
    event: 'trial',
    box: 'home-box',
    url: 'http://home-box.local/#/',
  });
});
