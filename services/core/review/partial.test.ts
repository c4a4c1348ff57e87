import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';

const files = { '/d/a': 'a', '/d/b': 'b', '/x': 'x', '/gone': 'g', '/r/.git/HEAD': 'h' };
const rest = (...without) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => ![...without, '/gone'].includes(path)));

test.each([
  ['one file of a deleted folder', (agent) => agent.delete('/d'), ['/d/b'], rest('/d/a')],
  ['one file of a moved folder', (agent) => agent.move('/d', '/e'), ['/e/b'], { ...rest('/d/a'), '/e/a': 'a' }],
  ['a whole moved folder', (agent) => agent.move('/d', '/e'), ['/e'], rest()],
  [
    'the only file of a new folder',
    (agent) => agent.write({ '/n/m/a': '1', '/o/b': '2' }),
    ['/n/m/a'],
    { ...rest(), '/o/b': '2' },
  ],
  ['a file that another replaces', (agent) => agent.delete('/x').then(() => agent.move('/d/a', '/x')), ['/x'], rest()],
  [
    'a file that a folder replaces',
    (agent) => agent.delete('/x').then(() => agent.write({ '/x/y': 'y' })),
    ['/x'],
    rest(),
  ],
  ['part of a repository', (agent) => agent.write({ '/r/.git/HEAD': 'i', '/r/.git/o': 'o' }), ['/r/.git/o'], rest()],
])('approving all but %s', async (_name, work, except, main) => {
  const box = await startBox({ files });
  const agent = await box.agent();
  await work(agent);
  await agent.delete('/gone');
  const { gate_id, proposal_id } = await agent.gated();
  const { commit } = await box.owner.call('operator/gates/show', { gate_id });
  await box.owner.fails('operator/gates/approve', { gate_id, commit, only: ['/nothing'] }, 'invalid_request');
  await box.owner.call('operator/gates/approve', { gate_id, commit, except });
  expect([await box.main(), await agent.tree(), await agent.diff()]).toEqual([main, main, []]);
  expect((await agent.call('proposals/show', { proposal_id })).declined.count).toBeGreaterThan(0);
  expect((await agent.call('checkpoints/list')).checkpoints).toMatchObject([{ name: `denied-${proposal_id}` }]);
});
