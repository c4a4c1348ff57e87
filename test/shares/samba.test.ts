import { existsSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lines, scratch, startBox } from '../support/box.ts';
import { eventually, freePort } from '../support/mount.ts';
import { processBox } from '../support/process-box.ts';
import { smallDisk } from '../support/small-disk.ts';
import { smb } from '../support/smb.ts';

vi.setConfig({ testTimeout: 120_000 });

const password = 'a password of her own';

async function start(files, more = {}) {
  const box = await startBox({ files, smbPort: await freePort(), ...more });
  const folderOf = async (volume) => join(await box.core().engine.folders.open(volume), 'files');
  return Object.assign(box, {
    folderOf,
    /** Looks again and again, as the clock is pushed past each wait. */
    soon: (look) => eventually(() => box.wait(1500).then(look)),
    state: async () => (await box.owner.call('operator/shares/list')).shares[0],
  });
}

async function addAna(box, folders) {
  await box.owner.call('operator/people/add', { name: 'ana', folders, new_password: password });
  return box.signIn({ name: 'ana', password });
}

test('a name in any script opens a share, and its next bearer gets neither its login nor its backups', async () => {
  const box = await start({ '/first/a': 'a', '/second/b': 'b' });
  const person = 'प्रिया';
  const join = async (folder) => {
    await box.owner.call('operator/people/add', { name: person, folders: [folder], new_password: password });
    return smb(await box.owner.call('operator/shares/open', { person }));
  };
  const first = await join('/first');
  expect(await first.get('first/a')).toBe('a');
  await box.owner.call('operator/shares/time_machine', { turn: 'on', person, quota_bytes: '1GB' });
  await box.owner.call('operator/people/remove', { name: person });

  const second = await join('/second');
  expect([await second.get('second/b'), await second.get('first/a'), await first.get('second/b')]).toEqual([
    'b',
    'NT_STATUS_OBJECT_PATH_NOT_FOUND',
    'NT_STATUS_LOGON_FAILURE',
  ]);
  const member = await box.signIn({ name: person, password });
  expect((await member.call('operator/shares/time_machines')).time_machines).toEqual([]);
  const erase = { turn: 'erase', person: `${person}_1` };
  expect((await box.owner.call('operator/shares/time_machine', erase)).time_machines).toEqual([]);
});

test("a person's share merges itself, takes in main, and loses neither of two edits", async () => {
  const box = await start({
    '/ana/plan.md': lines(20),
    '/ana/old': 'old',
    '/ana/cv.docx': Buffer.from([0, 1]),
    '/secret': 's',
  });
  const ana = await addAna(box, ['/ana']);
  const share = await ana.call('operator/shares/open');
  expect([share.notice, share.connect.macos, share.state]).toEqual([
    expect.stringContaining('acts as you'),
    `smb://ana@127.0.0.1:${share.port}/ana`,
    'in_step',
  ]);
  await ana.fails('operator/shares/open', { person: 'owner' }, 'forbidden');
  const client = smb(share);
  expect(await client.get('secret')).toContain('NOT_FOUND');
  await client.put(
    'ana/new.txt',
    'new',
    'del ana/old; put up ana/.DS_Store; put up ana/._photo; put up ana/new.txt:tag',
  );
  await box.soon(() => box.owner.names('/ana')).toEqual(['cv.docx', 'new.txt', 'plan.md']);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({
    principal: 'ana',
    approved_by: 'ana',
  });

  // She opens two documents, an agent's edits to both merge, and she saves both as Office does.
  for (const name of ['plan.md', 'cv.docx']) await client.get(`ana/${name}`);
  await box.seed({ '/ana/plan.md': lines(20, { 2: "the agent's" }), '/ana/cv.docx': Buffer.from([0, 2]) });
  await box.soon(async () => (await box.state()).state).toBe('in_step');
  await client.run('ls ana/*; allinfo ana/plan.md');
  const save = (name, content) =>
    client.put(
      'ana/new.tmp',
      content,
      `rename ana/${name} ana/old.tmp; rename ana/new.tmp ana/${name}; del ana/old.tmp`,
    );
  await save('plan.md', lines(20, { 18: 'hers' }));
  await save('cv.docx', Buffer.from([0, 3]));
  await box.soon(() => client.get('ana/plan.md')).toBe(lines(20, { 2: "the agent's", 18: 'hers' }));
  const conflicts = async () => (await ana.call('operator/proposals/list', { status: 'conflicted' })).proposals;
  await box.soon(conflicts).toMatchObject([{ conflicts: [{ path: '/ana/cv.docx', kind: 'binary' }] }]);
  const [{ proposal_id }] = await conflicts();
  await ana.call('operator/proposals/resolve', { proposal_id, path: '/ana/cv.docx', take: 'both' });
  await box
    .soon(async () => [await client.get('ana/cv.docx'), await client.get('ana/cv (branch).docx')])
    .toEqual(['\0\x02', '\0\x03']);

  // Now that she has read main's, her next save replaces it.
  await save('cv.docx', Buffer.from([0, 4]));
  await box.soon(() => box.owner.bytes('/ana/cv.docx')).toEqual(Buffer.from([0, 4]));
  expect(await box.trash()).toMatchObject([{ path: '/ana/old' }]);
});

