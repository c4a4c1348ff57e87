import { expect, test } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';

async function agentOn(files) {
  const box = await startBox();
  await box.import(files);
  return box.agent();
}

test('a destination that ends in a slash is a folder to go into, whether or not it exists', async () => {
  const agent = await agentOn({ '/a.txt': 'a', '/trip/b': 'b' });
  for (const [route, to] of [
    ['files/copy', '/Copies/'],
    ['files/move', '/Recovered/'],
  ]) {
    expect(await agent.call(route, { from: '/trip', to })).toMatchObject({ path: `${to}trip` });
    expect(await agent.call(route, { from: '/a.txt', to: `/new${to}` })).toMatchObject({ path: `/new${to}a.txt` });
  }
});

test('a name that a merge would drop is refused for a move, a copy and a new folder', async () => {
  const agent = await agentOn({ '/budget.txt': 'a' });
  for (const name of ['._budget.txt', '~$budget.txt', 'Thumbs.db']) {
    const [from, to] = ['/budget.txt', `/${name}`];
    for (const [route, request] of [
      ['files/move', { from, to }],
      ['files/copy', { from, to }],
      ['files/mkdir', { path: to }],
      ['files/batch', { steps: [{ action: 'move', from, to }] }],
    ])
      expect((await agent.fails(route, request, 'invalid_request')).details).toMatchObject({
        problem: 'name_not_kept',
        name,
      });
  }
  expect(await agent.diff()).toEqual([]);
});

test('a taken name, in any case, is refused, numbered or replaced, as asked', async () => {
  const agent = await agentOn({ '/in/a.txt': 'new', '/to/A.txt': 'old', '/to/a (2).txt': 'older' });
  const request = (if_taken) => ({ from: '/in/a.txt', to: '/to/', if_taken });
  expect((await agent.fails('files/move', request('refuse'), 'already_exists')).details).toMatchObject({
    name: 'A.txt',
  });
  await agent.fails('files/mkdir', { path: '/TO', exclusive: true }, 'already_exists');
  expect(await agent.call('files/copy', request('keep_both'))).toMatchObject({
    path: '/to/a (3).txt',
    taken: { count: 1, examples: ['/to/A.txt'] },
  });
  await agent.call('files/move', request('replace'));
  const { entries } = await agent.call('files/list', { path: '/to' });
  expect(entries.map(({ name }) => name)).toEqual(['a (2).txt', 'a (3).txt', 'a.txt']);
  expect(await agent.read('/to/a.txt')).toBe('new');
  await agent.call('files/move', { from: '/to/a.txt', to: '/to/A.TXT', if_taken: 'refuse' });
});

test('nothing replaces itself, or the folder that it is in', async () => {
  const agent = await agentOn({ '/x/x/a': 'a', '/x/b': 'b' });
  await agent.fails('files/move', { from: '/x/x', to: '/', if_taken: 'replace' }, 'invalid_request');
  await agent.fails('files/copy', { from: '/x/b', to: '/x/', if_taken: 'replace' }, 'invalid_request');
  expect(await agent.diff()).toEqual([]);
});
