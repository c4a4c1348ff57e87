import { randomBytes } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { DAY, lines, startBox } from '../../../../test/support/box.ts';
import { checkoutIn, peek } from '../../../../test/support/checkout.ts';

const MINUTE = 60_000;
const password = 'a password of her own';
const many = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, at) => entry(at)));

async function start(files, folders) {
  const box = await startBox();
  if (files) await box.import(files);
  if (folders) await box.owner.call('operator/people/add', { name: 'ana', folders, new_password: password });
  const share = await checkoutIn(box, folders && 'ana');
  return Object.assign(box, {
    share,
    conflicts: async () => (await box.owner.call('operator/proposals/list', { status: 'conflicted' })).proposals,
    gates: async () => (await box.owner.call('operator/gates/list')).gates,
    alerts: async () => (await box.owner.call('operator/alerts/list')).alerts,
    commits: async (path) => (await box.owner.call('operator/commits/list', { path })).commits,
  });
}

test("saves, moves and deletions reach main, and main's reach the share", async () => {
  const box = await start({ '/docs/a': 'a', '/docs/old': 'old', '/x/1': '1', '/y/2': '2' });
  const { share } = box;
  share.save({ '/docs/new/b': 'b', '/docs/a': 'A', '/docs/.DS_Store': 'litter' });
  utimesSync(share.at('/docs/new/b'), 1e9, 1e9);
  rmSync(share.at('/docs/old'));
  renameSync(share.at('/x'), share.at('/docs/x'));
  await share.pass();
  expect(await box.main()).toEqual({ '/docs/a': 'A', '/docs/new/b': 'b', '/docs/x/1': '1', '/y/2': '2' });
  expect((await box.owner.stat('/docs/new/b')).mtime).toBe('2001-09-09T01:46:40.000Z');
  expect([await box.trash(), (await box.commits())[0]]).toMatchObject([
    [{ path: '/docs/old' }],
    { approved_by: 'owner' },
  ]);

  const { ino } = statSync(share.at('/y/2'));
  await box.change(async (agent) => {
    for (const [from, to] of [
      ['/y', '/t'],
      ['/docs/x', '/y'],
      ['/t', '/docs/x'],
      ['/docs/a', '/a'],
    ])
      await agent.move(from, to);
    await agent.delete('/docs/new');
  });
  rmSync(share.at('/docs/.DS_Store'));
  await share.expectInStep();
  expect(statSync(share.at('/docs/x/2')).ino).toBe(ino);
  expect((await box.owner.call('branches/list')).branches.filter(({ branch }) => branch.includes('/share/'))).toEqual(
    [],
  );
});

test('a save merges with an edit that she has not read, and replaces one that she has', async () => {
  const box = await start({ '/plan.md': lines(20), '/cv.docx': Buffer.from([0, 1]) });
  const { share } = box;
  await box.seed({ '/plan.md': lines(20, { 2: "the agent's" }), '/cv.docx': Buffer.from([0, 2]) });
  await share.expectInStep();
  readdirSync(share.dir);
  share.read('/cv.docx');
  share.save({ '/new.tmp': Buffer.from([0, 3]), '/plan.md': lines(20, { 18: 'hers' }) });
  renameSync(share.at('/new.tmp'), share.at('/cv.docx'));
  await share.expectInStep();
  // Her editor still has her own version, which main never had.
  share.save({ '/plan.md': lines(20, { 18: 'hers, again' }) });
  await share.expectInStep();
  expect(await box.main()).toEqual({
    '/plan.md': lines(20, { 2: "the agent's", 18: 'hers, again' }),
    '/cv.docx': '\0\x03',
  });
});

test('an edit that merges while a save is being taken in is not overwritten', async () => {
  const box = await start({ '/plan.md': lines(20) });
  const { engine } = box.core();
  const stage = engine.stageFile.bind(engine);
  vi.spyOn(engine, 'stageFile').mockImplementationOnce(async (...given) => {
    await box.seed({ '/plan.md': lines(20, { 2: "the agent's" }) });
    return stage(...given);
  });
  box.share.save({ '/plan.md': lines(20, { 18: 'hers' }) });
  await box.share.expectInStep();
  expect(box.share.read('/plan.md')).toBe(lines(20, { 2: "the agent's", 18: 'hers' }));
});

