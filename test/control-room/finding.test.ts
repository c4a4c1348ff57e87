/** Searching files and filtering Activity, in Chromium. */
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { openPage, PASSWORD } from '../support/browser.ts';
import { photograph } from '../support/photographs.ts';
import { sharedRoom } from './room.ts';

const room = sharedRoom();
const hits = (page) => page.locator('main [data-hit] strong');
const expectHits = (page, names) => expect.poll(() => hits(page).allInnerTexts(), { timeout: 15_000 }).toEqual(names);
const choose = (page, label, words) => page.getByLabel(label, { exact: true }).selectOption({ label: words });
const merges = (page) => page.getByRole('list', { name: 'Timeline' }).locator('.clamp');
const expectMerges = (page, intents) =>
  expect.poll(() => merges(page).allInnerTexts(), { timeout: 15_000 }).toEqual(intents);

async function chooseFolder(page, typed, name) {
  await page.getByRole('button', { name: /^Folder: / }).click();
  await page.enter('Find a folder', typed);
  await page.locator('dialog mark').first().waitFor();
  await page.locator('dialog').getByRole('button', { name }).first().click();
}

beforeAll(async () => {
  const { owner } = room;
  const { branch } = await owner.call('branches/create', { name: 'start', kind: 'personal' });
  await owner.write(
    {
      '/Family/Cádiz/Beach in Cádiz.jpg': await photograph(2, '2019:07:14 18:30:00', 400),
      '/Family/Cádiz/Friends.jpg': await photograph(1, '2021:08:02 12:00:00', 400),
      '/Family/Packing.md': 'Take <img src=x onerror=alert(1)> hats for the ferry to Cadiz, and the boiler key.\n',
      '/Work/100% & more?/Cadiz office.csv': 'rent,900\n',
      '/Work/Boiler.txt': 'The warranty runs to 2031.\n',
    },
    { branch },
  );
  await owner.propose({ branch, intent: 'Import into /Family' });
  await owner.call('operator/people/add', { name: 'ana', folders: ['/Family'], new_password: PASSWORD });
  await vi.waitUntil(async () => !(await owner.call('operator/search/status')).merges_waiting, { timeout: 90_000 });
}, 120_000);

test('a search by keyboard finds as one types, and is still there after a hit, Back and a reload', async () => {
  const { page } = room;
  await page.visit('/files/main');
  await page.getByRole('searchbox').waitFor();
  await page.keyboard.press('/');
  await page.keyboard.type('CADI');
  const all = ['Cádiz', 'Cadiz office.csv', 'Beach in Cádiz.jpg', 'Friends.jpg', 'Packing.md'];
  await expect.poll(async () => (await hits(page).allInnerTexts()).sort()).toEqual(all.toSorted());
  const shown = await hits(page).allInnerTexts();
  expect(shown.slice(0, 3)).toEqual(all.slice(0, 3));
  const note = page.locator('[data-hit]', { hasText: 'Packing.md' });
  expect(await note.locator('mark').allInnerTexts()).toEqual(['Cadiz']);
  expect([await note.innerText(), await note.locator('img').count()]).toEqual([
    expect.stringContaining('onerror=alert(1)>'),
    0,
  ]);
  await page.locator('[data-hit] img.shown').nth(1).waitFor();
  await page.inspect('search');

  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await page.locator('dialog').getByText('rent').waitFor();
  await page.keyboard.press('ArrowRight');
  await page.locator('dialog').getByText('Beach in Cádiz.jpg').first().waitFor();
  await page.goBack();
  await page.locator('dialog').waitFor({ state: 'detached' });
  await expectHits(page, shown);

  await page.use('Open the folder of Cadiz office.csv');
  await page.getByRole('list', { name: 'Results' }).waitFor({ state: 'detached' });
  await page.getByRole('searchbox').fill('office &');
  await page.waitForURL(/q=office\+%26$/);
  await page.reload();
  await expectHits(page, ['Cadiz office.csv']);
  expect(await page.getByRole('searchbox').inputValue()).toBe('office &');
  await page.goBack();
  await expectHits(page, shown);
  expect(await page.getByRole('searchbox').inputValue()).toBe('CADI');
});

test('the results stay on show while the next are sought, and a late answer replaces no newer one', async () => {
  const { page } = room;
  await page.visit('/files/main?q=ferry');
  await expectHits(page, ['Packing.md']);
  const held = Promise.withResolvers();
  await page.route('**/files/find', (route) =>
    route.request().postDataJSON().query === 'friends' ? held.resolve(route) : route.continue(),
  );
  onTestFinished(() => page.unrouteAll());
  await page.getByRole('searchbox').fill('friends');
  const late = await held.promise;
  expect(await hits(page).allInnerTexts()).toEqual(['Packing.md']);
  await page.getByRole('searchbox').fill('warran');
  await expectHits(page, ['Boiler.txt']);
  const [response] = await Promise.all([page.waitForResponse('**/files/find'), late.continue()]);
  await response.finished();
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  expect(await hits(page).allInnerTexts()).toEqual(['Boiler.txt']);
});

