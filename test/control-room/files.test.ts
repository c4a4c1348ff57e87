/** Browsing and changing files, in Chromium. */
import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { DAY, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { pdf } from '../support/documents.ts';
import { photograph } from '../support/photographs.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const cell = (page, name) => page.getByRole('gridcell').filter({ has: page.getByRole('link', { name, exact: true }) });
const poll = (look) => expect.poll(look, { timeout: 15_000 });
const shown = (page, scope = '[role=gridcell]') => poll(() => page.locator(`${scope} .name`).allTextContents());
const selected = (page) => shown(page, '[aria-selected=true]');
const texts = (folder, names) => Object.fromEntries(names.map((name) => [`${folder}/${name}`, name]));

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function undo(page, box, before) {
  await page.use('Undo');
  await page.see('Undone.');
  expect(await box.main()).toEqual(before);
}

async function namesInZip(page, button) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.use(button)]);
  const { stdout } = await execa('unzip', ['-Z1', await download.path()]);
  return [download.suggestedFilename(), ...stdout.split('\n')];
}

test('a folder is sorted, shown as a grid, stepped through and downloaded', async () => {
  const box = await startBox();
  const photos = await Promise.all([900, 700, 800].map((width, at) => photograph(at, '2025:07:14 18:30:00', width)));
  await box.import({
    '/Trip/IMG_10.jpg': photos[0],
    '/Trip/IMG_2.jpg': photos[1],
    '/Trip/Éclair.jpg': photos[2],
    '/Trip/Tickets.pdf': await pdf('Train to Bilbao'),
    '/Trip/zoo/a.txt': 'a',
    '/Trip/Budget.csv': 'what,cost\ntrain,80\n',
  });
  const page = await signedIn(box, '/files/main/Trip');
  await shown(page).toEqual(['zoo', 'Budget.csv', 'Éclair.jpg', 'IMG_2.jpg', 'IMG_10.jpg', 'Tickets.pdf']);
  await cell(page, 'IMG_2.jpg').locator('img.shown').waitFor();
  await page.inspect('files');
  await page.use('Kind');
  await page.use('Kind');
  await shown(page).toEqual(['zoo', 'Tickets.pdf', 'Éclair.jpg', 'IMG_2.jpg', 'IMG_10.jpg', 'Budget.csv']);
  await page.use('Show as a grid');
  await page.reload();
  await page.getByRole('button', { name: 'Show as a list' }).waitFor();
  await shown(page).toEqual(['zoo', 'Tickets.pdf', 'Éclair.jpg', 'IMG_2.jpg', 'IMG_10.jpg', 'Budget.csv']);

  await page.use('IMG_2.jpg');
  await page.getByRole('dialog', { name: 'IMG_2.jpg' }).waitFor();
  await press(page, 'ArrowRight');
  await page.getByRole('dialog', { name: 'IMG_10.jpg' }).waitFor();
  expect(page.url()).toMatch(/#\/files\/main\/Trip\/IMG_10\.jpg$/);
  await page.goBack();
  await page.getByRole('dialog').waitFor({ state: 'detached' });

  await page.tick('Select zoo');
  await page.use('IMG_2.jpg');
  await page.inspect('files-grid');
  expect(await namesInZip(page, 'Download')).toEqual(['Trip.zip', 'zoo/', 'zoo/a.txt', 'IMG_2.jpg']);
  expect(await namesInZip(page, 'Download this folder')).toHaveLength(9);

  await press(page, 'Escape');
  await page.use('IMG_2.jpg');
  await page.use('Details');
  await page
    .getByRole('dialog')
    .getByRole('link', { name: /History/ })
    .click();
  await page.getByRole('heading', { name: 'Labels' }).waitFor();
});

test('what the mouse selects is moved, copied and dragged, a taken name is asked about, and each is undone', async () => {
  const box = await startBox();
  await box.import({ ...texts('/in', ['a', 'b', 'c', 'd', 'to/other']), '/in/to/B': 'old' });
  const before = await box.main();
  const page = await signedIn(box, '/files/main/in');
  const click = (name, ...modifiers) => cell(page, name).click({ modifiers });
  await click('a');
  await click('c', 'Shift');
  await click('a', 'Control');
  await selected(page).toEqual(['b', 'c']);
  await page.inspect('files-selected');

  await page.use('Move');
  await page.use('to');
  await page.see('No folders in here');
  await page.inspect('files-move');
  await page.use('Move here');
  await page.see('That name is already in “to”');
  await page.inspect('files-clash');
  await page.use('Cancel');
  expect(await box.main()).toEqual(before);
  await page.use('Move here');
  await page.see('That name is already in “to”');
  await page.use('Replace');
  await page.see('Moved 2 items to “to”.');
  await shown(page).toEqual(['to', 'a', 'd']);
  expect(await box.owner.tree({}, '/in/to')).toEqual({ '/in/to/b': 'b', '/in/to/c': 'c', '/in/to/other': 'to/other' });
  expect(await box.trash()).toMatchObject([{ path: '/in/to/B' }]);
  await undo(page, box, before);

  await click('d');
  await page.use('Copy');
  await page.use('Copy here');
  await shown(page).toContain('d (2)');
  await undo(page, box, before);

  await click('a');
  await click('b', 'Control');
  await cell(page, 'a').dragTo(cell(page, 'to'));
  await page.see('That name is already in “to”');
  await page.use('Keep both');
  await shown(page).toEqual(['to', 'c', 'd']);
  expect(await box.owner.names('/in/to')).toEqual(['a', 'B', 'b (2)', 'other']);
  await cell(page, 'to').dragTo(page.getByRole('link', { name: 'All files' }));
  await shown(page).toEqual(['c', 'd']);
  expect(await box.owner.names('/')).toEqual(['in', 'to']);
  expect((await box.owner.call('branches/list')).branches.filter(({ unmerged }) => unmerged)).toEqual([]);
});

test('files from the computer land in the folder on which they are dropped, and replacing with the same has no undo', async () => {
  const box = await startBox();
  await box.import(texts('/in', ['sub/a']));
  const page = await signedIn(box, '/files/main/in');
  await shown(page).toEqual(['sub']);
  for (const [target, path] of [
    [cell(page, 'sub'), '/in/sub/dropped.txt'],
    [page.getByRole('heading', { name: 'Files' }), '/in/dropped.txt'],
  ]) {
    const dataTransfer = await page.evaluateHandle(() => {
      const dropped = new DataTransfer();
      dropped.items.add(new File(['x'], 'dropped.txt'));
      return dropped;
    });
    await target.dispatchEvent('drop', { dataTransfer });
    await poll(() => box.owner.stat(path, 'main')).not.toBeNull();
  }
  await page.getByRole('link', { name: 'sub', exact: true }).dblclick({ delay: 150 });
  await shown(page).toEqual(['a', 'dropped.txt']);
  await page.use('in');
  await shown(page).toEqual(['sub', 'dropped.txt']);
  await page.tick('Select dropped.txt');
  await page.use('Copy');
  await page.use('sub');
  await page.use('Copy here');
  await page.see('That name is already in “sub”');
  await page.use('Replace');
  await page.see('Copied dropped.txt to “sub”.');
  expect(await page.getByRole('button', { name: 'Undo' }).count()).toBe(0);
});

test('the keyboard alone works a long folder, of which only a screenful is drawn', async () => {
  const box = await startBox();
  await box.import(
    texts(
      '/long',
      Array.from({ length: 450 }, (_, at) => `${at + 1}.txt`),
    ),
  );
  const page = await signedIn(box, '/files/main/long');
  await page.see('450 items');
  expect(await page.getByRole('gridcell').count()).toBeLessThan(40);
  await page.getByRole('button', { name: 'Kind' }).focus();
  await press(page, 'Tab', 'ArrowDown', 'Shift+ArrowDown', 'ArrowDown', 'ArrowDown', 'Space');
  await selected(page).toEqual(['2.txt', '3.txt', '5.txt']);
  await press(page, 'Escape', 'End', 'ArrowUp', 'Enter');
  await page.getByRole('dialog', { name: '449.txt' }).waitFor();
  const scrolled = await page.evaluate(() => scrollY);
  expect(scrolled).toBeGreaterThan(20_000);
  await press(page, 'Escape');
  await page.waitForURL(/long$/);
  await page.locator('[role=grid]:focus').waitFor();
  expect(await page.evaluate(() => scrollY)).toBe(scrolled);
  await page.getByRole('link', { name: 'Trash' }).press('Enter');
  await page.getByRole('heading', { name: 'Trash' }).first().waitFor();
  await page.goBack();
  await poll(() => page.evaluate(() => scrollY)).toBe(scrolled);

  await page.getByRole('grid').focus();
  await press(page, 'End', 'F2');
  await page.enter('Name', '._budget.txt');
  await press(page, 'Enter');
  await page.see('the box does not keep those');
  expect(await page.getByRole('textbox', { name: 'Name', exact: true }).inputValue()).toBe('._budget.txt');
  await page.enter('Name', ' 0.txt ');
  await press(page, 'Enter');
  await page.locator('.cursor', { hasText: /^\s*0\.txt/ }).waitFor();

  await page.locator('[role=grid]:focus').waitFor();
  await press(page, 'Control+a');
  await page.see('450 selected');
  await box.save({ '/long/arrived meanwhile': 'x' });
  await press(page, 'Space', 'Delete');
  await page.see('Delete 449 items?');
  await page.see('449 files (3 kB) go to the trash');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).press('Enter');
  await shown(page).toEqual(['0.txt', 'arrived meanwhile']);
  await page.getByRole('button', { name: 'Undo' }).press('Enter');
  await page.see('451 items');
});

