import { expect, test, vi } from 'vitest';
import { lines, startBox } from '../support/box.ts';
import { eventually, mount } from '../support/mount.ts';

vi.setConfig({ testTimeout: 120_000 });

async function start(files) {
  const box = await startBox({ files });
  const agent = await box.agent();
  return { box, agent, ...(await mount(agent)) };
}

test("a good copy that is put back over another's change is a conflict, and never vanishes", async () => {
  const { box, agent, sh } = await start({});
  const put = `printf '${lines(20)}' >thesis.txt`;
  await sh(put);
  await agent.propose();
  await box.seed({ '/thesis.txt': lines(20, { 2: 'spoiled' }), '/seen': '' });
  await agent.call('branches/update');
  await eventually(() => sh('ls')).toContain('seen');
  await sh(put);
  await box.resolve(await agent.conflicted(), '/thesis.txt', 'branch');
  expect(await box.owner.read('/thesis.txt')).toBe(lines(20));
});

test.each([
  ['Office', (text) => `echo ${text} >new.tmp; mv doc old.tmp; mv new.tmp doc; rm old.tmp`],
  ['vim', (text) => `mv doc doc~; echo ${text} >doc; rm doc~`],
  ['gedit', (text) => `echo ${text} >new.tmp; mv new.tmp doc`],
])('one who saves as %s does, again and again around merges, never conflicts with themselves', async (_, save) => {
  const { box, agent, sh } = await start({ '/doc': 'first\n' });
  await sh('cat doc');
  for (const saves of [['a'], ['b', 'c'], ['d', 'c', 'e'], ['a', 'e'], ['f']]) {
    for (const text of saves) await sh(save(text));
    await box.merge(agent);
    expect(await box.main()).toEqual({ '/doc': `${saves.at(-1)}\n` });
  }
});

test.each([
  ['unmerged', false],
  ['merged', true],
])('a file is saved in a folder that has taken the name of another, with that swap %s', async (_, isMerged) => {
  const { box, agent, sh } = await start({ '/w/current/notes.txt': 'old\n', '/w/next/notes.txt': 'next\n' });
  await sh('cd w; cat current/notes.txt; mv current archive; mv next current');
  if (isMerged) await box.merge(agent);
  await sh('echo saved >w/current/notes.txt');
  await box.merge(agent);
  expect(await box.main()).toEqual({ '/w/archive/notes.txt': 'old\n', '/w/current/notes.txt': 'saved\n' });
});
