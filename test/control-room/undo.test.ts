/** The owner sees what agents did by themselves, and takes it back, in Chromium. */
import { expect, test } from 'vitest';
import { lines } from '../support/box.ts';
import { changedLines, sharedRoom } from './room.ts';

const room = sharedRoom();
const runOf = (role) => room.card('Done today without asking').getByRole('listitem').filter({ hasText: role });

test('the first page tells what agents did today without asking, each run in a sentence, with its undo', async () => {
  const { page, owner } = room;
  const files = {
    '/Papers/Inbox/gas.txt': 'gas\n',
    '/Papers/Inbox/water.txt': 'water\n',
    '/Papers/index.md': lines(9),
  };
  await room.save(files);
  const filer = await room.agent('filer');
  for (const name of ['gas.txt', 'water.txt']) await filer.move(`/Papers/Inbox/${name}`, `/Papers/${name}`);
  await filer.propose();
  await filer.write({ '/Papers/index.md': lines(11) });
  await filer.propose({ intent: 'File the <b>bills</b>' });
  await (await (await room.agent('scribe')).write({ '/Notes/monday.md': 'rain\n' })).propose();

  await page.reload();
  await runOf('filer').waitFor();
  await expect
    .poll(() => page.locator('main h2').allInnerTexts())
    .toEqual(['Getting started', 'Done today without asking']);
  expect(await room.card('Done today without asking').locator('li p').allInnerTexts()).toEqual([
    'scribe added /Notes/monday.md.',
    'filer edited 1 file and moved 2 items in /Papers.',
  ]);
  await page.see('File the <b>bills</b>');
  await runOf('filer').getByRole('button', { name: 'Undo' }).click();
  await page.see('takes back 2 saved changes');
  await page.use('Undo');
  await runOf('filer').getByText('Undone').waitFor();
  expect(await runOf('filer').getByRole('button').count()).toBe(0);
  expect(await owner.tree({}, '/Papers')).toEqual(files);
  await page.inspect('today');
});

test('the preview of an undo is what happens, where the owner has since edited one of its lines', async () => {
  const { page, owner } = room;
  const path = '/Recipes/bread.md';
  await room.save({ [path]: lines(20) });
  const agent = await room.agent('baker');
  await (await agent.write({ [path]: lines(20, { 2: 'more salt' }) })).propose();
  await (await agent.write({ [path]: lines(20, { 2: 'more salt', 15: 'bake longer' }) })).propose();
  await room.save({ [path]: lines(20, { 2: 'less salt', 15: 'bake longer' }) });

  await page.use('Activity');
  await page.getByRole('button', { name: /baker/ }).first().click();
  await page.use('Undo this run');
  await page.see('the later change stays');
  await expect.poll(() => changedLines(page.locator('dialog'))).toEqual(['-bake longer', '+line 15']);
  await page.inspect('undo');
  await page.use('Undo');
  await page.locator('dialog').waitFor({ state: 'detached' });
  expect(await owner.read(path)).toBe(lines(20, { 2: 'less salt' }));
});

test('a run that was undone is marked so in words, cannot be undone twice, and leaves the trash', async () => {
  const { page, owner } = room;
  await room.save({ '/Attic/letters.txt': 'letters\n', '/Attic/box.txt': 'box\n' });
  const agent = await room.agent('sweeper');
  await agent.delete('/Attic/letters.txt');
  await room.openGate(agent, { intent: 'Clear the attic' });
  await room.answer('Approve');
  await page.use('Trash');
  await page.see('letters.txt');

  await page.use('Activity');
  const merge = page.getByRole('button', { name: /^sweeper/ });
  await merge.click();
  await page.use('Undo this run');
  await page.see('takes back 1 saved change');
  await page.use('Undo');
  await merge.getByText('Undone').waitFor();
  await page.see('Undo a change by sweeper: Clear the attic');
  await page.see('1 deleted');
  expect(await page.getByRole('button', { name: 'Undo this run' }).count()).toBe(0);

  await page.use('Trash');
  await page.getByRole('heading', { name: 'Trash' }).waitFor();
  await page.locator('.waiting').waitFor({ state: 'detached' });
  expect(await page.locator('main').innerText()).not.toContain('letters.txt');
  expect(await owner.read('/Attic/letters.txt')).toBe('letters\n');
});

test('undoing what was undone meanwhile from elsewhere says so', async () => {
  const { page, owner } = room;
  const agent = await room.agent('jotter');
  const { commit } = await (await agent.write({ '/Jottings/a.md': 'a\n' })).propose();
  await page.use('Activity');
  await page.getByRole('button', { name: /^jotter/ }).click();
  await page.use('Undo this run');
  await page.see('takes back 1 saved change');
  await owner.call('operator/commits/revert', { commit });
  await page.use('Undo');
  await page.see('This was already undone.');
  await page.getByRole('button', { name: /^jotter.*Undone/ }).waitFor();
});