test('a change to more than a thousand is all or nothing, and their deletion waits at a gate', async () => {
  const box = await startBox();
  await box.import(
    texts(
      '/many',
      Array.from({ length: 1002 }, (_, at) => `${at + 1}`),
    ),
  );
  const page = await signedIn(box, '/files/main/many');
  await page.tick('Select all');
  await page.see('1,002 selected');
  await page.use('Move');
  await page.use('All files');
  await box.byOwner((on) => box.owner.call('files/delete', { path: '/many/1002', ...on }));
  await page.use('Move here');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  expect(await box.owner.names('/', { branch: 'main' })).toEqual(['many']);

  await page.reload();
  await page.tick('Select all');
  await page.use('Delete');
  await page.see('Delete 1,001 items?');
  await page.use('Delete');
  await page.waitForURL(/#\/gates\//);
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await box.approve((await box.owner.call('operator/gates/list')).gates[0]);
  expect(await box.owner.names('/many', { branch: 'main' })).toEqual([]);
});

test('a member on a phone selects by a long press, and acts only in her folders', async () => {
  const box = await startBox();
  await box.import({
    ...texts('/family/ana', ['a.txt', 'b.txt', 'c.txt', 'Viaje/d']),
    '/family/tax/t': 't',
    '/s': 's',
  });
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/family/ana'], new_password: PASSWORD });
  const page = await open(box.url(), { ...PHONE, locale: 'es-ES' });
  await page.enter('Nombre', 'ana');
  await page.enter('Contraseña', PASSWORD);
  await page.use('Entrar');
  await page.use('Archivos');
  await shown(page).toEqual(['family']);
  expect(await page.getByRole('button', { name: 'Nueva carpeta' }).count()).toBe(0);
  await page.inspect('files-member-top');
  await page.setViewportSize(PHONE.viewport);
  await page.use('family/ana');

  await page.use('Nueva carpeta');
  await page.enter('Nombre', 'viaje');
  await page.use('Crear');
  await page.see('Ya hay algo llamado Viaje');
  await page.enter('Nombre', 'Año');
  await page.use('Crear');
  await shown(page).toEqual(['Año', 'Viaje', 'a.txt', 'b.txt', 'c.txt']);

  const touch = await page.context().newCDPSession(page);
  await cell(page, 'a.txt').evaluate((element) => element.scrollIntoView({ block: 'center' }));
  const { x, y } = await cell(page, 'a.txt').boundingBox();
  await touch.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x: x + 110, y: y + 20 }] });
  await page.see('1 seleccionado');
  await touch.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
  await selected(page).toEqual(['a.txt']);
  await page.inspect('files-member');
  await page.setViewportSize(PHONE.viewport);
  await cell(page, 'c.txt').tap();
  await selected(page).toEqual(['a.txt', 'c.txt']);
  await page.use('Mover');
  await page.use('family');
  await poll(() => page.locator('dialog .folders button').allInnerTexts()).toEqual(['ana']);
  expect(await page.getByRole('button', { name: 'Mover aquí' }).isDisabled()).toBe(true);
  for (const name of ['ana', 'Año', 'Mover aquí']) await page.use(name);
  await shown(page).toEqual(['Año', 'Viaje', 'b.txt']);
  await page.use('Deshacer');
  await shown(page).toHaveLength(5);
  await cell(page, 'b.txt').tap();
  await page.getByRole('dialog', { name: 'b.txt' }).waitFor();
});

