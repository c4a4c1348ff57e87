import { describe, expect, test } from 'vitest';
import { lines, startBox } from '../../../test/support/box.ts';
import { mergeJson } from '../formats/json.ts';

const write = (files) => (agent) => agent.write(files);
const move = (from, to) => (agent) => agent.move(from, to);
const remove = (path) => (agent) => agent.delete(path);
const steps =
  (...all) =>
  async (agent) => {
    for (const step of all) await step(agent);
  };
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

async function diverge(base, main, branch, lease) {
  const box = await startBox({ files: base });
  const agent = await box.agent(lease);
  await branch(agent);
  await box.change(main);
  return { box, agent };
}

const text = lines(20);
const [early, late, both] = [lines(20, { 2: 'B' }), lines(20, { 19: 'M' }), lines(20, { 2: 'B', 19: 'M' })];

describe.each([
  ['edits to different lines', { '/a': text }, write({ '/a': late }), write({ '/a': early }), { '/a': both }],
  ['the same edit', { '/a': text }, write({ '/a': late }), write({ '/a': late }), { '/a': late }],
  [
    'an edit to a file that main renamed and edited',
    { '/a': text },
    steps(move('/a', '/b'), write({ '/b': late })),
    write({ '/a': early }),
    { '/b': both },
  ],
  ['a rename of a file that main edited', { '/a': text }, write({ '/a': late }), move('/a', '/b'), { '/b': late }],
  ['the same rename', { '/a': 'a' }, move('/a', '/b'), move('/a', '/b'), { '/b': 'a' }],
  [
    'a new file in a folder that main renamed',
    { '/d/a': 'a' },
    move('/d', '/e'),
    write({ '/d/n/b': 'b' }),
    { '/e/a': 'a', '/e/n/b': 'b' },
  ],
  [
    'a folder renamed while main edits in it',
    { '/d/a': 'a' },
    write({ '/d/a': 'm' }),
    move('/d', '/e'),
    { '/e/a': 'm' },
  ],
  [
    'a folder renamed while main adds to it',
    { '/d/a': 'a' },
    write({ '/d/n': 'n' }),
    move('/d', '/e'),
    { '/e/a': 'a', '/e/n': 'n' },
  ],
  [
    'a swap of folders while main edits one',
    { '/d/a': 'a', '/e/a': 'b' },
    write({ '/d/a': 'm' }),
    steps(move('/d', '/t'), move('/e', '/d'), move('/t', '/e')),
    { '/e/a': 'm', '/d/a': 'b' },
  ],
  [
    'a folder and its parent that change places',
    { '/d/e/a': 'a', '/d/b': 'b' },
    write({ '/d/e/n': 'n' }),
    steps(move('/d/e', '/e'), move('/d', '/e/d')),
    { '/e/a': 'a', '/e/n': 'n', '/e/d/b': 'b' },
  ],
  [
    'a repository that moves while main commits to it',
    { '/r/.git/HEAD': '0', '/r/a': 'a' },
    write({ '/r/.git/HEAD': '1' }),
    move('/r', '/s'),
    { '/s/.git/HEAD': '1', '/s/a': 'a' },
  ],
  [
    'a swap',
    { '/a': 'a', '/b': 'b' },
    write({ '/a': 'm' }),
    steps(move('/a', '/t'), move('/b', '/a'), move('/t', '/b')),
    { '/a': 'b', '/b': 'm' },
  ],
  [
    'a file that becomes a folder',
    { '/a': 'a' },
    write({ '/z': 'z' }),
    steps(remove('/a'), write({ '/a/b': 'b' })),
    { '/a/b': 'b', '/z': 'z' },
  ],
  ['the same deletion', { '/a': 'a', '/b': 'b' }, remove('/a'), remove('/a'), { '/b': 'b' }],
  [
    'new files in one new folder',
    { '/z': 'z' },
    write({ '/d/a': 'a' }),
    write({ '/d/b': 'b' }),
    { '/d/a': 'a', '/d/b': 'b', '/z': 'z' },
  ],
  [
    'a deleted folder that gained only litter',
    { '/old/a': 'a' },
    write({ '/old/.DS_Store': 'x', '/old/._a.jpg': 'x' }),
    remove('/old'),
    {},
  ],
  [
    'JSON keys on one line',
    { '/c.json': '{"a":1,"b":1}' },
    write({ '/c.json': '{"a":2,"b":1}' }),
    write({ '/c.json': '{"a":1,"b":3}' }),
    { '/c.json': '{"a":2,"b":3}' },
  ],
  [
    'UTF-16 text',
    { '/a': utf16(text) },
    write({ '/a': utf16(late) }),
    write({ '/a': utf16(early) }),
    { '/a': utf16(both).toString() },
  ],
])('%s', (_name, base, main, branch, result) => {
  test('merges', async () => {
    const { box, agent } = await diverge(base, main, branch);
    await box.merge(agent);
    expect(await box.main()).toEqual(result);
    expect(await agent.tree()).toEqual(result);
  });

  test('gives the same by updating first', async () => {
    const { box, agent } = await diverge(base, main, branch);
    await agent.call('branches/update');
    expect(await agent.tree()).toEqual(result);
    await box.merge(agent);
    expect(await box.main()).toEqual(result);
  });
});

