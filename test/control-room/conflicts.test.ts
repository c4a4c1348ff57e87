/** The owner settles conflicts, in Chromium. */
import { expect, onTestFinished, test } from 'vitest';
import { lines } from '../support/box.ts';
import { changedLines, sharedRoom } from './room.ts';

const room = sharedRoom();

/** An agent and the owner each edit a file of 20 lines. */
async function clash(role, path, proposed, current) {
  await room.save({ [path]: lines(20) });
  const agent = await room.agent(role);
  await agent.write({ [path]: lines(20, proposed) });
  await room.save({ [path]: lines(20, current) });
  return agent;
}

const notLanded = async (agent) => (await agent.call('leases/show')).not_landed;

test.each([
  ['Keep the current one', 'sail in May'],
  ['Use the proposed one', 'sail in June'],
])('"%s" decides only the line that clashes, and both sides keep their other edits', async (button, line) => {
  const { page, owner } = room;
  const path = `/Trip/${line}.md`;
  await room.openConflict(
    await clash('sailor', path, { 2: 'sail in June', 19: 'pack' }, { 2: 'sail in May', 10: 'pay' }),
  );
  await page.getByRole('group', { name: 'Line 2', exact: true }).waitFor();
  expect(await room.card(path).locator('mark').allInnerTexts()).toEqual(['May', 'June']);
  expect(await room.card(path).innerText()).not.toMatch(/pack|pay/);
  await room.answer(button);
  expect(await owner.read(path)).toBe(lines(20, { 2: line, 10: 'pay', 19: 'pack' }));
});

test('each place that clashes is chosen by itself, and the result is shown first', async () => {
  const { page, owner } = room;
  const path = '/Party/menu.md';
  const edits = [
    { 2: 'Start with onion soup', 12: 'Finish with lemon cake', 19: 'Buy candles' },
    { 2: 'Start with tomato soup', 12: 'Finish with plum cake' },
  ];
  await room.openConflict(await clash('cook', path, ...edits));
  await page.getByRole('radio', { name: /tomato/ }).check();
  await page.getByRole('radio', { name: /lemon/ }).check();
  await expect
    .poll(() => changedLines(room.card(path)))
    .toEqual(['-Finish with plum cake', '+Finish with lemon cake', '-line 19', '+Buy candles']);
  await page.inspect('conflict-hunks');
  await room.answer('Use what I chose');
  expect(await owner.read(path)).toBe(lines(20, { ...edits[0], 2: 'Start with tomato soup' }));
});

test('settling the last conflict leads on, even when two reloads of its page overlap', async () => {
  const { page } = room;
  await (await clash('racer', '/Race/laps.md', { 2: 'ten' }, { 2: 'five' })).conflicted();
  await page.getByText('A conflict in the work of racer').click();
  await page.getByRole('radio', { name: /five/ }).waitFor();
  const [secondBegan, firstEnded] = [Promise.withResolvers(), Promise.withResolvers()];
  let reloads = 0;
  onTestFinished(() => page.unrouteAll());
  await page.route('**/proposals/show', async (route) => {
    const turn = route.request().postDataJSON().at ? 0 : ++reloads;
    if (turn === 2) secondBegan.resolve();
    await [undefined, secondBegan, firstEnded][turn]?.promise;
    await route.continue();
    if (turn === 1) firstEnded.resolve(route.request().response());
  });
  await room.answer('Use the proposed one');
});

test('a conflict that the list of what waits does not have yet holds still', async () => {
  const { page } = room;
  const released = Promise.withResolvers();
  onTestFinished(() => page.unrouteAll());
  onTestFinished(() => released.resolve());
  await page.route('**/proposals/list', (route) => released.promise.then(() => route.continue()));
  let loads = 0;
  await page.route('**/proposals/show', (route) => (route.request().postDataJSON().at || loads++, route.continue()));
  await room.openConflict(await clash('waiter', '/Cafe/orders.md', { 2: 'tea' }, { 2: 'milk' }));
  await page.getByRole('radio', { name: /milk/ }).waitFor();
  await room.save({ '/Cafe/orders.md': lines(20, { 2: 'juice' }) });
  await page.see('This file changed again just now');
  expect(loads).toBeLessThanOrEqual(2);
  released.resolve();
  await room.answer('Keep the current one');
});

test('settling one conflict leaves the next as it stands, with the cursor where it was', async () => {
  const { page } = room;
  await room.save({ '/Farm/hens.md': lines(20) });
  const agent = await clash('farmer', '/Farm/goats.md', { 2: 'six' }, { 2: 'four' });
  await agent.write({ '/Farm/hens.md': lines(20, { 2: 'ten' }) });
  await room.save({ '/Farm/hens.md': lines(20, { 2: 'nine' }) });
  await room.openConflict(agent);
  const reason = room.card('/Farm/hens.md').getByLabel('Tell it why');
  await reason.focus();
  await room.card('/Farm/goats.md').getByRole('button', { name: 'Keep the current one' }).dispatchEvent('click');
  await room.card('/Farm/goats.md').waitFor({ state: 'detached' });
  await page.keyboard.type('A fox came');
  expect(await reason.inputValue()).toBe('A fox came');
  await room.answer('Keep the current one');
});

