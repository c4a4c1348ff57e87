import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { eventually, freePort } from '../support/mount.ts';
import { smb } from '../support/smb.ts';

vi.setConfig({ testTimeout: 120_000 });

const boxWith = async (files) => startBox({ files, smbPort: await freePort() });

/** Whether a file's bytes can be read on the wire, from a client that does not ask for encryption. */
async function isOverheard(login, share) {
  const heard = [];
  const tap = createServer((client) => {
    const server = connect(login.port, '127.0.0.1');
    pipeline(
      client.on('data', (bytes) => heard.push(bytes)),
      server,
      client,
      () => undefined,
    );
  }).listen(0, '127.0.0.1');
  await once(tap, 'listening');
  await smb({ ...login, port: tap.address().port }, share).put('ana/letter', 'for nobody else');
  tap.close();
  return Buffer.concat(heard).includes('for nobody else');
}

test("a lease's share is its view, with a password of its own, and revocation cuts it", async () => {
  const box = await boxWith({ '/docs/a': 'a', '/ref/r': 'r', '/secret/s': 's' });
  const grants = [
    { path: '/docs', actions: ['write', 'propose'] },
    { path: '/ref', actions: ['read'] },
  ];
  const [agent, other] = [await box.agent({ grants, quota_bytes: 100_000 }), await box.agent()];
  await agent.fails('leases/share', {}, 'forbidden');
  await box.owner.call('operator/shares/agents', { smb: 'on' });
  const [share, second] = [await agent.call('leases/share'), await other.call('leases/share')];
  const client = smb(share);
  await client.put('docs/menú.txt', 'hola', 'mkdir docs/d; rename docs/a docs/d/b');
  expect(await agent.diff()).toEqual(['renamed /docs/a /docs/d/b', 'added /docs/menú.txt']);
  expect([await client.get('ref/r'), await client.get('secret/s'), await smb(second).get('secret/s')]).toEqual([
    'r',
    expect.stringContaining('NOT_FOUND'),
    's',
  ]);
  client.local('big', Buffer.alloc(200_000, 1));
  expect([await client.run('put big ref/r'), await client.run('put big docs/big')]).toEqual([
    expect.stringContaining('ACCESS_DENIED'),
    expect.stringContaining('DISK_FULL'),
  ]);
  expect(await smb(share, second.name).run('ls')).toContain('ACCESS_DENIED');
  expect(await smb({ ...share, password: 'guess' }).run('ls')).toContain('LOGON_FAILURE');
  expect(
    (await execa('smbclient', [`//127.0.0.1/${share.name}`, '-p', share.port, '-N', '-c', 'ls'], { reject: false }))
      .failed,
  ).toBe(true);
  const [{ token }] = box.core().shares.specs();
  await box.as(token).fails('proposals/create', {}, 'unauthenticated');

  const live = client.session();
  live.stdin.write('mkdir docs/live\n');
  await eventually(() => agent.names('/docs')).toContain('live');
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  live.stdin.end('get ref/r\n');
  expect((await live).all).toMatch(/NT_STATUS_(NETWORK_NAME_DELETED|CONNECTION_)/);
  expect([await client.run('ls'), await smb(second).get('docs/a')]).toEqual([
    expect.stringContaining('LOGON_FAILURE'),
    'a',
  ]);
  await other.call('leases/unshare');
  expect((await box.owner.call('operator/shares/list')).shares).toEqual([]);
});

test.each(['person', 'lease'])("names that Windows forbids are readable both ways on a %s's share", async (whose) => {
  const files = { '/Gate 07:45.txt': 'gate', '/Who pays?.txt': 'who', '/Misc./a': 'a', '/Old\uf022.txt': 'old' };
  const box = await boxWith(files);
  const agent = await box.agent();
  const client = smb(
    await box.owner.call('operator/shares/open', whose === 'lease' ? { lease_id: agent.lease.lease_id } : {}),
  );
  const sent = ['Gate 07\uf02245.txt', 'Who pays\uf025.txt', 'Misc\uf029/a', 'Old\uf022.txt'];
  const listing = await client.run('ls');
  for (const [at, path] of sent.entries())
    expect([listing.includes(`  ${path.split('/')[0]} `), await client.get(path)]).toEqual([
      true,
      Object.values(files)[at],
    ]);
  await client.put('Misc\uf029/Lunch 12\uf02230\uf025.txt', 'lunch', 'mkdir "etc\uf029"; put up "Old\uf022.txt"');
  await eventually(() => (whose === 'lease' ? agent.tree() : box.main())).toEqual({
    ...files,
    '/Misc./Lunch 12:30?.txt': 'lunch',
    '/etc./': '',
    '/Old\uf022.txt': 'lunch',
  });
});

