/** What a gate shows, and that answering it does just that, in Chromium. */
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { snapshot, statement } from '../../bench/replay/originals.ts';
import { lines } from '../support/box.ts';
import { photograph } from '../support/photographs.ts';
import { changedLines, sharedRoom } from './room.ts';

const room = sharedRoom();
const headings = () => room.page.locator('main h2').allInnerTexts();

test('a gate leads with what would be lost: the removed text, and the two pictures side by side', async () => {
  const { page } = room;
  const rows = statement(200).split('\n');
  await room.save({ '/Home/Bank 2026.csv': rows.join('\n'), '/Home/Beach.jpg': await snapshot('beach') });
  const agent = await room.agent('archivist');
  await agent.write({ '/Home/Bank 2026.csv': rows.slice(0, 21).join('\n'), '/Home/Beach.jpg': await snapshot('car') });
  const { gate_id } = await room.openGate(agent, { intent: 'Fix a date and brighten the photo' });

  expect((await headings())[0]).toBe('What would be lost');
  const lost = room.card('What would be lost');
  expect(await lost.innerText()).toMatch(/Bank 2026\.csv\s+It loses (89|9\d)% of its content/);
  expect(await lost.innerText()).toContain(rows[21]);
  expect(await lost.innerText()).not.toContain(rows[1]);
  await lost.locator('img').nth(1).waitFor();
  const [before, after] = await lost.locator('img').evaluateAll((images) =>
    Promise.all(
      images.map(async (image) => {
        await image.decode();
        return { ...image.getBoundingClientRect().toJSON(), src: image.src, pixels: image.naturalWidth };
      }),
    ),
  );
  expect([before.pixels, after.pixels, after.top]).toEqual([640, 640, before.top]);
  expect(after.left).toBeGreaterThanOrEqual(before.right);
  expect(after.src).not.toBe(before.src);
  await page.tick('Include Bank 2026.csv');
  await lost.getByText('Left out').waitFor();
  await page.inspect('gate-loss');

  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await room.card('Qué se perdería').locator('img').nth(1).waitFor();
  await page.inspect('gate-loss-spanish');

  await room.answer('Aprobar 1 de 2');
  await page.visit(`/gates/${gate_id}`);
  expect(await room.card('Qué se perdió').innerText()).toMatch(/Beach\.jpg\s+Otra imagen.*Bank 2026\.csv\s+Omitido/s);
});

test('a gate says what it would reveal, and to whom', async () => {
  await room.save({ '/Family/Private/Diary.md': lines(30, { 1: 'Dear diary' }), '/Family/Shared/List.md': 'milk\n' });
  await room.agent('shopper', { grants: [{ path: '/Family/Shared', actions: ['read'] }] });
  const agent = await room.agent('sorter');
  await agent.move('/Family/Private/Diary.md', '/Family/Shared/Diary.md');
  await room.openGate(agent);
  expect((await headings())[0]).toBe('Who would see what is hidden from them');
  expect(await room.card('Who would see what is hidden from them').innerText()).toMatch(
    /\/Family\/Private\/Diary\.md\s.*\/Family\/Shared\/Diary\.md\s.*shopper/s,
  );
  await room.page.inspect('gate-reveal');
});

test("a deletion's gate says that an identical copy remains, and where", async () => {
  await room.save({ '/Scans/Deed.txt': 'deed', '/Scans/Deed (1).txt': 'deed', '/Scans/Will.txt': 'will' });
  const agent = await room.agent('deduper');
  for (const path of ['/Scans/Deed (1).txt', '/Scans/Will.txt']) await agent.delete(path);
  await room.openGate(agent);
  const items = await room.card('2 items would go to the trash').getByRole('listitem').allInnerTexts();
  expect(items).toEqual([
    '/Scans/Will.txt',
    expect.stringMatching(/^\/Scans\/Deed \(1\)\.txt\s+An identical copy stays at \/Scans\/Deed\.txt$/),
  ]);
});

test('what was unticked stays unticked, and what was typed stays, through a conflict and signing in again', async () => {
  const { page, owner } = room;
  await room.save({ '/Trip/plan.md': lines(20), '/Trip/tickets.txt': 'tickets\n' });
  const agent = await room.agent('planner');
  await agent.write({ '/Trip/plan.md': lines(20, { 2: 'sail in June' }) });
  await agent.delete('/Trip/tickets.txt');
  await room.openGate(agent);
  await page.tick('Include tickets.txt');
  await page.enter('Tell it why you left some out', 'We still need the tickets');
  await page.see('Approve 1 of 2');
  await room.save({ '/Trip/plan.md': lines(20, { 2: 'sail in May' }) });
  await page.use('Approve 1 of 2');
  await page.see('Something changed while you were looking');
  await page.see('sail in May');
  expect(await room.card('Nothing would go to the trash').innerText()).toMatch(/tickets\.txt\s+Left out/);
  await page.inspect('gate-conflict');
  await page.use('Use the proposed one');
  await page.getByText('Nothing is overwritten until you choose').waitFor({ state: 'detached' });
  await room.loseSession();

  expect(await page.getByLabel('Include tickets.txt').isChecked()).toBe(false);
  expect(await page.getByLabel('Tell it why you left some out').inputValue()).toBe('We still need the tickets');
  await room.answer('Approve 1 of 2');
  expect(await owner.tree({}, '/Trip')).toEqual({
    '/Trip/plan.md': lines(20, { 2: 'sail in June' }),
    '/Trip/tickets.txt': 'tickets\n',
  });
  expect((await agent.call('leases/show')).not_landed).toMatchObject([
    { path: '/Trip/tickets.txt', reason: 'We still need the tickets' },
  ]);
});

