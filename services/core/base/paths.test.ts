import tar from 'tar-stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';

const under = (path, ...actions) => ({ grants: [{ path, actions: actions.length ? actions : ['write', 'propose'] }] });

function archive(...headers) {
  const pack = tar.pack();
  for (const { content = '', ...header } of headers) pack.entry(header, content);
  pack.finalize();
  return buffer(pack);
}

test('paths are compared by segment and case-sensitively', async () => {
  const box = await startBox();
  await box.import({ '/docs/a': '1', '/docs/A': '2', '/docs-old/b': '3', '/Docs/c': '4' });
  expect(await (await box.agent(under('/docs'))).tree()).toEqual({ '/docs/a': '1', '/docs/A': '2' });
});

test('paths are blind to Unicode normalization, and the first spelling is kept', async () => {
  const box = await startBox({ files: { '/menu\u0301/a.md': 'one' } });
  const agent = await box.agent(under('/men\u00fa'));
  expect(await agent.read('/men\u00fa/a.md')).toBe('one');
  await (await agent.write({ '/men\u00fa/a.md': 'two', '/men\u00fa/b.md': 'b' })).propose();
  expect(await box.main()).toEqual({ '/menu\u0301/a.md': 'two', '/menu\u0301/b.md': 'b' });

  await agent.write({ '/men\u00fa/caf\u00e9/x': 'x' });
  await box.seed({ '/menu\u0301/cafe\u0301/y': 'y' });
  await agent.propose();
  expect(await box.main()).toMatchObject({ '/menu\u0301/cafe\u0301/x': 'x', '/menu\u0301/cafe\u0301/y': 'y' });
});

test('names are UTF-8 of at most 255 bytes', async () => {
  const agent = await (await startBox()).agent();
  await agent.write({ [`/${'é'.repeat(127)}a`]: '' });
  await agent.fails('files/write', { path: `/${'é'.repeat(128)}`, content: '' }, 'name_too_long');
  await agent.fails('files/write', { path: '/a'.repeat(2000), content: '' }, 'name_too_long');
  for (const path of ['/\ud800', '/a\0b', '/a/../b', '..', '', '/.nas/pending']) {
    expect((await agent.fails('files/write', { path, content: '' }, 'invalid_request')).details.field).toBe('path');
  }
  expect(await agent.diff()).toHaveLength(1);
  expect((await agent.call('files/write', { path: './docs//a.md/', content: '' })).path).toBe('/docs/a.md');
});

test('a near miss suggests the exact name, from inside the lease only, and writes never guess', async () => {
  const box = await startBox({ files: { '/pics/Shot 9.15\u202fAM.png': 'png' } });
  const path = '/pics/Shot 9.15 AM.png';
  const agent = await box.agent();
  expect((await agent.fails('files/read', { path }, 'not_found')).message).toContain('9.15\u202fAM');
  const narrow = await box.agent(under(path));
  expect(JSON.stringify(await narrow.fails('files/read', { path }, 'not_found'))).not.toContain('\u202f');
  await agent.write({ [path]: 'other' });
  expect(await agent.names('/pics')).toHaveLength(2);
});

test('the box stores symbolic links and never follows one', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const links = { up: '..', '.#a.md': 'nowhere', out: '/etc' };
  await agent.put(
    '/in',
    await archive(...Object.entries(links).map(([name, linkname]) => ({ name, linkname, type: 'symlink' }))),
    { format: 'tar' },
  );
  await agent.propose();
  expect(await box.main()).toEqual({ '/in/up': '..', '/in/.#a.md': 'nowhere', '/in/out': '/etc' });
  expect((await agent.fails('files/read', { path: '/in/out' }, 'invalid_request')).message).toContain('symbolic link');
  await agent.fails('files/read', { path: '/in/out/passwd' }, 'not_a_directory');
  await agent.fails('files/write', { path: '/in/up/x', content: '' }, 'not_a_directory');
  await agent.fails('files/write', { path: '/in/out', content: '' }, 'already_exists');
  expect(await agent.diff()).toEqual([]);
});