test('a snapshot opens in the same folder under its own name, and restoring says what, from when and how many', async () => {
  const box = await startBox();
  await box.import({ ...texts('/docs', ['changed', 'gone', 'same']), '/other': 'then' });
  for (const name of ['first: one', 'second']) await box.owner.call('operator/snapshots/create', { name });
  await box.byOwner(async (on) => {
    await box.owner.write({ '/docs/changed': 'now', '/docs/new/a': 'a', '/other': 'now' }, on);
    await box.owner.call('files/delete', { path: '/docs/gone', ...on });
  });
  const before = await box.main();
  const page = await signedIn(box, '/files/main/docs/new');
  const pick = (label) => page.getByLabel('Which files to show').selectOption({ label });
  await pick('second');
  await page.see('new was not here then');
  await page.use('docs');
  await page.see('the snapshot “second”');
  await pick('first: one');
  await page.see('the snapshot “first: one”');
  await shown(page).toEqual(['changed', 'gone', 'same']);
  await page.use('Restore this folder');
  expect(await page.getByRole('dialog', { name: 'Restore docs?' }).innerText()).toMatch(
    /“first: one”, of \d.*1 item that has changed.*1 item that has gone.*2 items that were added/s,
  );
  await page.inspect('files-restore');
  await page.use('Restore');
  await page.see('Restored.');
  expect(await box.main()).toEqual({ ...texts('/docs', ['changed', 'gone', 'same']), '/other': 'now' });
  await undo(page, box, before);
});