test('unticking a deletion that a move depends on leaves the move out too, and the count says so', async () => {
  const { page, owner } = room;
  await room.save({ '/Cv/cv.md': 'old cv\n', '/Cv/draft.md': 'new cv\n' });
  const agent = await room.agent('editor');
  await agent.delete('/Cv/cv.md');
  await agent.move('/Cv/draft.md', '/Cv/cv.md');
  await agent.write({ '/Cv/letter.md': 'letter\n' });
  await room.openGate(agent);
  await page.tick('Include cv.md');
  await page.see('Approve 1 of 3');
  await room.answer('Approve 1 of 3');
  expect(await owner.tree({}, '/Cv')).toEqual({
    '/Cv/cv.md': 'old cv\n',
    '/Cv/draft.md': 'new cv\n',
    '/Cv/letter.md': 'letter\n',
  });
});

test('the gate names a change that is still ticked, but cannot land without one that is not', async () => {
  const { page, owner } = room;
  await room.save({ '/Art/Sketches': 'a list\n', '/Art/cat.txt': 'cat\n' });
  const agent = await room.agent('curator');
  await agent.delete('/Art/Sketches');
  await agent.move('/Art/cat.txt', '/Art/Sketches/cat.txt');
  await agent.write({ '/Art/index.md': 'index\n' });
  await room.openGate(agent);
  await page
    .getByRole('listitem')
    .filter({ hasText: /^\s*Sketches\s+Deleted\s*$/ })
    .getByRole('checkbox')
    .click();
  await page
    .getByRole('status')
    .filter({ hasText: /would be left out too\s*\/Art\/Sketches\/cat\.txt/ })
    .waitFor();
  await room.answer('Approve 1 of 3');
  expect(await owner.names('/Art')).toEqual(['cat.txt', 'index.md', 'Sketches']);
});

test('a gate that is withdrawn while it is open says so, and leads to the newer request', async () => {
  const { page } = room;
  await room.save({ '/Mail/a.eml': 'a', '/Mail/b.eml': 'b' });
  const agent = await room.agent('mailer');
  await agent.delete('/Mail/a.eml');
  const { proposal_id } = await room.openGate(agent);
  await agent.call('proposals/withdraw', { proposal_id });
  await agent.delete('/Mail/b.eml');
  await agent.gated();
  await page.see('This was withdrawn.');
  expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);
  await page.use('See its newer request');
  await page.see('2 items would go to the trash');
});

test('when main changes under an open gate, approving does nothing, and shows how things now stand', async () => {
  const { page, owner } = room;
  await room.save({ '/Garden/plan.md': lines(20), '/Garden/old.md': 'old\n' });
  const agent = await room.agent('gardener');
  await agent.write({ '/Garden/plan.md': lines(20, { 2: 'roses' }) });
  await agent.delete('/Garden/old.md');
  await room.openGate(agent);
  await page.see('line 4');
  await room.save({ '/Garden/plan.md': lines(20, { 4: 'tulips' }) });
  await page.use('Approve');
  await page.see('Something changed while you were looking');
  await page.see('tulips');
  expect(await owner.names('/Garden')).toContain('old.md');
  await room.answer('Approve');
  expect(await owner.tree({}, '/Garden')).toEqual({ '/Garden/plan.md': lines(20, { 2: 'roses', 4: 'tulips' }) });
});

test('an answered gate, and its merge in Activity, show the diffs, sizes and sources that the gate did', async () => {
  const { page } = room;
  await room.save({ '/Car/log.md': lines(20), '/Car/bill.txt': 'bill\n', '/Car/junk.txt': 'junk\n' });
  const agent = await room.agent('mechanic');
  await agent.write({ '/Car/log.md': lines(20, { 7: 'new tyres' }) });
  await agent.move('/Car/bill.txt', '/Car/paid.txt');
  await agent.delete('/Car/junk.txt');
  async function expectChanges() {
    await expect.poll(() => changedLines(page)).toEqual(['-line 7', '+new tyres']);
    for (const text of ['was /Car/bill.txt', '154 bytes', '1 deleted']) await page.see(text);
  }
  const { gate_id } = await room.openGate(agent, { intent: 'Record the service' });
  await expectChanges();
  await room.answer('Approve');
  await room.save({ '/Car/log.md': lines(20, { 7: 'later words' }) });

  await page.visit(`/gates/${gate_id}`);
  await page.see('This was approved.');
  await expectChanges();
  await page.use('Activity');
  await page.getByRole('button', { name: /Record the service/ }).click();
  await expectChanges();
});