test('the gate that follows a conflict shows what approving will merge, and not what the agent wrote', async () => {
  const { page, owner } = room;
  await room.save({ '/Club/old.md': 'old\n', '/Club/fees.md': lines(20) });
  const agent = await clash('clerk', '/Club/rota.md', { 2: 'Ben', 19: 'Dora' }, { 2: 'Ana' });
  await agent.write({ '/Club/fees.md': lines(20, { 5: '20 euros' }) });
  await room.save({ '/Club/fees.md': lines(20, { 5: '25 euros' }) });
  await agent.delete('/Club/old.md');
  await room.openConflict(agent);
  await room.card('/Club/fees.md').getByRole('button', { name: 'Keep the current one' }).click();
  await room.card('/Club/fees.md').waitFor({ state: 'detached' });
  await page.use('Keep the current one');
  await page.see('clerk wants to change your files');
  await expect.poll(() => changedLines(page)).toEqual(['-line 19', '+Dora']);
  expect(await room.card('What would change').innerText()).toMatch(/1 deleted\s+1 edited/);
  await room.answer('Approve');
  expect(await owner.tree({}, '/Club')).toEqual({
    '/Club/fees.md': lines(20, { 5: '25 euros' }),
    '/Club/rota.md': lines(20, { 2: 'Ana', 19: 'Dora' }),
  });
});

test("the agent is told the owner's reason for keeping main's side", async () => {
  const agent = await clash('painter', '/House/Colours.md', { 2: 'pink' }, { 2: 'white' });
  await room.openConflict(agent);
  await room.page.enter('Tell it why', 'We chose white');
  await room.answer('Keep the current one');
  expect(await notLanded(agent)).toMatchObject([{ path: '/House/Colours.md', reason: 'We chose white' }]);
});

test("the agent is told the owner's reason for sending it all back", async () => {
  const agent = await clash('roofer', '/House/Roof.md', { 2: 'tiles' }, { 2: 'slate' });
  await room.openConflict(agent);
  await room.page.use('Send it all back');
  await room.page.enter('Tell it why', 'Ask the builder first');
  await room.answer('Send it all back');
  expect(await notLanded(agent)).toMatchObject([{ why: /sent back/, reason: 'Ask the builder first' }]);
});

test.each([
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['a BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
])('writing my own version of a CSV with %s keeps its form', async (form, encode) => {
  const { page, owner } = room;
  const path = `/Sheets/${form}.csv`;
  const sheet = (price) => `item,price\ncafé,${price}\ntea,2\nmilk,1\n`;
  await room.save({ [path]: encode(sheet(3)) });
  const agent = await room.agent('accountant');
  await agent.write({ [path]: encode(sheet(4)) });
  await room.save({ [path]: encode(sheet(5)) });
  await room.openConflict(agent);
  await page.use('Write my own');
  expect(await page.getByLabel('The text to keep').inputValue()).toBe(sheet(4));
  await page.enter('The text to keep', sheet(6));
  await room.answer('Use this text');
  expect(await owner.bytes(path)).toEqual(encode(sheet(6)));
});

test('my own text outlasts a failed save and a reload', async () => {
  const { page, owner } = room;
  await room.openConflict(await clash('poet', '/Poems/ode.md', { 2: 'moon' }, { 2: 'sun' }));
  await page.use('Write my own');
  await page.enter('The text to keep', lines(20, { 2: 'stars' }));
  await page.route('**/proposals/resolve', (route) => route.abort(), { times: 1 });
  await page.use('Use this text');
  await page.see('The box cannot be reached.');
  await page.reload();
  await room.answer('Use this text');
  expect(await owner.read('/Poems/ode.md')).toBe(lines(20, { 2: 'stars' }));
});

test('an open conflict follows main, and says when it is proposed again or is no conflict any more', async () => {
  const { page, owner } = room;
  const path = '/Shed/tools.md';
  const agent = await clash('joiner', path, { 2: 'saw' }, { 2: 'axe' });
  await room.openConflict(agent);
  await page.getByRole('radio', { name: /axe/ }).check();
  await room.save({ [path]: lines(20, { 2: 'drill' }) });
  await page.see('This file changed again just now');
  expect(await page.getByRole('radio', { name: /drill/ }).isChecked()).toBe(false);

  await agent.write({ [path]: lines(20, { 2: 'plane' }) });
  await agent.conflicted();
  await page.see('This was withdrawn');
  await page.use('See its newer request');
  await page.getByRole('radio', { name: /plane/ }).waitFor();

  await room.save({ [path]: lines(20) });
  await page.see('there is no conflict any more');
  await room.answer('Continue');
  expect(await owner.read(path)).toBe(lines(20, { 2: 'plane' }));
});