test('while the index is behind the page says so, and asks again by itself', async () => {
  const { page } = room;
  await page.route('**/files/find', (route) => route.fulfill({ json: { hits: [], indexing: true } }));
  await page.visit('/files/main?q=warranty');
  await page.see('The box is still reading new files.');
  await page.unrouteAll();
  await expectHits(page, ['Boiler.txt']);
  expect(await page.getByText('still reading').count()).toBe(0);
});

test('kind, date and folder filter without words, and say so when they leave nothing', async () => {
  const { page } = room;
  await page.visit('/files/main');
  await page.use('Filters');
  await choose(page, 'Kind', 'Pictures');
  await expectHits(page, ['Friends.jpg', 'Beach in Cádiz.jpg']);
  await choose(page, 'Date', 'Choose dates');
  await page.getByLabel('From', { exact: true }).fill('2019-07-14');
  await page.getByLabel('To', { exact: true }).fill('2019-07-13');
  await page.see('The last day is before the first.');
  await page.getByLabel('To', { exact: true }).fill('2019-07-14');
  await expectHits(page, ['Beach in Cádiz.jpg']);
  await page.inspect('search-filters');
  await chooseFolder(page, 'wor', 'Work');
  await page.see('Nothing matches');

  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await page.see('No hay resultados');
  await page.inspect('search-nothing-spanish');
  await page.use('Buscar en todas las carpetas');
  await expectHits(page, ['Beach in Cádiz.jpg']);
  await page.use('Quitar filtros');
  await page.waitForURL(/#\/files\/main$/);
});

test('Activity is filtered by agent, person, folder and date, in the address and in the language', async () => {
  const { page } = room;
  const [cleo, clerk] = [await room.agent('cleo'), await room.agent('clerk')];
  await (await cleo.write({ '/Family/Menu.md': 'soup' })).propose({ intent: 'Plan the meals' });
  await (await cleo.write({ '/Work/Plan.md': 'plan' })).propose({ intent: 'Plan the week' });
  await (await clerk.write({ '/Work/Sums.md': 'sums' })).propose({ intent: 'Do the sums' });
  await page.visit('/activity');
  await choose(page, 'Agent', 'cleo');
  await expectMerges(page, ['Plan the week', 'Plan the meals']);
  await choose(page, 'Person', 'The owner');
  await choose(page, 'Date', 'Today');
  await chooseFolder(page, 'fam', 'Family');
  await expectMerges(page, ['Plan the meals']);
  await page.reload();
  await expectMerges(page, ['Plan the meals']);
  await page.inspect('activity-filters');
  await choose(page, 'Date', 'Last year');
  await page.see('No changes match these filters');
  await page.use('Clear filters');
  await choose(page, 'Agent', 'No agent: by hand');
  await expectMerges(page, ['Import into /Family']);

  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await page.see('Importar en /Family');
  await page.getByRole('button', { name: /^Carpeta: / }).click();
  await page.locator('dialog').getByText('Cádiz').waitFor();
  await page.inspect('activity-folder-spanish');
  await page.keyboard.press('Escape');
});

test('a member, on her phone, finds and is offered nothing from outside her folders', async () => {
  const phone = { viewport: { width: 360, height: 740 }, hasTouch: true };
  const page = await openPage(room.page.context().browser(), `${room.owner.url()}/#/files/main`, phone);
  onTestFinished(() => page.context().close());
  await page.enter('Name', 'ana');
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await page.getByRole('searchbox').fill('boil');
  await expectHits(page, ['Packing.md']);
  await page.see('1 result');
  await hits(page).tap();
  await page.locator('dialog').getByText('hats for the ferry').waitFor();
  await page.keyboard.press('Escape');
  await page.waitForURL(/\?q=boil$/);

  await page.visit('/activity');
  await page.getByRole('list', { name: 'Timeline' }).waitFor();
  expect(await page.getByLabel('Agent', { exact: true }).locator('option').allInnerTexts()).toEqual([
    'Any agent',
    'No agent: by hand',
  ]);
  await page.getByRole('button', { name: /^Folder: / }).tap();
  await page.locator('dialog').getByText('Cádiz').waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(/Work|clerk|Plan the week/);
  expect(page.troubles).toEqual([]);
});