test('a copy in progress is not merged half-written, and holds nothing else back', async () => {
  const box = await start();
  const client = smb(await box.owner.call('operator/shares/open'));
  const pipe = join(scratch(), 'pipe');
  await execa('mkfifo', [pipe]);
  const copying = client.run(`iosize 65536; put ${pipe} film`);
  const source = execa('tee', [pipe], { stdout: 'ignore' });
  source.stdin.write(Buffer.alloc(20e6, 1));
  await box.soon(box.state).toMatchObject({ state: 'on_its_way', open: 1 });
  await client.put('small', 's');
  await box.soon(() => box.owner.names('/')).toEqual(['small']);
  source.stdin.end('end');
  await copying;
  await box.soon(async () => (await box.owner.stat('/film'))?.size).toBe(20e6 + 3);
  expect((await box.owner.call('operator/commits/list', { path: '/film' })).commits).toHaveLength(1);
});

test("a file's creation date, Finder tag and resource fork outlast a restart, and an agent's edit and move", async () => {
  const box = await start();
  const client = smb(await box.owner.call('operator/shares/open'));
  const tag = 'com.apple.metadata\uf022_kMDItemUserTags';
  client.local('tag', 'Red');
  client.local('fork', 'a resource fork');
  await client.put(
    'a.txt',
    lines(9),
    `put tag a.txt:${tag}; put fork a.txt:AFP_Resource; utimes a.txt 2009:05:01-12:00:00 -1 -1 -1`,
  );
  await box.soon(() => box.owner.names('/')).toEqual(['a.txt']);
  await box.restart();
  await box.change((agent) => agent.write({ '/a.txt': lines(10) }).then(() => agent.move('/a.txt', '/b.txt')));
  await box.soon(() => client.get('b.txt')).toBe(lines(10));
  expect([
    await client.get(`b.txt:${tag}`),
    await client.get('b.txt:AFP_Resource'),
    await client.run('allinfo b.txt'),
  ]).toEqual(['Red', 'a resource fork', expect.stringMatching(/create_time:.* 2009/)]);
});

test('a symbolic link leads nowhere, and its folder can be deleted', async () => {
  const box = await start({ '/docs/a': 'a' });
  const agent = await box.agent();
  const { lease_id, branch } = agent.lease;
  const core = box.core();
  const writer = core.views.writer(core.leases.get(lease_id), core.branches.named('home', branch));
  await writer.put([{ type: 'symlink', path: '/docs/link', target: box.data }]);
  await box.merge(agent);
  const client = smb(await box.owner.call('operator/shares/open'));
  symlinkSync(box.data, join(await box.folderOf(core.shares.specs()[0].checkout), 'planted'));
  for (const path of ['docs/link', 'planted'])
    expect(await client.get(`${path}/operator.token`)).toContain('NT_STATUS');
  expect(await client.run('deltree docs')).not.toContain('NT_STATUS');
  await box.soon(box.trash).toMatchObject([{ path: '/docs', files: 2 }]);
});

test('a folder that is taken from a member leaves her share and her open connections', async () => {
  const box = await start({ '/ana/a': 'a', '/inbox/i': 'i', '/inbox/private/p': 'p' });
  const client = smb(await (await addAna(box, ['/ana', '/inbox'])).call('operator/shares/open'));
  const holdOpen = async (path) => {
    const live = client.session();
    let said = '';
    live.stdout.on('data', (chunk) => (said += chunk));
    live.stdin.write(`open ${path}\n`);
    // A rename at the same moment would make the open fail.
    await eventually(() => said).toContain('for read/write');
    expect(await client.run(`rename ${path} ${path}`)).toContain('SHARING_VIOLATION');
    return async () => (
      live.stdin.end(`get ${path}\n`),
      expect((await live).all).toContain('NT_STATUS_NETWORK_NAME_DELETED')
    );
  };
  let expectCut = await holdOpen('inbox/private/p');
  await box.byOwner((on) => box.owner.call('files/move', { from: '/inbox/private', to: '/private', ...on }));
  await box.soon(() => client.get('inbox/private/p')).toContain('NOT_FOUND');
  await expectCut();
  await eventually(() => client.get('ana/a')).toBe('a');

  expectCut = await holdOpen('inbox/i');
  await client.put('inbox/last', 'last');
  await box.owner.call('operator/people/edit', { name: 'ana', folders: ['/ana'] });
  await expectCut();
  expect([await client.get('inbox/i'), await box.owner.read('/inbox/last')]).toEqual([
    expect.stringContaining('NOT_FOUND'),
    'last',
  ]);
  await client.put('ana/later', 'later');
  await box.soon(() => box.owner.names('/ana')).toContain('later');
});