describe.each([
  [
    'content',
    '/a.md',
    { '/a.md': 'x\ny' },
    write({ '/a.md': 'x\ny2' }),
    write({ '/a.md': 'x\ny1' }),
    {
      main: { '/a.md': 'x\ny2' },
      branch: { '/a.md': 'x\ny1' },
      both: { '/a.md': 'x\ny2', '/a (branch).md': 'x\ny1' },
      content: { '/a.md': 'given' },
    },
  ],
  [
    'binary',
    '/a',
    { '/a': `\0\x01\x02\x03${text}` },
    write({ '/a': `\0\x01\x02\x03${late}` }),
    write({ '/a': `\0\x01\x02\x03${early}` }),
    { branch: { '/a': `\0\x01\x02\x03${early}` } },
  ],
  [
    'structured',
    '/a.yaml',
    { '/a.yaml': text },
    write({ '/a.yaml': late }),
    write({ '/a.yaml': early }),
    { main: { '/a.yaml': late } },
  ],
  [
    'added_both',
    '/n',
    { '/z': 'z' },
    write({ '/n': 'm' }),
    write({ '/n': 'b' }),
    {
      main: { '/z': 'z', '/n': 'm' },
      branch: { '/z': 'z', '/n': 'b' },
      both: { '/z': 'z', '/n': 'm', '/n (branch)': 'b' },
    },
  ],
  [
    'name_clash',
    '/trip',
    { '/z': 'z' },
    write({ '/Trip/a': 'a' }),
    write({ '/trip/b': 'b' }),
    {
      main: { '/z': 'z', '/Trip/a': 'a', '/Trip/b': 'b' },
      both: { '/z': 'z', '/Trip/a': 'a', '/trip (branch)/b': 'b' },
    },
  ],
  ['deleted_in_main', '/a', { '/a': 'a' }, remove('/a'), write({ '/a': 'b' }), { main: {}, branch: { '/a': 'b' } }],
  ['deleted_in_branch', '/a', { '/a': 'a' }, write({ '/a': 'm' }), remove('/a'), { main: { '/a': 'm' }, branch: {} }],
  [
    'renamed_both',
    '/b',
    { '/a': 'a' },
    move('/a', '/m'),
    move('/a', '/b'),
    { main: { '/m': 'a' }, branch: { '/b': 'a' }, both: { '/m': 'a', '/b': 'a' } },
  ],
  [
    'parent_deleted',
    '/d/n',
    { '/d/a': 'a' },
    remove('/d'),
    write({ '/d/n': 'n' }),
    { main: {}, branch: { '/d/n': 'n' } },
  ],
  [
    'directory_changed',
    '/old',
    { '/old/a': 'a' },
    write({ '/old/n': 'n' }),
    remove('/old'),
    { main: { '/old/n': 'n' }, branch: {} },
  ],
  [
    'deleted_in_main',
    '/e',
    { '/d/a': 'a', '/d/s/b': 'b' },
    remove('/d'),
    move('/d', '/e'),
    { main: {}, branch: { '/e/a': 'a', '/e/s/b': 'b' } },
  ],
  [
    'renamed_both',
    '/e',
    { '/d/a': 'a' },
    move('/d', '/m'),
    move('/d', '/e'),
    { main: { '/m/a': 'a' }, branch: { '/e/a': 'a' }, both: { '/m/a': 'a', '/e/a': 'a' } },
  ],
  [
    'renamed_both',
    '/e/d',
    { '/d/a': 'a', '/e/b': 'b' },
    move('/e', '/d/e'),
    move('/d', '/e/d'),
    { main: { '/d/a': 'a', '/d/e/b': 'b' }, branch: { '/e/d/a': 'a', '/e/d/e/b': 'b' } },
  ],
  [
    'added_both',
    '/e',
    { '/d/a': 'a' },
    write({ '/e/n': 'n' }),
    move('/d', '/e'),
    {
      main: { '/d/a': 'a', '/e/n': 'n' },
      branch: { '/e/a': 'a' },
      both: { '/e/n': 'n', '/e (branch)/a': 'a' },
    },
  ],
])('the conflict %s at %s', (kind, path, base, main, branch, results) => {
  test.each(Object.entries(results))('is resolved by taking %s', async (take, result) => {
    const { box, agent } = await diverge(base, main, branch);
    const before = await box.main();
    const stopped = await agent.conflicted();
    expect(stopped.conflicts).toEqual([{ path, kind }]);
    expect(await box.main()).toEqual(before);
    const outcome = await box.resolve(stopped, path, take, take === 'content' ? 'given' : undefined);
    if (outcome.status === 'pending') await box.approve(outcome);
    expect(await box.main()).toEqual(result);
    expect(await agent.tree()).toEqual(result);
  });
});