test('a file that cannot be read holds up no other, either way', async () => {
  const box = await start({ '/a': 'a' });
  const { engine } = box.core();
  const stage = engine.stageFile.bind(engine);
  vi.spyOn(console, 'error').mockImplementationOnce(() => undefined);
  const failing = vi
    .spyOn(engine, 'stageFile')
    .mockImplementation((volume, file) =>
      file.endsWith('/bad') ? Promise.reject(new Error('EIO')) : stage(volume, file),
    );
  box.share.save({ '/bad': 'bad', '/good': 'good' });
  await box.seed({ '/a': 'b' });
  await box.share.pass();
  expect([await box.main(), box.share.read('/a'), await box.alerts()]).toMatchObject([
    { '/good': 'good' },
    'b',
    [{ subject: '/bad' }],
  ]);
  failing.mockRestore();
  await box.share.pass([MINUTE]);
  await box.share.expectInStep();
});

test.each([
  ['shows in the share', true],
  ['has yet to', false],
])("a good copy that is put back over an agent's change that %s is a conflict", async (_, isShown) => {
  const box = await start({ '/thesis.txt': lines(20) });
  const { share } = box;
  if (!isShown) share.open.push({ name: 'thesis.txt' });
  await box.seed({ '/thesis.txt': lines(20, { 2: 'spoiled' }) });
  await share.pass();
  share.save({ '/thesis.txt': lines(20) });
  share.open.pop();
  await share.pass();
  await box.resolve((await box.conflicts())[0], '/thesis.txt', 'branch');
  await share.expectInStep();
  expect(share.read('/thesis.txt')).toBe(lines(20));
});

test('each conflict stands alone, so one that is settled by hand stays settled', async () => {
  const box = await start({ '/a': lines(5), '/b': lines(5) });
  const { share } = box;
  await box.seed({ '/a': lines(5, { 1: 'agent' }), '/b': lines(5, { 1: 'agent' }) });
  await share.pass();
  share.save({ '/a': lines(5, { 1: 'hers' }), '/b': lines(5, { 1: 'hers' }), '/c': 'c' });
  await share.pass();
  await box.resolve(
    (await box.conflicts()).find(({ conflicts }) => conflicts[0].path === '/a'),
    '/a',
    'content',
    'by hand',
  );
  await box.seed({ '/d': 'd' });
  share.save({ '/b': lines(5, { 1: 'hers, later' }) });
  await share.pass();
  expect(share.tree()).toEqual({ '/a': 'by hand', '/b': lines(5, { 1: 'hers, later' }), '/c': 'c', '/d': 'd' });
  expect([await share.state(), await box.alerts()]).toMatchObject([{ stuck: [{ path: '/b', cause: 'conflict' }] }, []]);
  await box.wait(11 * MINUTE);
  expect(await box.alerts()).toMatchObject([{ kind: 'share_stuck', subject: '/b' }]);
  await box.resolve((await box.conflicts())[0], '/b', 'both');
  await share.expectInStep();
  expect([share.read('/b (branch)'), await box.alerts()]).toEqual([lines(5, { 1: 'hers, later' }), []]);
});

test('a name that differs in case, a folder that main deleted and an open file hold up nothing else', async () => {
  const box = await start({ '/gone/old': 'old', '/open': 'before', '/read': 'before' });
  const { share } = box;
  share.open.push({ name: 'open', isWritable: true }, { name: 'read' });
  await box.change(async (agent) => {
    await agent.write({ '/photos/b.txt': 'b', '/read': 'after' });
    await agent.delete('/gone');
    await agent.call('branches/diff');
    share.save({ '/Photos/a.txt': 'a', '/gone/new': 'new', '/open': 'half' });
  });
  await share.pass();
  const both = Object.entries(await box.main()).map(([path, text]) => [path.toLowerCase(), text]);
  const flowed = { '/photos/a.txt': 'a', '/photos/b.txt': 'b', '/gone/new': 'new' };
  expect(Object.fromEntries(both)).toEqual({ ...flowed, '/open': 'before', '/read': 'after' });
  await box.wait(11 * MINUTE);
  expect([await share.state(), await box.alerts()]).toMatchObject([{ state: 'on_its_way', open: 2 }, []]);
  expect(peek(share.at('/read')).toString()).toBe('before');
  share.open.length = 0;
  await share.expectInStep();
  expect(await box.main()).toMatchObject({ '/open': 'half', '/read': 'after' });
});