test("a person's one login opens her share, her backups and her agents' shares, all encrypted, from SMB 3.0 on", async () => {
  const box = await boxWith({ '/ana/a': 'a', '/b': 'b' });
  await box.owner.call('operator/people/add', {
    name: 'ana',
    folders: ['/ana'],
    new_password: 'a password of her own',
  });
  const ana = await box.signIn({ name: 'ana', password: 'a password of her own' });
  const grants = [{ path: '/ana', actions: ['write'] }];
  const { lease_id } = await ana.call('operator/leases/create', { role: 'cleo', grants });
  const own = await ana.call('operator/shares/open');
  const [hers, others] = [
    await ana.call('operator/shares/open', { lease_id }),
    await box.owner.call('operator/shares/open', { lease_id: (await box.agent()).lease.lease_id }),
  ];
  await box.owner.call('operator/shares/time_machine', { turn: 'on', person: 'ana', quota_bytes: '1GB' });
  expect([own.user, hers.login]).toEqual(['ana', 'ana']);
  for (const name of ['ana', 'ana.backup', hers.name]) {
    expect(await smb(own, name, '--max-protocol=SMB3_00').run('mkdir ana; ls')).toContain('blocks available');
    expect(await isOverheard(own, name)).toBe(false);
  }
  expect([await smb(own, others.name).run('ls'), await smb(hers, 'ana').run('ls')]).toEqual(
    Array(2).fill(expect.stringContaining('ACCESS_DENIED')),
  );
  expect(await smb(own, 'ana', '--max-protocol=SMB2_10').run('ls')).toContain('NOT_SUPPORTED');

  await ana.fails('operator/shares/encryption', { turn: 'off' }, 'forbidden');
  await box.owner.call('operator/shares/encryption', { turn: 'off', person: 'ana' });
  expect([await isOverheard(own, 'ana'), await isOverheard(own, hers.name)]).toEqual([true, false]);
});

test('a share that is closed and opened again lets in a computer that stayed connected', async () => {
  const box = await boxWith({ '/docs/a': 'a' });
  const first = await box.owner.call('operator/shares/open');
  const live = smb(first).session();
  live.stdin.write('mkdir docs/before\n');
  await eventually(() => smb(first).run('ls docs/*')).toContain('before');
  await box.owner.call('operator/shares/close', { share_id: first.share_id });
  const second = await box.owner.call('operator/shares/open');
  live.stdin.end(`logon ${second.name} ${second.password}\ntcon ${second.name}\nmkdir docs/after\n`);
  expect((await live).all).not.toContain('NT_STATUS');
  expect(await smb(second).run('ls docs/*')).toContain('after');
  expect(await smb(first).run('ls')).toContain('LOGON_FAILURE');
});

test.each([
  ['given a new password', async () => undefined],
  ['closed and opened again', (box, { share_id }) => box.owner.call('operator/shares/close', { share_id })],
])('a share that is %s shuts out a computer that signed in before', async (_, prepare) => {
  const box = await boxWith({ '/docs/a': 'a' });
  const first = await box.owner.call('operator/shares/open');
  const live = smb(first).session();
  live.stdin.write('mkdir docs/before\n');
  await eventually(() => smb(first).run('ls docs/*')).toContain('before');
  await prepare(box, first);
  const second = await box.owner.call('operator/shares/open');
  live.stdin.end(`tcon ${second.name}\nmkdir docs/after\n`);
  expect((await live).all).toContain('NT_STATUS');
  const listing = await smb(second).run('ls docs/*');
  expect([listing.includes('before'), listing.includes('after')]).toEqual([true, false]);
});