test('a conflict shows both sides, and a resolution lapses when main changes again', async () => {
  const { box, agent } = await diverge(
    { '/a': '0', '/b': '0' },
    write({ '/a': 'm', '/b': 'm' }),
    write({ '/a': 'b', '/b': 'b' }),
  );
  const stopped = await agent.conflicted();
  const shown = await box.owner.call('proposals/show', { proposal_id: stopped.proposal_id, patch: true });
  expect(shown.conflicts[0].patch).toMatch(/^-m$[^]*^\+b$/m);
  await box.resolve(stopped, '/a', 'branch');
  await box.seed({ '/a': 'newer' });
  expect(await box.resolve(stopped, '/b', 'branch')).toMatchObject({
    status: 'conflicted',
    conflicts: [{ path: '/a' }],
  });
});

test('an agent resolves its own conflict by updating', async () => {
  const { box, agent } = await diverge({ '/a': '0' }, write({ '/a': 'm' }), write({ '/a': 'b' }));
  const { proposal_id } = await agent.conflicted();
  await agent.fails('branches/update', {}, 'merge_conflict');
  await agent.call('branches/update', { resolve: [{ path: '/a', take: 'content', content: 'm and b' }] });
  await agent.propose();
  expect(await box.main()).toEqual({ '/a': 'm and b' });
  expect((await agent.call('proposals/show', { proposal_id })).status).toBe('withdrawn');
});

test('a file that main moved outside the lease stops for the owner, and the agent is not told where', async () => {
  const lease = { grants: [{ path: '/docs', actions: ['write', 'propose'] }] };
  const main = steps(move('/docs/a.md', '/vault/b.md'), write({ '/vault/b.md': late }));
  const { box, agent } = await diverge({ '/docs/a.md': text }, main, write({ '/docs/a.md': early }), lease);
  const update = await agent.fails('branches/update', {}, 'merge_conflict');
  const stopped = await agent.conflicted();
  expect(stopped.conflicts).toEqual([{ path: '/docs/a.md', kind: 'moved_outside' }]);
  const show = () => agent.call('proposals/show', { proposal_id: stopped.proposal_id, patch: true });
  const replies = [update, stopped, await show()];
  await box.resolve(stopped, '/docs/a.md', 'branch');
  expect(JSON.stringify([replies, await show()])).not.toMatch(/vault|b\.md/);
  expect(await box.owner.read('/vault/b.md')).toBe(both);
});

test('a rename that changes only case is one rename, with nothing in the trash', async () => {
  const box = await startBox({ files: { '/Plan.txt': 'p' } });
  const agent = await box.agent();
  await agent.move('/Plan.txt', '/plan.txt');
  expect(await agent.diff()).toEqual(['renamed /Plan.txt /plan.txt']);
  await agent.propose();
  expect([await box.main(), await box.trash()]).toEqual([{ '/plan.txt': 'p' }, []]);
});

test('a rewrite keeps the mode, and a change of mode alone shows and merges', async () => {
  const box = await startBox();
  await box.change((other) => other.write({ '/run.sh': 'one' }, { mode: 0o755 }));
  const [writer, changer] = [await box.agent(), await box.agent()];
  await (await writer.write({ '/run.sh': 'two' })).propose();
  expect((await box.owner.stat('/run.sh')).mode).toBe(0o755);
  await changer.write({ '/run.sh': 'one' }, { mode: 0o700 });
  expect((await changer.call('branches/diff')).changes).toMatchObject([
    { kind: 'modified', mode: { from: 0o755, to: 0o700 } },
  ]);
  await changer.propose();
  expect([(await box.owner.stat('/run.sh')).mode, await box.owner.read('/run.sh')]).toEqual([0o700, 'two']);
});