test("a file's address shows it, with its download, history and labels, and follows a rename", async () => {
  const odd = '50% #1 a+b?.txt';
  const box = await startBox();
  for (const text of ['first', 'second']) await box.save({ [`/docs/${odd}`]: text });
  const page = await signedIn(box, '/files/main/docs');
  await page.use(odd);
  await page.getByRole('dialog', { name: odd }).waitFor();
  await page.reload();
  await page.locator('section', { hasText: 'second' }).waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
  expect(readFileSync(await download.path(), 'utf8')).toBe('second');
  await page.getByRole('checkbox', { name: /^From outside/ }).click();
  await poll(async () => (await box.owner.call('files/list', { path: '/docs' })).entries[0].labels).toEqual([
    'external',
  ]);
  await page.inspect('file');
  await page.use('Rename');
  await page.enter('Name', '/Recovered/');
  await page.use('Rename');
  await page.waitForURL(/Recovered\/50/);
  await page.use('Delete');
  await page.see(`Delete ${odd}?`);
  await page.use('Delete');
  await page.see('This folder is empty');
  expect(await box.trash()).toMatchObject([{ path: `/Recovered/${odd}` }]);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({
    approved_by: 'owner',
    role: 'operator',
  });
});

test('every version that is kept can be seen, downloaded and restored, however long ago it was written', async () => {
  const box = await startBox({ now: Date.now() - 9 * DAY });
  await box.save({ '/will.txt': 'over a week old', '/junk': 'junk' });
  await box.save({ '/junk': 'more junk' });
  await box.wait(9 * DAY);
  await box.save({ '/deed.txt': 'older than the emptying' });
  await box.byOwner((on) => box.owner.call('files/delete', { path: '/junk', ...on }));
  const page = await signedIn(box, '/files/main');
  await page.see('will.txt');
  await box.owner.call('operator/trash/empty', { password: PASSWORD });

  for (const [path, first] of Object.entries({
    '/will.txt': 'over a week old',
    '/deed.txt': 'older than the emptying',
  })) {
    for (const text of ['second', 'third']) await box.save({ [path]: `${text} ${path}` });
    await page.use('Files');
    await page.tick(`Select ${path.slice(1)}`);
    await page.use('Details');
    await page.locator('pre', { hasText: `third ${path}` }).waitFor();
    for (const [at, text] of [`second ${path}`, first].entries()) {
      await page.getByRole('button', { name: 'See this version' }).nth(at).click();
      await page.locator('dialog pre', { hasText: text }).waitFor();
      const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
      expect(readFileSync(await download.path(), 'utf8')).toBe(text);
      await page.use(text === first ? 'Restore this version' : 'Close');
    }
    await expect.poll(() => box.owner.read(path)).toBe(first);
  }
});