test('many moves and pictures show as before and after, by folder, and are ticked there', async () => {
  const { page, owner } = room;
  const photos = await Promise.all(
    Array.from({ length: 9 }, (_, at) => photograph(at, `202${at % 2}:07:14 12:00:00`, 400)),
  );
  await room.save({
    ...Object.fromEntries(photos.map((bytes, at) => [`/Camera/IMG_${at}.jpg`, bytes])),
    '/Camera/index.md': lines(20),
  });
  const agent = await room.agent('filer');
  for (let at = 0; at < 7; at++) await agent.move(`/Camera/IMG_${at}.jpg`, `/Albums/202${at % 2}/IMG_${at}.jpg`);
  await agent.delete('/Camera/IMG_7.jpg');
  await agent.write({
    '/Camera/IMG_8.jpg': await sharp(photos[8]).modulate({ brightness: 1.4 }).keepExif().toBuffer(),
    '/Albums/Cover.jpg': await photograph(9, '2021:01:01 12:00:00', 400),
    '/Camera/index.md': lines(20, { 3: 'See [the albums](gone.md)' }),
  });
  await room.openGate(agent, { intent: 'File the photos by year', checks: ['links'] });

  const part = (name) => page.getByRole('group', { name, exact: true });
  const folders = (name) =>
    part(name)
      .locator('.title')
      .allInnerTexts()
      .then((all) => all.map((text) => text.replace(/\s+/g, ' ').trim()));
  expect(await folders('Before')).toEqual(['/Camera −8']);
  expect(await folders('After')).toEqual(['/Albums +1', '/Albums/2020 +4', '/Albums/2021 +3']);
  await expect.poll(() => changedLines(part('Other changes'))).toEqual(['-line 3', '+See [the albums](gone.md)']);
  const pair = part('Edited pictures').locator('img');
  await part('Edited pictures').scrollIntoViewIfNeeded();
  await pair.and(page.locator('.shown')).nth(1).waitFor();
  const [before, after] = await pair.evaluateAll((all) =>
    all.map((image) => ({ ...image.getBoundingClientRect().toJSON(), src: image.src })),
  );
  expect([after.top, after.left >= before.right, after.src === before.src]).toEqual([before.top, true, false]);

  await part('After')
    .getByRole('button', { name: /^\/Albums\/2020/ })
    .press('Enter');
  await part('After').getByLabel('Include IMG_2.jpg').press('Space');
  await page.tick('Include what arrives in /Albums/2021');
  await page.see('Approve 7 of 11');
  expect(await folders('Before')).toEqual(['/Camera −4']);
  await part('Before').scrollIntoViewIfNeeded();
  await part('Before').locator('img.shown').nth(7).waitFor();
  await page.inspect('gate-folders');
  await part('Before')
    .getByRole('button', { name: /^IMG_7/ })
    .click();
  await page.locator('dialog img').first().waitFor();
  await page.use('Close');
  await page.use('List');
  expect(await page.getByLabel('Include IMG_2.jpg').isChecked()).toBe(false);

  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await page.see('El enlace a gone.md no lleva a ninguna parte.');
  await page.inspect('gate-folders-spanish');
  await room.answer('Aprobar 7 de 11');
  expect(await owner.names('/Camera')).toEqual([1, 2, 3, 5, 8].map((at) => `IMG_${at}.jpg`).concat('index.md'));
  await page.visit('/activity');
  await page.getByRole('button', { name: /File the photos by year/ }).click();
  await expect.poll(() => folders('Después')).toEqual(['/Albums +1', '/Albums/2020 +3']);
});

test("what checks found is said in the reader's language", async () => {
  await room.save({ '/Data/rules.json': '{"required": ["total"], "properties": {"year": {"type": "number"}}}' });
  const agent = await room.agent('counter');
  await agent.write({ '/Data/a.json': '{"$schema": "rules.json", "year": "next"}', '/Data/b.yaml': 'a: [' });
  await room.openGate(agent, { checks: ['schema'] });
  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await expect
    .poll(() => room.card('Comprobaciones').locator('small').allInnerTexts(), { timeout: 15_000 })
    .toEqual(['En /, falta el campo total.', 'En /year, el valor debe ser de tipo number.', 'No es YAML válido.']);
});