test('hard links and device files are refused, with the whole archive', async () => {
  const agent = await (await startBox()).agent();
  const good = { name: 'a', content: 'a' };
  for (const bad of [
    { type: 'link', linkname: 'a' },
    { type: 'character-device' },
    { type: 'fifo' },
    { name: '../x' },
  ]) {
    const refused = agent.put('/in', await archive(good, { name: 'b', ...bad }), { format: 'tar' });
    await expect(refused).rejects.toMatchObject({ body: { code: 'invalid_request' } });
  }
  const cut = (await archive({ name: 'a', content: 'a'.repeat(5000) })).subarray(0, 2000);
  await expect(agent.put('/in', cut, { format: 'tar' })).rejects.toThrow(/whole tar archive/);
  expect(await agent.diff()).toEqual([]);
});

test('bytes, modes, mtimes and empty directories survive every operation', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const bytes = Buffer.from([0, 255, 13, 10, 128]);
  const mtime = '2011-05-06T07:08:09.123Z';
  await agent.put('/p/photo.jpg', bytes, { mode: '600', mtime });
  await agent.call('files/mkdir', { path: '/p/empty', mode: 0o700 });
  await agent.call('checkpoints/create', { name: 'c' });
  await agent.delete('/p');
  await agent.call('checkpoints/restore', { name: 'c' });
  await box.seed({ '/other': '' });
  await agent.call('branches/update');
  await agent.propose();
  await box.change((other) => other.move('/p', '/q'));
  await box.change((other) => other.delete('/q'));
  await box.owner.call('operator/trash/restore', { path: '/q' });
  expect(await box.owner.bytes('/q/photo.jpg')).toEqual(bytes);
  expect(await box.owner.stat('/q/photo.jpg')).toMatchObject({ mode: 0o600, mtime });
  expect(await box.owner.stat('/q/empty')).toMatchObject({ type: 'directory', mode: 0o700 });
});

test('desktop litter stays in its branch', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const litter = { '/d/.DS_Store': 'x', '/d/._a.md': 'x', '/d/.~lock.a.odt#': 'x', '/d/~$b.docx': 'x' };
  await agent.write({ '/d/a.md': 'a', ...litter });
  await box.seed({ '/b.md': 'b' });
  await agent.propose();
  expect(await box.main()).toEqual({ '/d/a.md': 'a', '/b.md': 'b' });
  expect(await agent.tree()).toEqual({ '/d/a.md': 'a', '/b.md': 'b', ...litter });
  await agent.fails('files/move', { from: '/b.md', to: '/._b.md' }, 'invalid_request');
  await (await agent.write({ '/._b.md': 'b' })).delete('/b.md');
  expect((await agent.gated()).reasons[0]).toMatch(/deletes/);
});

test("a lease's move or delete touches only what it can see; hidden entries stay, unreported", async () => {
  const box = await startBox({ files: { '/a/x': 'x', '/a/hid/h': 'h', '/b/y': 'y', '/b/hid': 'h' } });
  const agent = await box.agent({ exclude: ['/a/hid', '/b/hid', '/c/x'] });
  await agent.fails('files/move', { from: '/a', to: '/c' }, 'not_found');
  await agent.move('/a', '/m');
  expect(await agent.delete('/b')).toMatchObject({ deleted: 2 });
  // As if nothing had stayed: a line for each file would tell the lease that the folder holds more than it sees.
  expect(await agent.diff()).toEqual(['deleted /b/y', 'renamed /a /m']);
  await box.merge(agent);
  expect(await box.main()).toEqual({ '/m/x': 'x', '/a/hid/h': 'h', '/b/hid': 'h' });
});

