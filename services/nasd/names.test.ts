import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PASSWORD as password } from '../../test/support/browser.ts';
import { cli } from '../../test/support/cli.ts';
import { freePort } from '../../test/support/mount.ts';
import { startNamedBox } from '../../test/support/named-box.ts';
import { certifiedNames } from '../protocol/verbs.ts';

async function post(box, route, headers, body = {}) {
  const [response] = await once(
    request(box.url() + route, { method: 'POST', headers }).end(JSON.stringify(body)),
    'response',
  );
  return text(response);
}

const isRefused = async (box, host, route = '/v1/box/status') =>
  /The (Host|Origin) header/.test(await post(box, route, { host, origin: `http://${host}` }));
const added = ({ names }) => names.flatMap(({ source, host }) => (source === 'owner' ? host : []));

test("the box's name under the router's domain works on every route, and no other name under it does", async () => {
  const box = await startNamedBox();
  for (const route of ['/', '/v1/box/status', '/mcp', '/dav/', '/git/home.git/git-upload-pack']) {
    for (const host of ['home-box.lan', 'Home-Box.LAN.', 'home-box.lan:8080'])
      expect(await isRefused(box, host, route), `${host}${route}`).toBe(false);
    for (const host of ['lan', 'other.lan', 'a.home-box.lan', 'home-box.lan.example', 'home-box.example'])
      expect(await isRefused(box, host, route), `${host}${route}`).toBe(true);
  }
  const across = await post(box, '/v1/box/status', { host: 'home-box.lan', origin: 'http://other.lan' });
  expect(across).toContain('The Origin header');
  expect(await post(box, '/v1/box/status', { host: '[fe80::1%25eth0]:80' })).toContain('"name":"home-box"');
});

test('the refusal, and nas doctor, advise what an appliance has', async () => {
  const box = await startNamedBox();
  const refusal = await post(box, '/v1/box/status', { host: 'nas.example.org' });
  expect(refusal).toContain('in Settings');
  expect(refusal).not.toContain('--allow-host');
  const front = createServer((_request, response) => response.writeHead(403).end(refusal)).listen(0, '127.0.0.1');
  onTestFinished(() => void front.close());
  await once(front, 'listening');
  const { stdout } = await cli(`http://127.0.0.1:${front.address().port}`, '')('doctor');
  expect(stdout).toContain('nas name add');
});

test('a name is added as people type it, works at once, and stops working once it is removed', async () => {
  const box = await startNamedBox();
  for (const [name, host] of [
    [' NAS.Example.ORG ', 'nas.example.org'],
    ['HTTPS://me@nas.example.org:8443/files?a#/b', 'nas.example.org'],
    ['nas.example.org.:80', 'nas.example.org'],
    ['smb://nas/photos', 'nas'],
    ['\\\\nas\\photos', 'nas'],
    ['Cajón.Example', 'xn--cajn-sqa.example'],
  ]) {
    expect(added(await box.owner.call('operator/names/add', { name, password })), name).toEqual([host]);
    expect([await isRefused(box, host), await isRefused(box, `a.${host}`)]).toEqual([false, true]);
    await box.owner.call('operator/names/remove', { name, password });
    expect(await isRefused(box, host)).toBe(true);
  }
});

test('what is no name is refused with its cause, as is a wrong password, and nothing changes', async () => {
  const { owner } = await startNamedBox();
  for (const [problem, ...names] of [
    ['required', ' '],
    ['name_is_address', '192.168.1.20', 'http://[fd00::1]:80/', 'fd00::1'],
    [
      'bad_host_name',
      '*.example.org',
      'two names',
      'a,DNS:b',
      'a,b.org',
      'a..b',
      '.org',
      '-a.org',
      `${'a'.repeat(64)}.org`,
    ],
  ])
    for (const name of names) {
      const { details } = await owner.fails('operator/names/add', { name, password }, 'invalid_request');
      expect(details, name).toMatchObject({ problem, field: 'name' });
    }
  await owner.fails('operator/names/add', { name: 'nas', password: 'a guess' }, 'forbidden');
  await owner.fails('operator/names/remove', { name: 'home-box.lan', password }, 'not_found');
  expect(added(await owner.call('operator/names/list'))).toEqual([]);
});

test('the command adds a name, and the owner cannot remove the one that they are using', async () => {
  const box = await startNamedBox();
  const nas = cli(box.url(), box.owner.token);
  const { stdout } = await nas.run(['name', 'add', 'Cajón.example'], { input: `${password}\n`, reject: true });
  expect(stdout).toMatch(/cajón\.example\s+xn--cajn-sqa\.example\s+owner/);
  const headers = { host: 'xn--cajn-sqa.example', authorization: `Bearer ${box.owner.token}` };
  const said = await post(box, '/v1/operator/names/remove', headers, { name: 'cajón.example', password });
  expect(said).toContain('host_name_in_use');
});

test('a new name needs the authority fetched again, and the older one goes on serving for the rest', async () => {
  const port = await freePort();
  const { owner } = await startNamedBox({ httpsPort: port });
  const authority = async () => (await owner.call('system/certificate')).content;
  async function trusted(ca) {
    const tries = ['home-box.local', 'HOME-BOX.lan', undefined, 'nas.example.org'].map(async (servername) => {
      const socket = connect({ host: '127.0.0.1', port, servername, ca, rejectUnauthorized: false });
      await once(socket, 'secureConnect');
      socket.destroy();
      return socket.authorized;
    });
    return Promise.all(tries);
  }
  const first = await vi.waitFor(authority, 30_000);
  await owner.call('operator/names/add', { name: 'nas.example.org', password });
  await expect.poll(authority).not.toBe(first);
  expect(await trusted(first)).toEqual([true, true, true, false]);
  expect(await trusted(await authority())).toEqual([true, true, true, true]);
});

test('the authority leaves out a name that would give it power over others', () => {
  const names = ['com', 'nas.example.org', 'example.org', 'a.nas.example.org', 'home-box.lan', 'mynas.example.org'];
  expect(certifiedNames('home-box', { router: ['home-box.lan'], added: names })).toEqual({
    own: ['home-box.local', 'home-box.lan'],
    added: ['nas.example.org', 'mynas.example.org'],
  });
});