test('the share goes on while a killed server is down, and the next one has every file and the same Samba', async () => {
  const port = await freePort();
  const box = await processBox(scratch(), '--smb-port', String(port));
  const client = smb(await box.owner.call('operator/shares/open'));
  onTestFinished(() => box.stop().then(() => undefined));
  const names = Array.from({ length: 400 }, (_, at) => `f${at}`);
  const listeners = async () => [
    ...new Set((await execa('ss', ['-Hltnp', `sport = :${port}`])).stdout.match(/pid=\d+/g)),
  ];
  const before = await listeners();
  const copy = async (some) => {
    for (const name of some) client.local(name, name);
    expect(await client.run(some.map((name) => `put ${name}`).join('; '))).not.toContain('NT_STATUS');
  };
  await copy(names.slice(0, 100));
  await eventually(async () => (await box.owner.names('/')).length).toBeGreaterThan(0);
  await Promise.all([copy(names.slice(100, 300)), box.kill()]);
  await copy(names.slice(300));
  await box.start();
  await eventually(() => box.owner.tree(), 60_000).toEqual(Object.fromEntries(names.map((name) => [`/${name}`, name])));
  expect([before.length, await listeners()]).toEqual([1, before]);
  await box.stop();
  expect(await listeners()).toEqual([]);
});

test('on a full disk a save stays in the share and is named in an alert, and reaches main once there is room', async () => {
  let disk;
  const box = await start({ '/a': 'a' }, { prepare: async (data) => (disk = await smallDisk(data, '200m')) });
  const client = smb(await box.owner.call('operator/shares/open'));
  await client.put('film', Buffer.alloc(60e6, 1));
  await client.put('small', 's');
  await box
    .soon(async () => (await box.owner.call('operator/alerts/list')).alerts)
    .toMatchObject([{ subject: '/film', message: expect.stringContaining('full') }]);
  await box.soon(() => box.owner.names('/')).toEqual(['a', 'small']);
  await disk.remount('size=400m');
  await box.wait(60_000);
  await box.soon(async () => (await box.owner.stat('/film'))?.size).toBe(60e6);
});

test('Time Machine has a share and a quota of its own, and its backups are in no tree and outlast turning it off', async () => {
  const box = await start({ '/a': 'a' });
  const set = async (request) => (await box.owner.call('operator/shares/time_machine', request)).time_machines;
  await box.owner.fails('operator/shares/time_machine', { turn: 'on', quota_bytes: '1GB' }, 'not_found');
  const share = await box.owner.call('operator/shares/open');
  for (const quota_bytes of [undefined, '900PB', 0])
    await box.owner.fails('operator/shares/time_machine', { turn: 'on', quota_bytes }, 'invalid_request');
  expect(await set({ turn: 'on', quota_bytes: '1 GiB' })).toMatchObject([
    { person: 'owner', name: 'owner.backup', quota_bytes: 2 ** 30 },
  ]);
  const client = smb(share, 'owner.backup');
  await client.run('mkdir Mac.sparsebundle; mkdir Mac.sparsebundle/bands');
  await client.put('Mac.sparsebundle/bands/0', 'a band of secrets '.repeat(100_000));
  const [, blocks, size] = /(\d+) blocks of size (\d+)/.exec(await client.run('ls'));
  expect(blocks * size).toBe(2 ** 30);

  const bundle = join(await box.folderOf(box.core().shares.specs()[0].timeMachine.volume), 'Mac.sparsebundle');
  await client.put('Mac.sparsebundle/com.apple.TimeMachine.SnapshotHistory.plist', '');
  utimesSync(join(bundle, 'com.apple.TimeMachine.SnapshotHistory.plist'), 1e9, 1e9);
  await box.wait(60_000);
  const [backups] = await set({ turn: 'off' });
  expect([backups.name, backups.last_backup_at, Math.round(backups.used_bytes / 1e5)]).toEqual([
    undefined,
    '2001-09-09T01:46:40.000Z',
    18,
  ]);
  expect([await client.run('ls'), await box.main(), await box.owner.found('secrets')]).toEqual([
    expect.stringContaining('BAD_NETWORK_NAME'),
    { '/a': 'a' },
    [],
  ]);
  expect([await set({ turn: 'erase' }), existsSync(bundle)]).toEqual([[], false]);
});

test('closing a share keeps its checkout, unless it is freed', async () => {
  const box = await start({ '/a': 'a' });
  let share = await box.owner.call('operator/shares/open');
  const dir = await box.folderOf(box.core().shares.specs()[0].checkout);
  await smb(share).put('a:tag', 'Red');
  await box.owner.call('operator/shares/close', { share_id: share.share_id });
  share = await box.owner.call('operator/shares/open');
  expect(await smb(share).get('a:tag')).toBe('Red');
  await smb(share).put('last', 'last');
  await box.owner.call('operator/shares/close', { share_id: share.share_id, free: true });
  await box.soon(() => existsSync(dir)).toBe(false);
  expect(await box.main()).toEqual({ '/a': 'a', '/last': 'last' });
});