test('labels and exclusions follow a moved path', async () => {
  const box = await startBox({ files: { '/docs/tax/a': 'a', '/docs/b': 'b', '/mail/m': 'm' } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const agent = await box.agent({ exclude: ['/docs/tax'] });
  await box.change(async (other) => {
    await other.move('/docs', '/papers');
    await other.move('/mail/m', '/m');
    expect((await other.call('files/list', { path: '/m' })).entries[0].labels).toEqual(['external']);
  });
  await agent.call('branches/update');
  expect(await agent.names('/papers')).toEqual(['b']);
  expect((await agent.call('files/list', { path: '/m' })).entries[0].labels).toEqual(['external']);
});

test('policy judges both ends of a move', async () => {
  const box = await startBox({ files: { '/public/a': 'a', '/b': 'b', '/c': 'c' } });
  await box.owner.call('operator/labels/set', { path: '/public', labels: ['shared'] });
  for (const [from, to, reason] of [
    ['/public/a', '/a', /shared/],
    ['/b', '/public/b', /shared/],
    ['/c', '/.mcp.json', /run code/],
  ]) {
    const agent = await box.agent();
    await agent.move(from, to);
    expect((await agent.gated()).reasons.join()).toMatch(reason);
  }
});

test('renaming one file of main over another deletes the other', async () => {
  const box = await startBox({ files: { '/a': 'a', '/b': 'b' } });
  const agent = await box.agent();
  await agent.fails('files/move', { from: '/a', to: '/b' }, 'already_exists');
  await agent.delete('/b');
  await agent.move('/a', '/b');
  expect(await agent.diff()).toEqual(['deleted /b', 'renamed /a /b']);
  await box.approve(await agent.gated());
  await box.owner.call('operator/trash/restore', { path: '/b', to: '/old' });
  expect(await box.main()).toEqual({ '/b': 'a', '/old': 'b' });
});

describe('a stored .git folder', () => {
  const files = {
    '/r/.git/HEAD': 'h',
    '/r/.git/objects/1': '1',
    '/r/.gitignore': 'build/\n*.log\n!keep.log\n',
    '/r/old.log': 'o',
  };

  test('merges as one unit, and conflicts if both sides changed it', async () => {
    const box = await startBox({ files: { '/r/old.log': 'o' } });
    await box.seed(files);
    const agent = await box.agent();
    await agent.write({ '/r/.git/objects/2': '2' });
    await box.seed({ '/r/.git/objects/3': '3' });
    const stopped = await agent.conflicted();
    expect(stopped.conflicts).toEqual([{ path: '/r/.git', kind: 'repository' }]);
    await box.resolve(stopped, '/r/.git', 'branch');
    expect(await box.main()).toEqual({ ...files, '/r/.git/objects/2': '2' });
  });

  test('has deletions inside it that are not deletions, though losing it or hiding a file in it is one', async () => {
    const box = await startBox({ files: { '/r/old.log': 'o' } });
    await box.seed(files);
    const agent = await box.agent();
    await agent.delete('/r/.git/objects');
    await agent.propose();
    expect(await box.trash()).toEqual([]);
    await agent.move('/r/old.log', '/r/.git/x');
    await box.approve(await agent.gated());
    await agent.delete('/r/.git');
    await box.approve(await agent.gated());
    expect((await box.trash()).map(({ path }) => path)).toEqual(['/r/.git', '/r/old.log']);
  });

  test("keeps the files that it ignores out of an agent's proposal, which says so", async () => {
    const box = await startBox({ files: { '/r/old.log': 'o' } });
    await box.seed(files);
    const agent = await box.agent();
    const taken = { '/r/keep.log': 'k', '/r/old.log': 'tracked', '/elsewhere.log': 'e' };
    await agent.write({ '/r/build/x/y.o': 'y', '/r/new.log': 'n', ...taken });
    expect(await agent.propose()).toMatchObject({
      left_out: ['/r/build', '/r/new.log'],
      notice: expect.stringContaining('.gitignore'),
    });
    expect(await box.main()).toEqual({ ...files, ...taken });
    expect(await agent.read('/r/new.log')).toBe('n');
  });
});
