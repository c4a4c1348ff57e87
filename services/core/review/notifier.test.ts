import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR, startBox } from '../../../test/support/box.ts';

async function service() {
  const hook = { status: 200, got: [], logins: [] };
  const server = createServer(async (request, response) => {
    hook.logins.push(request.headers.authorization);
    hook.got.push({ click: request.headers.click, body: await text(request) });
    response.writeHead(hook.status).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const channel = { endpoint: `http://127.0.0.1:${server.address().port}/topic`, link: 'http://home-box.local' };
  return Object.assign(hook, { channel });
}

async function gateWhileFailing() {
  const hook = await service();
  const box = await startBox({ files: { '/gone': 'g' } });
  await box.owner.call('operator/notifications/set', hook.channel);
  const agent = await box.agent();
  await agent.delete('/gone');
  hook.status = 500;
  const { gate_id } = await agent.gated({ intent: 'Private' });
  await box.sweep();
  await expect.poll(async () => (await box.owner.call('operator/notifications/show')).failure).toContain('500');
  const word = { click: `http://home-box.local/#/gates/${gate_id}`, body: 'cleo is waiting for your answer.' };
  return { box, hook, word };
}

test('a new gate is told of once, with a link and nothing of the files, even after a failure', async () => {
  const { box, hook, word } = await gateWhileFailing();
  const { details } = await box.owner.fails('operator/notifications/set', hook.channel, 'invalid_request');
  expect(details).toMatchObject({ problem: 'trial_refused', status: 500 });
  Object.assign(hook, { status: 200, got: [] });
  for (let times = 0; times < 2; times++) await box.wait(HOUR).then(() => box.core().notifier.deliver());
  expect(hook.got).toEqual([word]);

  await box.owner.call('operator/notifications/set', { ...hook.channel, format: 'webhook' });
  await box.core().notifier.deliver();
  expect(hook.got.slice(1).map(({ body }) => JSON.parse(body))).toMatchObject([
    { event: 'trial', box: 'home-box', url: 'http://home-box.local/#/' },
  ]);
});

test('a gate that opened while the endpoint failed is sent to the one that replaces it', async () => {
  const { box, word } = await gateWhileFailing();
  const working = await service();
  await box.owner.call('operator/notifications/off');
  await box.owner.call('operator/notifications/set', working.channel);
  await box.core().notifier.deliver();
  expect(working.got.slice(1)).toEqual([word]);
  expect((await box.owner.call('operator/notifications/show')).failure).toBeUndefined();
});

test.each([
  [':tk_abc', ':tk_abc'],
  ['ana:s%C3%AD%40casa', 'ana:sí@casa'],
  ['tk_abc', 'tk_abc:'],
])('the login %s in an address is sent as Basic authentication', async (typed, sent) => {
  const [hook, box] = await Promise.all([service(), startBox()]);
  const endpoint = hook.channel.endpoint.replace('//', `//${typed}@`);
  await box.owner.call('operator/notifications/set', { ...hook.channel, endpoint });
  expect(hook.logins).toEqual([`Basic ${Buffer.from(sent).toString('base64')}`]);
});

test("a share's alert is sent once and again when it clears, unless an earlier release has sent it", async () => {
  const [hook, box] = await Promise.all([service(), startBox()]);
  box.core().ledger.setSetting('notifications', { ...hook.channel, format: 'ntfy' });
  box.core().ledger.setSetting('alerted', ['al_ana']);
  await box.restart();
  const { notifier, checkouts } = box.core();
  const stand = async (alerts) => {
    box.core().ledger.setSetting('share_alerts', alerts);
    for (let times = 0; times < 3; times++) await box.wait(HOUR).then(() => notifier.deliver());
  };
  const [ana, luis] = ['ana', 'luis'].map((person) => ({
    id: `al_${person}`,
    kind: 'share_stuck',
    person,
    subject: '/secret',
  }));
  checkouts.alerts.update = () => undefined;
  await stand([ana, luis]);
  await stand([ana, { ...luis, dismissed: true }]);
  expect(notifier.forKeeper()).toMatchObject({ channel: hook.channel, told: ['al_ana'], shares: { length: 2 } });
  await stand([luis]);
  expect(hook.got.map(({ body }) => body)).toEqual([
    'A file is stuck in the share of luis.',
    'Cleared: A file is stuck in the share of ana.',
  ]);
});
