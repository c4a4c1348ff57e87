import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import { expect, test } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { photograph } from '../support/photographs.ts';
import { sample } from '../support/thumbnails.ts';

const { open, signedIn } = inChromium();
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const DAYS = { '2025:07:14': 8, '2025:07:02': 2, '2025:06:21': 1, '2025:03:09': 3, '2024:12:25': 5 };

const tile = (page, name) => page.getByRole('button', { name: new RegExp(`^${name}\\.\\w+, `) });
const heading = (page, name) => page.getByRole('heading', { name });
const focused = (page) => page.evaluate(() => document.activeElement.getAttribute('aria-label')?.split('.')[0]);
const monthOf = (page) => page.getByRole('slider').getAttribute('aria-valuetext');
const drawn = (page, name) => tile(page, name).locator('img.shown').waitFor();
const isOnScreen = (locator) =>
  locator.evaluate(
    (element) => element.getBoundingClientRect().top > -5 && element.getBoundingClientRect().top < innerHeight,
  );
const poll = (look) => expect.poll(look, { timeout: 15_000 });

let library;

/** IMG_1 to IMG_19, newest first, a video among them, and then 12 copies a month from 2023 back to 2021. */
async function filled() {
  library ??= (async () => {
    const shots = Object.entries(DAYS).flatMap(([day, count]) =>
      Array.from({ length: count }, (_, at) => `${day} ${20 - at}:00:00`),
    );
    const photos = await Promise.all(shots.map((taken, at) => photograph(at, taken, 500)));
    const old = await Promise.all([0, 1, 2].map((at) => photograph(at + 3, 'undated', 400)));
    return { photos, old };
  })();
  const { photos, old } = await library;
  const box = await startBox();
  await box.byOwner(async (on) => {
    await box.owner.write(Object.fromEntries(photos.map((photo, at) => [`/Family/IMG_${at + 1}.jpg`, photo])), on);
    await box.owner.write({ '/Family/party.mov': sample('phone.mov') }, on);
    const archive = tar.pack();
    for (let at = 0; at < 36 * 12; at++) {
      const mtime = new Date(Date.UTC(2023, 11 - Math.floor(at / 12), 10, 23 - (at % 12)));
      archive.entry({ name: `old_${at}.jpg`, mtime }, old[at % 3]);
    }
    archive.finalize();
    await box.owner.put('/Archive', await buffer(archive), { ...on, format: 'tar' });
  });
  await box.core().photos.date();
  return box;
}