test("an editor's save by renaming is one modification, with unbroken history", async () => {
  const box = await startBox({ files: { '/n.md': 'one' } });
  const agent = await box.agent();
  await agent.write({ '/n.md.tmp': 'two' });
  await agent.move('/n.md', '/n.old');
  await agent.call('checkpoints/create', { name: 'a commit falls in between' });
  await steps(move('/n.md.tmp', '/n.md'), remove('/n.old'))(agent);
  expect(await agent.diff()).toEqual(['modified /n.md']);
  await agent.propose();
  await box.change(move('/n.md', '/m.md'));
  expect(await box.trash()).toEqual([]);
  expect((await box.owner.call('operator/commits/list', { path: '/m.md' })).commits).toHaveLength(3);
});

test('a registered merger is used for its format', async () => {
  const { box, agent } = await diverge({ '/a.yaml': '0' }, write({ '/a.yaml': 'm' }), write({ '/a.yaml': 'b' }));
  box.core().mergers.register(['.yaml'], (base, main, branch) => Buffer.from([base, main, branch].join()));
  await agent.propose();
  expect(await box.main()).toEqual({ '/a.yaml': '0,m,b' });
});

test.each([
  ['nested keys', '{"o":{"a":1,"b":1}}', '{"o":{"a":2,"b":1}}', '{"o":{"a":1}}', '{"o":{"a":2}}'],
  [
    'layout and comments',
    '{\n  // c\n  "a": 1\n}\n',
    '{\n  // c\n  "a": 2\n}\n',
    '{"a":1,"n":"$&"}',
    '{\n  // c\n  "a": 2,\n  "n": "$&"\n}\n',
  ],
  [
    '64-bit numbers',
    '{"id":9007199254740992,"a":1}',
    '{"id":9007199254740992,"a":2}',
    '{"id":9007199254740993,"a":1}',
    '{"id":9007199254740993,"a":2}',
  ],
  ['one key changed twice', '{"a":1}', '{"a":2}', '{"a":3}', undefined],
  ['a key changed and deleted', '{"a":1}', '{"a":2}', '{}', undefined],
  ['arrays', '{"a":[1]}', '{"a":[1,2]}', '{"a":[0,1]}', undefined],
  ['broken JSON', '{"a":1}', '{"a":2}', '{"a":1,"b"', undefined],
])('JSON: %s', (_name, base, main, branch, result) => {
  expect(mergeJson(base, main, branch)).toBe(result);
});

describe('the merge base is per path', () => {
  test('and advances with each merge', async () => {
    const box = await startBox();
    const agent = await box.agent();
    for (const version of ['1', '2']) await (await agent.write({ '/a': version })).propose();
    expect(await box.main()).toEqual({ '/a': '2' });
  });

  test('and advances only for the paths that a merge took, to the version that it took', async () => {
    const box = await startBox({ files: { '/a': text, '/held': 'h', '/other': '0' } });
    const agent = await box.agent();
    await agent.delete('/held');
    await agent.gated();
    await agent.write({ '/a': early });
    await box.seed({ '/a': late, '/other': 'main' });
    await agent.propose();
    expect(await agent.diff()).toEqual(['deleted /held']);
    await box.sweep();
    await (await agent.write({ '/a': lines(20, { 2: 'B2' }) })).propose();
    expect(await box.owner.read('/a')).toBe(lines(20, { 2: 'B2', 19: 'M' }));
    await agent.write({ '/other': 'branch' });
    expect((await agent.conflicted()).conflicts).toEqual([{ path: '/other', kind: 'content' }]);
  });

  test('and restoring a checkpoint undoes only what the branch changed, never what came from main', async () => {
    const box = await startBox({ files: { '/a': text, '/b': 'b' } });
    const agent = await box.agent();
    await agent.call('checkpoints/create', { name: 'start' });
    await (await agent.write({ '/b': 'merged' })).propose();
    await agent.write({ '/a': early, '/new/n': 'n' });
    await box.change(steps(move('/a', '/c'), write({ '/c': late, '/m': 'm' })));
    await agent.call('branches/update');
    await box.sweep();
    await agent.call('checkpoints/restore', { name: 'start' });
    expect(await agent.tree()).toEqual({ '/c': late, '/b': 'b', '/m': 'm' });
    expect(await agent.diff()).toEqual(['modified /b']);
  });

  test('and a restore is a new commit, so later checkpoints survive', async () => {
    const agent = await (await startBox()).agent();
    const commits = [];
    for (const name of ['one', 'two'])
      commits.push(await (await agent.write({ '/a': name })).call('checkpoints/create', { name }));
    expect(commits).not.toContainEqual(await agent.call('checkpoints/restore', { name: 'one' }));
    expect(await agent.read('/a')).toBe('one');
    await agent.call('checkpoints/restore', { name: 'two' });
    expect(await agent.read('/a')).toBe('two');
  });
});
