import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { lines, scratch, startBox } from '../support/box.ts';
import { eventually, freePort } from '../support/mount.ts';

vi.setConfig({ testTimeout: 120_000 });

function smb({ name, password, port }, share = name) {
  const cwd = scratch();
  const words = [`//127.0.0.1/${share}`, '-p', String(port), '-U', `${name}%${password}`, '-s', '/dev/null'];
  const run = async (commands) =>
    (await execa('smbclient', [...words, '-c', commands], { cwd, reject: false, all: true })).all;
  return {
    run,
    session: () => execa('smbclient', words, { cwd, reject: false, all: true }),
    async put(path, content, after = '') {
      writeFileSync(join(cwd, 'up'), content);
      expect(await run(`put up "${path}"; ${after}`)).not.toContain('NT_STATUS');
    },
    async get(path) {
      const output = await run(`get "${path}" down`);
      return /NT_STATUS_\w+/.exec(output)?.[0] ?? readFileSync(join(cwd, 'down'), 'utf8');
    },
    local: (name, content) => writeFileSync(join(cwd, name), content),
  };
}

const boxWith = async (files) => startBox({ files, smbPort: await freePort() });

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

test("a person's share merges itself, takes in main, and loses neither of two edits", async () => {
  const box = await boxWith({
    '/ana/plan.md': lines(20),
    '/ana/old': 'old',
    '/ana/cv.docx': Buffer.from([0, 1]),
    '/secret': 's',
  });
  await box.owner.call('operator/people/add', {
    name: 'ana',
    folders: ['/ana'],
    new_password: 'a password of her own',
  });
  const ana = await box.signIn({ name: 'ana', password: 'a password of her own' });
  const share = await ana.call('operator/shares/open');
  expect([share.notice, share.connect.macos]).toEqual([
    expect.stringContaining('acts as you'),
    `smb://ana@127.0.0.1:${share.port}/ana`,
  ]);
  await ana.fails('operator/shares/open', { person: 'owner' }, 'forbidden');
  const client = smb(share);
  const quiet = () => box.wait(16_000);
  expect(await client.get('secret')).toContain('NOT_FOUND');

  await client.put(
    'ana/new.txt',
    'new',
    'del ana/old; put up ana/.DS_Store; put up ana/._photo; put up ana/new.txt:tag',
  );
  await box.sweep();
  expect(await box.owner.names('/ana')).toContain('old');
  await quiet();
  expect([await box.owner.names('/ana'), await box.trash()]).toMatchObject([
    ['cv.docx', 'new.txt', 'plan.md'],
    [{ path: '/ana/old' }],
  ]);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({
    principal: 'ana',
    approved_by: 'ana',
  });

  // She opens two documents, an agent's edits to both merge, and she saves both as Office does.
  for (const name of ['plan.md', 'cv.docx']) await client.get(`ana/${name}`);
  await box.seed({
    '/ana/plan.md': lines(20, { 2: "the agent's" }),
    '/ana/cv.docx': Buffer.from([0, 2]),
    '/ana/seen': 's',
  });
  await quiet();
  await eventually(() => client.get('ana/seen')).toBe('s');
  const save = (name, content) =>
    client.put(
      'ana/new.tmp',
      content,
      `rename ana/${name} ana/old.tmp; rename ana/new.tmp ana/${name}; del ana/old.tmp`,
    );
  await save('plan.md', lines(20, { 18: 'hers' }));
  await save('cv.docx', Buffer.from([0, 3]));
  await box.core().mounts.settle(box.core().branches.named('home', 'personal/ana/share').id);
  for (let times = 0; times < 2; times++) await quiet();
  expect(await box.owner.read('/ana/plan.md')).toBe(lines(20, { 2: "the agent's", 18: 'hers' }));
  const { proposals } = await ana.call('operator/proposals/list', { status: 'conflicted' });
  expect(proposals).toMatchObject([{ conflicts: [{ path: '/ana/cv.docx', kind: 'binary' }] }]);
  await ana.call('operator/proposals/resolve', {
    proposal_id: proposals[0].proposal_id,
    path: '/ana/cv.docx',
    take: 'both',
  });
  await eventually(() => client.get('ana/cv.docx')).toBe('\0\x02');
  expect([await client.get('ana/cv (branch).docx'), await client.get('ana/plan.md')]).toEqual([
    '\0\x03',
    await box.owner.read('/ana/plan.md'),
  ]);
  expect(await box.trash()).toHaveLength(1);
});

test('a copy in progress is not merged half-written, and holds nothing else back', async () => {
  const box = await boxWith({});
  const share = await box.owner.call('operator/shares/open');
  const client = smb(share);
  const pipe = join(scratch(), 'pipe');
  await execa('mkfifo', [pipe]);
  const copying = client.run(`iosize 65536; put ${pipe} film`);
  const source = execa('tee', [pipe], { stdout: 'ignore' });
  source.stdin.write(Buffer.alloc(20e6, 1));
  const branch = 'personal/owner/share';
  await eventually(async () => (await box.owner.stat('/film', branch))?.size ?? 0).toBeGreaterThan(0);
  await client.put('small', 's');
  await eventually(() => box.wait(16_000).then(() => box.owner.names('/'))).toEqual(['small']);
  source.stdin.end('end');
  await copying;
  await eventually(() => box.wait(16_000).then(async () => (await box.owner.stat('/film'))?.size)).toBe(20e6 + 3);
  expect((await box.owner.call('operator/commits/list', { path: '/film' })).commits).toHaveLength(1);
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