test('denying a massive deletion puts back those files alone, and saving goes on meanwhile', async () => {
  const files = many(1010, (at) => [`/big/${at}`, `${at}`]);
  const box = await start({ '/big/0': '0', '/own': lines(300) });
  const { share } = box;
  share.save(files);
  await share.expectInStep();
  share.save({ '/new': 'new', '/own': 'rewritten' });
  rmSync(share.at('/big'), { recursive: true });
  await share.pass();
  share.save({ '/later': 'later' });
  await share.pass();
  const [gate, ...others] = await box.gates();
  expect([gate.reason_codes, others, await box.owner.names('/')]).toEqual([
    ['deletes'],
    [],
    ['big', 'later', 'new', 'own'],
  ]);
  await box.owner.call('operator/gates/deny', { gate_id: gate.gate_id });
  await share.expectInStep();
  expect(share.tree()).toEqual({ ...files, '/new': 'new', '/later': 'later', '/own': 'rewritten' });
}, 180_000);

const ATTACKS = {
  'overwrites and renames': (share, path) => {
    share.save({ [path]: randomBytes(200) });
    renameSync(share.at(path), share.at(`${path}.locked`));
  },
  'writes new files and deletes the old': (share, path) => {
    share.save({ [`${dirname(path)}/${randomBytes(4).toString('hex')}.locked`]: randomBytes(200) });
    rmSync(share.at(path));
  },
};

test.each(Object.keys(ATTACKS))(
  'ransomware that %s meets one gate and an alert, and a denial puts the share right',
  async (way) => {
    const files = many(60, (at) => [`/docs/${at}.txt`, at % 2 ? `note ${at}` : lines(20, { 1: at })]);
    const box = await start(files);
    const { share } = box;
    for (const half of [Object.keys(files).slice(0, 55), Object.keys(files).slice(55)]) {
      for (const path of half) ATTACKS[way](share, path);
      share.save({ [`/own-${half.length}`]: 'her own work' });
      await share.pass();
    }
    const own = { '/own-55': 'her own work', '/own-5': 'her own work' };
    const [gate, ...others] = await box.gates();
    expect([gate.reason_codes[0], others, await box.alerts()]).toMatchObject([
      'scrambles',
      [],
      [{ kind: 'share_scrambled' }],
    ]);
    expect(await box.main()).toMatchObject({ ...files, ...own });
    await box.owner.call('operator/gates/deny', { gate_id: gate.gate_id });
    await share.expectInStep();
    expect([share.tree(), await box.alerts()]).toMatchObject([{ ...files, ...own }, []]);
  },
);

test('a burst that loses content from many files gates, and once approved is undone alone', async () => {
  const files = many(60, (at) => [`/docs/${at}.txt`, lines(300, { 1: at })]);
  const box = await start(files);
  const { share } = box;
  share.save({ '/earlier': 'stays', '/docs/0.txt': 'one is hers to replace' });
  await share.expectInStep();
  share.save(many(59, (at) => [`/docs/${at + 1}.txt`, lines(3)]));
  await share.pass();
  const [gate] = await box.gates();
  await box.owner.expectClean();
  const { proposal } = await box.owner.call('operator/gates/show', { gate_id: gate.gate_id });
  expect([gate.reason_codes, proposal.losses.length]).toEqual([['loses_content'], 59]);
  const { commit } = await box.approve(gate);
  await box.owner.call('operator/commits/revert', { commit });
  await share.expectInStep();
  expect(share.tree()).toEqual({ ...files, '/earlier': 'stays', '/docs/0.txt': 'one is hers to replace' });
});

test('a version that another device replaces seconds later is in history, even while a copy keeps the share busy', async () => {
  const box = await start({ '/list': 'first' });
  for (const [at, text] of ['laptop', '', '', '', 'phone', '', '', ''].entries()) {
    box.share.save({ [`/copy/${at}`]: 'busy', ...(text && { '/list': text }) });
    await box.share.pass([0, 500]);
  }
  await box.share.expectInStep();
  const versions = (await box.commits('/list')).map(({ commit }) => box.owner.read('/list', { commit }));
  expect(await Promise.all(versions)).toEqual(['phone', 'laptop', 'first']);
});

