import { expect, test } from 'vitest';
import { lines, startBox } from '../../../test/support/box.ts';
import { Call } from '../../api/call.ts';
import { failure, invoke } from '../../api/invoke.ts';
import { Sessions } from '../access/sessions.ts';

const baseOf = async (agent) => (await agent.call('branches/list')).branches.find(({ current }) => current).base_commit;

test('what a person saves is read, listed and found at once, whatever the branch holds', async () => {
  const box = await startBox({ files: { '/old': 'old', '/album/a': 'a' } });
  const [clean, busy, gated, named] = [await box.agent(), await box.agent(), await box.agent(), await box.agent()];
  await named.call('branches/create', { name: 'by-name' });
  for (const agent of [busy, named]) await (await agent.write({ '/draft': 'draft' })).move('/album', '/pictures');
  await busy.call('checkpoints/create', { name: 'before' });
  await busy.write({ '/later': 'later' });
  await gated.delete('/old');
  const gate = await gated.gated();

  for (const [name, sees] of Object.entries({
    'read.txt': (agent) => agent.read('/read.txt'),
    'listed.txt': async (agent) => (await agent.names('/')).find((each) => each === 'listed.txt'),
    'found.txt': async (agent) => (await agent.found('found'))[0]?.slice(1),
    'bytes.txt': async (agent) => String(await agent.bytes('/bytes.txt')),
  })) {
    await box.save({ [`/${name}`]: name });
    for (const agent of [clean, busy, gated, named]) expect(await sees(agent)).toBe(name);
  }

  await busy.call('checkpoints/restore', { name: 'before' });
  expect(await busy.diff()).toEqual(['added /draft', 'renamed /album /pictures']);
  await box.approve(gate);
  await box.merge(busy);
  expect(
    Object.keys(await box.main())
      .sort()
      .join(' '),
  ).toBe('/bytes.txt /draft /found.txt /listed.txt /pictures/a /read.txt');
  await box.owner.expectClean();
});

test("a person's new version is never lost to an agent's write", async () => {
  const box = await startBox({ files: { '/a': lines(9) } });
  const [reading, blind, editing] = [await box.agent(), await box.agent(), await box.agent()];
  await reading.read('/a');
  await editing.write({ '/a': lines(9, { 9: 'agent' }) });
  await box.save({ '/a': lines(9, { 1: 'owner' }), '/b': 'b' });

  expect(await reading.read('/b')).toBe('b');
  await reading.fails('files/write', { path: '/a', content: lines(9, { 5: 'stale' }) }, 'stale_read');
  await blind.write({ '/a': lines(9, { 1: 'blind' }) });
  const { proposal_id } = await blind.conflicted();
  expect((await blind.call('files/list')).notice).toContain('branch "main"');
  expect((await blind.call('proposals/show', { proposal_id })).status).toBe('conflicted');
  expect((await editing.call('files/list')).notice).toContain('branch "main"');
  await editing.write({ '/a': lines(9, { 9: 'agent again' }) });
  await editing.propose();
  expect((await box.main())['/a']).toBe(lines(9, { 1: 'owner', 9: 'agent again' }));
});

test("a branch keeps its base for other agents' merges, for what is hidden, and under a mount or a name", async () => {
  const box = await startBox({ files: { '/docs/a': 'a', '/docs/tax/a': 'a' } });
  const agent = await box.agent({ grants: [{ path: '/docs', actions: ['write'] }], exclude: ['/docs/tax'] });
  const [mounted, named] = [await box.agent(), await box.agent()];
  await mounted.call('mounts/open');
  await named.call('branches/create', { name: 'by-name' });
  const base = await baseOf(agent);
  await box.seed({ '/docs/b': 'b' });
  await box.save({ '/docs/tax/b': 'b', '/elsewhere': 'e' });
  expect([(await agent.call('files/list', { path: '/docs' })).notice, await baseOf(agent)]).toEqual([undefined, base]);

  const messageAt = async (path) => {
    const call = new Call({ box: box.core, sessions: new Sessions() }, agent.token);
    const error = await invoke(call, 'files/read', { path }).catch((thrown) => thrown);
    return call.explained(failure(call, 'files/read', error, 'req')).message;
  };
  expect(await messageAt('/docs/b')).toMatch(/is in main.*branch "main".*branches\/update/);
  await agent.delete('/docs/a');
  for (const path of ['/docs/a', '/docs/tax/b', '/elsewhere', '/docs/none'])
    expect(await messageAt(path)).toContain('was not found');

  await box.save({ '/docs/a': 'new' });
  for (const each of [mounted, named]) {
    expect(await each.call('files/read', { path: '/docs/a' })).toMatchObject({
      content: 'a',
      notice: expect.stringContaining('branches/update'),
    });
    expect(await baseOf(each)).toBe(base);
  }
});