test('the owner leafs through the timeline and scrubs it by mouse, and it keeps its place', async () => {
  const box = await filled();
  const page = await signedIn(box, '/photos');
  await page.see('452 photos and videos');
  expect((await page.locator('main h2').allInnerTexts()).slice(0, 3).join('|')).toMatch(
    /14 Jul 2025\|.*2 Jul 2025\|21 Jun/,
  );
  await drawn(page, 'IMG_14');
  expect(await tile(page, 'party').locator('.length').getAttribute('data-length')).toBe('0:01');
  await drawn(page, 'party');
  expect(await page.locator('[data-index]').count()).toBeLessThan(80);
  await page.inspect('photos');

  await tile(page, 'IMG_8').click();
  await page.getByRole('dialog', { name: /IMG_8/ }).waitFor();
  await page.keyboard.press('ArrowRight');
  await page.getByRole('dialog', { name: /IMG_9/ }).waitFor();
  await page.goBack();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await poll(() => focused(page)).toBe('IMG_9');
  expect(page.url()).toMatch(/#\/photos$/);

  const year = await page.getByRole('slider').getByText('2022', { exact: true }).boundingBox();
  await page.mouse.click(year.x + 5, year.y + year.height / 2);
  await drawn(page, 'old_144');
  expect(await monthOf(page)).toBe('December 2022');
  expect(await isOnScreen(heading(page, '10 Dec 2022'))).toBe(true);

  // What arrives above the screen moves nothing on it.
  const top = async () => (await tile(page, 'old_144').boundingBox())?.y;
  const was = await top();
  await box.save({ '/Family/new.jpg': await photograph(1, '2026:01:01 10:00:00', 300) });
  await page.getByText('453 photos and videos').waitFor({ state: 'attached' });
  await poll(top).toBe(was);

  await page.use('Storage');
  await heading(page, 'Storage').first().waitFor();
  await page.goBack();
  await poll(() => isOnScreen(heading(page, '10 Dec 2022'))).toBe(true);
});

test('the owner selects photos by mouse, to download, move or delete them', async () => {
  const page = await signedIn(await filled(), '/photos');
  await page.tick('Select IMG_2.jpg');
  await tile(page, 'IMG_4').click({ modifiers: ['Shift'] });
  await page.getByRole('checkbox', { name: /all of .*2 Jul 2025/ }).click();
  await page.see('5 selected');
  await page.inspect('photos-selected');
  const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
  const zip = readFileSync(await download.path(), 'latin1');
  expect([...new Set(zip.match(/IMG_\d+/g))].sort()).toEqual(['IMG_10', 'IMG_2', 'IMG_3', 'IMG_4', 'IMG_9']);

  await tile(page, 'IMG_1').click({ modifiers: ['Control'] });
  await page.use('Move');
  await page.getByRole('dialog').waitFor();
  await page.use('Cancel');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.see('1 selected');
  await page.use('Delete');
  await page.getByRole('dialog').waitFor();
  await page.use('Delete');
  await tile(page, 'IMG_1').waitFor({ state: 'detached' });
  await poll(() => focused(page)).toBe('IMG_2');
  expect(await page.evaluate(() => scrollY)).toBeLessThan(200);
  await page.getByRole('button', { name: 'Undo' }).click();
  await drawn(page, 'IMG_1');
});

test('everything works by keyboard alone', async () => {
  const box = await filled();
  const page = await signedIn(box, '/photos');
  const { keyboard } = page;
  const press = async (...keys) => {
    for (const key of keys) await keyboard.press(key);
  };
  await drawn(page, 'IMG_1');
  for (let stops = 0; stops < 30 && (await focused(page)) !== 'Go to a month'; stops++) await press('Tab');
  const months = [];
  for (const key of ['ArrowDown', 'ArrowDown', 'PageDown', 'PageDown', 'End', 'ArrowUp', 'PageUp']) {
    await press(key);
    months.push(await monthOf(page));
  }
  expect(months.join()).toBe(
    'June 2025,March 2025,December 2024,December 2023,January 2021,February 2021,December 2022',
  );
  await tile(page, 'old_144').waitFor();
  await press('Tab', 'Tab');
  expect(await focused(page)).toBe('old_144');
  await press('End');
  await poll(() => focused(page)).toBe('old_431');
  await press('Home', 'ArrowRight', 'ArrowDown');
  await poll(() => focused(page)).toBe('IMG_8');

  await press('Enter');
  await page.getByRole('dialog', { name: /IMG_8/ }).waitFor();
  await press('ArrowLeft');
  await page.getByRole('dialog', { name: /IMG_7/ }).waitFor();
  await press('Escape');
  await poll(() => focused(page)).toBe('IMG_7');

  await press('Control+a');
  await page.see('452 selected');
  await press('Escape', 'Space', 'Shift+ArrowRight', 'Shift+ArrowRight');
  await page.see('3 selected');
  await press('Delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).press('Enter');
  await page.see('449 photos and videos');
  expect((await box.trash()).map(({ path }) => path).sort()).toEqual([7, 8, 9].map((at) => `/Family/IMG_${at}.jpg`));
});

test('a member on a phone sees only her folders, and scrubs and selects by touch', async () => {
  const box = await filled();
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/Family'], new_password: PASSWORD });
  const page = await open(box.url(), { ...PHONE, locale: 'es-ES' });
  const replies = [];
  page.on('response', (reply) => reply.url().includes('/photos/') && replies.push(reply.text().catch(() => '')));
  await page.enter('Nombre', 'Ana');
  await page.enter('Contraseña', PASSWORD);
  await page.keyboard.press('Enter');
  await page.use('Fotos');
  await page.see('20 fotos y vídeos');
  await drawn(page, 'IMG_8');
  expect(await page.getByRole('slider').locator('.year').allInnerTexts()).toEqual(['2025', '2024']);

  const device = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => device.send('Input.dispatchTouchEvent', { type, touchPoints });
  const { x, y, height } = await page.getByRole('slider').boundingBox();
  await touch('touchStart', { x: x + 15, y: y + 30 });
  await touch('touchMove', { x: x + 15, y: y + height + 10 });
  await page.getByRole('slider').getByText('diciembre de 2024').waitFor();
  await touch('touchEnd');
  await poll(() => isOnScreen(tile(page, 'IMG_19'))).toBe(true);

  const held = await tile(page, 'IMG_15').boundingBox();
  await touch('touchStart', { x: held.x + 60, y: held.y + 60 });
  await page.see('1 elegida');
  await touch('touchEnd');
  await tile(page, 'IMG_16').tap();
  await page.see('2 elegidas');
  await page.inspect('photos-member-es');
  await page.use('Quitar la selección');
  await tile(page, 'IMG_16').tap();
  await page.getByRole('dialog', { name: /IMG_16/ }).waitFor();

  expect((await Promise.all(replies)).join()).not.toMatch(/Archive|old_|"202[123]-/);
  expect((await page.request.get(`${box.url()}/thumbnails/home/Archive/old_1.jpg`)).status()).toBe(404);
});

test('an empty timeline invites, and a photo that is backed up shows with no reload', async () => {
  const page = await signedIn(await startBox(), '/photos');
  await page.see('No photos yet');
  await page.inspect('photos-empty');
  await page.use('Back up photos');
  await page.getByRole('dialog').waitFor();
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.use('Choose photos and videos')]);
  await chooser.setFiles({ name: 'IMG_0001.HEIC', mimeType: 'image/heic', buffer: sample('photo.heic') });
  await heading(page, '14 Jul 2024').waitFor();
  await drawn(page, 'IMG_0001');
});