test('a package is one path: it waits as one, and conflicts as one', async () => {
  const box = await start({ '/a.pages/text': 'text', '/a.pages/index': 'index' });
  const { share } = box;
  share.open.push({ name: 'a.pages/text', isWritable: true });
  share.save({ '/a.pages/text': 'hers', '/a.pages/picture': 'hers' });
  await box.seed({ '/a.pages/index': "the agent's" });
  await share.pass();
  expect([await box.owner.names('/a.pages'), share.tree()['/a.pages/index']]).toEqual([['index', 'text'], 'index']);
  share.open.pop();
  await share.pass();
  expect(await box.conflicts()).toMatchObject([{ conflicts: [{ path: '/a.pages', kind: 'package' }] }]);
  await box.resolve((await box.conflicts())[0], '/a.pages', 'both');
  await share.expectInStep();
  expect(share.tree()).toEqual({
    '/a.pages/index': "the agent's",
    '/a.pages/text': 'text',
    '/a (branch).pages/index': 'index',
    '/a (branch).pages/picture': 'hers',
    '/a (branch).pages/text': 'hers',
  });

  // Her editor still has her side open, under the name that is now main's.
  share.save({ '/a.pages/index': 'index, edited' });
  await share.pass();
  expect([await box.owner.read('/a.pages/index'), (await box.conflicts()).length]).toEqual(["the agent's", 1]);
});

test('what main cannot hold stays in the share, and is named in an alert that only its person and the owner see', async () => {
  const box = await start({ '/ana/a': 'a', '/secret': 's' }, ['/ana']);
  const { share } = box;
  const deep = `/ana${`/${'d'.repeat(250)}`.repeat(15)}/${'n'.repeat(100)}`;
  share.save({ '/top.txt': 'outside', '/ana/b': 'b', [deep]: 'too long' });
  symlinkSync(box.data, share.at('/ana/link'));
  await share.pass();
  expect(await box.owner.names('/ana')).toEqual(['a', 'b', 'd'.repeat(250)]);
  expect((await share.state()).stuck.map(({ path, cause }) => [path, cause]).sort()).toEqual([
    [deep, 'name'],
    ['/top.txt', 'outside'],
  ]);
  rmSync(share.at(deep));
  await share.pass();
  await box.owner.call('operator/people/add', { name: 'ben', folders: ['/ben'], new_password: password });
  const alertsOf = async (name) => (await (await box.signIn({ name, password })).call('operator/alerts/list')).alerts;
  expect([await alertsOf('ana'), await alertsOf('ben')]).toMatchObject([[{ subject: '/top.txt' }], []]);
  renameSync(share.at('/top.txt'), share.at('/ana/top.txt'));
  await share.expectInStep();
  expect([await box.owner.read('/ana/top.txt'), await box.alerts(), existsSync(share.at('/secret'))]).toEqual([
    'outside',
    [],
    false,
  ]);
});

test('what a member saved just before losing a folder, or her account, reaches main', async () => {
  const box = await start({ '/ana/a': 'a', '/inbox/i': 'i', '/inbox/moved/m': 'm' }, ['/ana', '/inbox']);
  const { share } = box;
  await box.byOwner((on) => box.owner.call('files/move', { from: '/inbox/moved', to: '/moved', ...on }));
  share.save({ '/inbox/last': 'last' });
  await box.owner.call('operator/people/edit', { name: 'ana', folders: ['/ana'] });
  expect([share.tree(), await box.owner.read('/inbox/last')]).toEqual([{ '/ana/a': 'a' }, 'last']);
  share.save({ '/ana/last': 'last' });
  await box.owner.call('operator/people/remove', { name: 'ana' });
  expect(await box.main()).toEqual({
    '/ana/a': 'a',
    '/ana/last': 'last',
    '/inbox/i': 'i',
    '/inbox/last': 'last',
    '/moved/m': 'm',
  });
  await share.pass();
  expect(existsSync(dirname(share.dir))).toBe(false);
});

