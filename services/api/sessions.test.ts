import { expect, test } from 'vitest';
import { DAY, startBox } from '../../test/support/box.ts';

const password = 'correct horse battery';

test('a link signs in once, and a cookie acts only with its CSRF token', async () => {
  const box = await startBox({ files: { '/a.html': '<script>' } });
  const link_code = box.link().split('/').at(-1);
  await box.as(link_code).fails('operator/gates/list', {}, 'unauthenticated');
  const browser = await box.signIn({ link_code });
  await box.as().fails('session/open', { link_code }, 'forbidden');
  await browser.call('operator/gates/list');

  const { cookie } = browser.headers;
  const forged = Object.assign(box.as(), { headers: { cookie, 'x-nas-csrf': 'guess' } });
  await forged.fails('operator/snapshots/create', { name: 'x' }, 'forbidden');
  await expect(forged.put('/b', 'b')).rejects.toMatchObject({ status: 403 });
  await expect(browser.client.send('/mcp', { method: 'POST' })).rejects.toMatchObject({ status: 401 });
  await box.as(cookie.split('=')[1]).fails('operator/gates/list', {}, 'unauthenticated');
  expect(Object.fromEntries((await forged.client.send('/data/home/a.html')).headers)).toMatchObject({
    'content-disposition': 'attachment',
    'content-security-policy': expect.stringContaining('sandbox'),
  });
  const policy = (await fetch(box.url())).headers.get('content-security-policy');
  expect([policy.startsWith("default-src 'none'"), /unsafe-(inline|eval)/.test(policy)]).toEqual([true, false]);
  expect((await fetch(`${box.url()}/_app/..%2f..%2f..%2fpackage.json`)).status).toBe(404);

  await box.wait(15 * DAY);
  await browser.fails('operator/gates/list', {}, 'unauthenticated');
});

test('a lease token never opens the control room', async () => {
  const box = await startBox();
  await box.owner.call('operator/system/first_password', { new_password: password });
  const agent = await box.agent();
  for (const request of [{ link_code: agent.token }, { password: agent.token }])
    await agent.fails('session/open', request, 'forbidden');
  const { cookie } = (await box.signIn({ password })).headers;
  const pretender = Object.assign(box.as(), { headers: { cookie: cookie.replace(/=.*/, `=${agent.token}`) } });
  for (const user of [agent, pretender]) expect((await user.call('session/show')).person).toBeUndefined();
});

test("a login's token cannot act as a person without the password, and a new password ends other sessions", async () => {
  const box = await startBox();
  await box.owner.call('operator/system/first_password', { new_password: password });
  const login = box.as((await box.as().call('system/login', { password })).token);
  const lease = { role: 'cleo', grants: [{ path: '/', actions: ['read'] }] };
  const { lease_id } = await login.call('operator/leases/create', lease);
  await login.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const asks = {
    'operator/leases/create': { ...lease, ttl: '25h' },
    'operator/leases/renew': { lease_id, ttl: '30d' },
    'operator/labels/set': { path: '/mail', labels: [] },
    'operator/notifications/set': { endpoint: box.url(), link: box.url() },
    'operator/notifications/off': {},
    'operator/people/remove': { name: 'x' },
    'operator/session/link': {},
    'branches/create': { name: 'mine', kind: 'personal' },
    'operator/people/add': { name: 'x', folders: ['/'], new_password: password },
    'operator/policy/edit': { policy: {} },
    'operator/trash/empty': {},
  };
  for (const [name, request] of Object.entries(asks))
    expect((await login.fails(name, request, 'forbidden')).details.password_required).toBe(true);
  for (const name of [
    'operator/leases/create',
    'operator/leases/renew',
    'operator/labels/set',
    'operator/notifications/off',
  ])
    await login.call(name, { ...asks[name], password });
  await login.fails('operator/system/first_password', { new_password: 'taken over' }, 'already_exists');

  const [here, elsewhere] = [await box.signIn({ password }), await box.signIn({ password })];
  await here.call('operator/system/password', { password, new_password: 'another password' });
  await here.call('operator/gates/list');
  for (const user of [elsewhere, login]) await user.fails('operator/gates/list', {}, 'unauthenticated');
});
