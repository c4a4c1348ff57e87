import { expect, test } from 'vitest';
import { photo } from '../../../bench/chores/household.ts';
import { HOUR, startBox } from '../../../test/support/box.ts';

test('a listing goes into folders, filters, sorts and pages, and gives only the fields that were asked for', async () => {
  const box = await startBox();
  await box.import({
    '/p/a.jpg': photo('2021:03:04 10:00:00'),
    '/p/b/c.HEIC': photo('2019:01:02 03:04:05', 'heic'),
    '/p/b/d/e.md': 'same',
    '/p/b/hidden.md': 'same',
    '/p/f copy.md': 'same',
  });
  const agent = await box.agent({ exclude: ['/p/b/hidden.md'] });
  await agent.put('/p/g.txt', 'older', { mtime: '2011-05-06T07:00:00Z' });
  const paths = async (request) => {
    const found = [];
    for await (const { entries } of agent.client.pages('files/list', { path: '/p', limit: 2, ...request }))
      found.push(...entries.map(({ path }) => path.slice(3)));
    return found;
  };
  expect(await paths({ recursive: true })).toEqual(['a.jpg', 'b', 'b/c.HEIC', 'b/d', 'b/d/e.md', 'f copy.md', 'g.txt']);
  expect(await paths({ glob: '**/*.{jpg,heic}', sort: 'taken_at', order: 'asc' })).toEqual(['b/c.HEIC', 'a.jpg']);
  expect(await paths({ glob: '*.*', sort: 'size' })).toEqual(['a.jpg', 'g.txt', 'f copy.md']);
  for (const modified_after of ['2012-01-01', '2011-05-06 09:30+02:00', '7 days ago'])
    expect(await paths({ modified_after })).toEqual(['a.jpg', 'f copy.md']);
  for (const modified_after of ['01/02/2024', '2024-02-30'])
    await agent.fails('files/list', { modified_after }, 'invalid_request');
  expect(await paths({ duplicates: true })).toEqual(['b/d/e.md', 'f copy.md']);
  expect(await agent.call('files/list', { path: '/p', recursive: true, glob: '*.md' })).toMatchObject({
    count: 1,
    notice: '1 more in its folders would match **/*.md.',
  });

  const request = {
    path: '/p/b',
    glob: '*.heic',
    fields: ['taken_at', 'mime', 'sha256', 'camera', 'location', 'width', 'size'],
  };
  const [entry] = (await agent.call('files/list', request)).entries;
  expect(Object.keys(entry)).toEqual(['path', ...request.fields]);
  expect(entry).toMatchObject({ taken_at: expect.stringMatching(/^2019-01-02T03:04:05/), mime: 'image/heic' });

  const lister = await box.agent({ grants: [{ path: '/', actions: ['list'] }] });
  expect((await lister.call('files/list', request)).entries).toEqual([{ path: '/p/b/c.HEIC', size: entry.size }]);
  expect((await lister.call('files/list', { duplicates: true })).entries).toEqual([]);
  const byDate = await lister.call('files/list', { glob: '**/*.{jpg,heic}', sort: 'taken_at', order: 'asc' });
  expect(byDate.entries.map(({ name }) => name)).toEqual(['a.jpg', 'c.HEIC']);
});

test('history tells a lease of no file that is hidden, or was deleted before its grant', async () => {
  const box = await startBox();
  const merge = async (intent, work) => (await box.byOwner(work, { intent })).commit;
  const write = (files) => (on) => box.owner.write(files, on);
  await merge('Add a and the affair', write({ '/d/a.md': 'a', '/d/affair.md': 'x' }));
  await merge('Hide the affair', (on) => box.owner.call('files/delete', { path: '/d/affair.md', ...on }));
  await box.wait(2 * HOUR);
  const agent = await box.agent({ grants: [{ path: '/d', actions: ['read'] }] });
  const renamed = await merge('Rename', (on) =>
    box.owner.call('files/move', { from: '/d/a.md', to: '/d/b.md', ...on }),
  );
  await merge('Only a secret', write({ '/secret.md': 's' }));
  await merge('Add c', write({ '/d/c.md': 'c' }));
  await merge('Put c with the secret', (on) =>
    box.owner.call('files/move', { from: '/d/c.md', to: '/secret c.md', ...on }),
  );

  const history = async (request) => {
    const found = [];
    for await (const { commits } of agent.client.pages('files/history', { limit: 1, ...request }))
      found.push(...commits.map(({ intent, paths }) => `${intent}: ${paths}`));
    return found;
  };
  const all = ['undefined: /d/c.md', 'Add c: /d/c.md', 'Rename: /d/b.md', 'undefined: /d/a.md'];
  expect(await history({})).toEqual(all);
  expect(await history({ since: renamed })).toEqual(all.slice(0, 2));
  expect(await history({ since: '1h' })).toEqual(all.slice(0, 3));
  expect(await history({ path: '/d/b.md' })).toEqual(all.slice(2));
  for (const path of ['/d/affair.md', '/secret.md']) expect(await history({ path })).toEqual([]);
});