test('a checkout that is missing deletes nothing, raises an alert, and goes on once it is back or rebuilt', async () => {
  const files = { '/docs/a': 'a', '/b': 'b' };
  const box = await start(files);
  const { share } = box;
  const [volume, away] = [dirname(share.dir), join(box.data, 'away')];
  share.save({ '/unsent': 'unsent' });
  renameSync(volume, away);
  mkdirSync(share.dir, { recursive: true });
  await share.pass();
  await box.restart();
  await share.pass();
  expect([await box.main(), await share.state(), await box.alerts()]).toMatchObject([
    files,
    { stuck: [{ cause: 'missing' }] },
    [{ subject: '/' }],
  ]);
  expect(box.core().shares.specs()[0].checkout).toBeUndefined();
  rmSync(volume, { recursive: true });
  // A copy has other inodes.
  cpSync(away, volume, { recursive: true });
  await share.pass();
  await share.expectInStep();
  expect([await box.main(), await box.trash()]).toEqual([{ ...files, '/unsent': 'unsent' }, []]);

  for (const name of readdirSync(volume)) if (name !== 'files') rmSync(join(volume, name), { recursive: true });
  rmSync(share.at('/docs'), { recursive: true });
  share.save({ '/kept': 'kept' });
  await share.pass();
  await box.owner.call('operator/shares/rebuild');
  await share.expectInStep();
  expect(await box.main()).toEqual({ ...files, '/unsent': 'unsent', '/kept': 'kept' });
});

test("changes that overflow the watcher's queue are all found, and no move among them is taken for a deletion", async () => {
  const box = await start({ '/from/a': 'a', '/to/b': 'b', '/noise/1': '', '/noise/2': '' });
  const { share } = box;
  // Nothing else runs meanwhile, so the kernel's queue fills.
  const queue = Number(peek('/proc/sys/fs/inotify/max_queued_events'));
  for (let at = 0; at < queue - 1; at++) utimesSync(share.at(`/noise/${1 + (at % 2)}`), at, at);
  renameSync(share.at('/from/a'), share.at('/to/a'));
  share.save({ '/to/b': 'changed' });
  await share.expectInStep();
  expect([await box.owner.names('/to'), await box.trash()]).toEqual([['a', 'b'], []]);
});

test('a write that slips into a file as it is replaced comes back beside it', async () => {
  const box = await start({ '/a.txt': 'first' });
  const { share } = box;
  await box.seed({ '/a.txt': 'second' });
  await share.pass([0]);
  const retired = join(share.dir, '../retired');
  const [name] = readdirSync(retired);
  share.open.push({ name: 'a.txt', isWritable: true });
  await share.pass();
  share.save({ [`/../retired/${name}`]: 'slipped in' });
  share.open.pop();
  await share.pass();
  await share.expectInStep();
  expect([share.tree(), readdirSync(retired)]).toEqual([{ '/a.txt': 'second', '/a (branch).txt': 'slipped in' }, []]);
});

test('an idle share writes nothing, and its nightly scan finds nothing', async () => {
  const box = await start({ '/docs/a': 'a' });
  await box.seed({ '/docs/a': 'b' });
  await box.share.expectInStep();
  const writes = () => box.core().ledger.get('SELECT total_changes() AS rows').rows;
  await box.share.pass();
  const before = writes();
  await box.share.pass();
  expect(writes()).toBe(before);
  const commits = await box.commits();
  box.share.read('/docs/a');
  await box.share.pass([DAY, 0]);
  await box.share.expectInStep();
  expect([await box.commits(), readdirSync(join(box.share.dir, '../unread'))]).toEqual([commits, []]);
});

test("the saves that an earlier release's share had not merged come through, and its conflict waits alone", async () => {
  const box = await startBox({ files: { '/a': lines(5), '/old': 'old' } });
  const on = await box.owner.call('branches/create', { name: 'personal/owner/share', kind: 'personal' });
  await box.owner.write({ '/a': lines(5, { 1: 'hers' }), '/new/b': 'b' }, { branch: on.branch });
  await box.owner.call('files/delete', { path: '/old', branch: on.branch });
  await box.seed({ '/a': lines(5, { 1: 'agent' }) });
  for (let times = 0; times < 2; times++) await box.restart();
  expect(await box.main()).toEqual({ '/a': lines(5, { 1: 'agent' }), '/new/b': 'b' });
  const { proposals } = await box.owner.call('operator/proposals/list', { status: 'conflicted' });
  expect(proposals).toMatchObject([{ conflicts: [{ path: '/a' }] }]);
  await box.resolve(proposals[0], '/a', 'branch');
  expect(await box.owner.read('/a')).toBe(lines(5, { 1: 'hers' }));
});
