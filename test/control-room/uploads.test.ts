/** Uploads, "Back up photos" and the home screen, in Chromium. */
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { chromium } from 'playwright-core';
import sharp from 'sharp';
import { expect, test, vi } from 'vitest';
import { sha256 } from '../../services/core/base/ids.ts';
import { scratch, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { photograph } from '../support/photographs.ts';
import { relayTo } from '../support/relay.ts';

vi.setConfig({ testTimeout: 180_000 });

const MiB = 2 ** 20;
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const { open, signedIn } = inChromium();

/** Gives their paths on this computer. A name that ends in a slash is a folder. */
function onDisk(files) {
  const dir = scratch();
  return Object.entries(files).map(([name, content]) => {
    const path = join(dir, name);
    mkdirSync(name.endsWith('/') ? path : dirname(path), { recursive: true });
    if (!name.endsWith('/')) writeFileSync(path, content);
    return path;
  });
}

async function pick(page, files, press = () => page.use('Upload')) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press()]);
  await chooser.setFiles(files);
}

/** As the system does, so that the page gets entries of the disk. */
async function drop(page, files) {
  await page.getByRole('button', { name: 'Upload', exact: true }).waitFor();
  const browser = await page.context().newCDPSession(page);
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await browser.send('Input.dispatchDragEvent', {
      type,
      x: 700,
      y: 700,
      data: { items: [], files, dragOperationsMask: 1 },
    });
}

async function asMember(box, address, options) {
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password: PASSWORD });
  const page = await open(box.url() + address, options);
  await page.enter('Name', 'ana');
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await page.locator('nav').first().waitFor();
  return page;
}

const trayOf = (page) => page.getByRole('complementary');
const told = (page, text) => trayOf(page).getByText(text).first().waitFor({ timeout: 60_000 });
const workingCopies = (box) =>
  box
    .core()
    .branches.inState('active', 'discarded')
    .filter(({ name }) => name.startsWith('personal/'));
const piecesOf = (box) => readdirSync(join(box.data, 'pieces'));

async function overRelay(box) {
  const relay = await relayTo(box);
  const page = await signedIn({ owner: box.owner, url: () => relay.url }, '/');
  await page.goto(`${relay.url}/#/files/main`);
  return { relay, page };
}

test('a folder is dropped or picked whole, and what is skipped or already there is told', async () => {
  const box = await startBox({ files: { '/docs/Trip/Plan.txt': 'plan' } });
  const many = Object.fromEntries(Array.from({ length: 120 }, (_, at) => [`Trip/day 1/${at}.txt`, `${at}`]));
  const [folder, old, loose] = onDisk({
    'Trip/': '',
    'Trip/50% #1 a+b?.txt': 'odd',
    'loose.txt': 'loose',
    'Trip/a/b/empty/': '',
    'Trip/~$pricing.txt': 'lock',
    'Trip/Thumbs.db': 'thumbs',
    'Trip/plan.txt': 'other',
    ...many,
  });
  const mtime = new Date('2019-07-14T18:30:00Z');
  utimesSync(old, mtime, mtime);
  const page = await signedIn(box, '/files/main/docs');
  await drop(page, [folder.slice(0, -1), loose]);
  await told(page, '122 files uploaded.');
  const skipped = await trayOf(page).locator('.note li').allInnerTexts();
  expect(skipped.sort()).toEqual([
    'Trip/Thumbs.db\nA temporary or system file.',
    'Trip/plan.txt\nDiffers only in capitals from /docs/Trip/Plan.txt.',
    'Trip/~$pricing.txt\nA temporary or system file.',
  ]);
  expect(await box.main()).toEqual({
    '/docs/Trip/Plan.txt': 'plan',
    '/docs/Trip/50% #1 a+b?.txt': 'odd',
    '/docs/Trip/a/b/empty/': '',
    '/docs/loose.txt': 'loose',
    ...Object.fromEntries(Object.entries(many).map(([name, text]) => [`/docs/${name}`, text])),
  });
  expect((await box.owner.stat('/docs/Trip/50% #1 a+b?.txt')).mtime).toBe(mtime.toISOString());
  await page.locator('main').getByText('loose.txt').waitFor();
  await page.inspect('uploads-done');
  await page.use('Close uploads');

  writeFileSync(join(folder, 'day 1', 'new.txt'), 'new');
  await pick(page, folder, () => page.use('Upload a folder'));
  await told(page, '1 file uploaded. 121 were already there.');
  expect(await box.owner.read('/docs/Trip/day 1/new.txt')).toBe('new');
  await pick(page, { name: `${'é'.repeat(128)}.txt`, mimeType: 'text/plain', buffer: Buffer.from('long') });
  await told(page, 'The name is too long.');
  await told(page, 'Nothing was uploaded.');
  expect(workingCopies(box)).toEqual([]);
});

test('a member is asked before anything is replaced, by keyboard alone, and is refused what does not fit', async () => {
  const names = ['a.txt', 'b.txt', 'c.txt', 'd.txt'];
  const before = Object.fromEntries(names.map((name) => [`/ana/${name}`, 'old']));
  const box = await startBox({ files: before });
  const page = await asMember(box, '/#/files/main/ana');
  const press = async (name, key = 'Enter') => {
    const target = page.getByRole(key === 'Enter' ? 'button' : 'checkbox', { name, exact: true }).first();
    await target.waitFor();
    while (!(await target.evaluate((element) => element === document.activeElement))) await page.keyboard.press('Tab');
    await page.keyboard.press(key);
  };
  const files = onDisk(Object.fromEntries([...names, 'e.txt'].map((name) => [name, 'new'])));
  await pick(page, files, () => press('Upload'));
  await page.see('a.txt is already here');
  await page.inspect('uploads-replace');
  await page.keyboard.press('Escape');
  await told(page, 'Cancelled. Nothing was uploaded. 5 not sent.');
  expect(await box.main()).toEqual(before);

  await pick(page, files, () => press('Upload'));
  await press('Replace');
  await page.see('b.txt is already here');
  await press('Skip');
  await press('Do the same for the other one', 'Space');
  await press('Keep both');
  await told(page, '4 files uploaded.');
  await told(page, 'You kept the one on the box.');
  const added = Object.fromEntries(['a', 'c (2)', 'd (2)', 'e'].map((name) => [`/ana/${name}.txt`, 'new']));
  expect(await box.main()).toEqual({ ...before, ...added });
  await press('Close uploads');

  const usage = vi.spyOn(box.core().engine, 'usage').mockResolvedValue({ availableBytes: 1e6 });
  const sent = [];
  page.on('request', (request) => request.method() === 'PUT' && sent.push(request.url()));
  await pick(page, onDisk({ 'film.mp4': Buffer.alloc(2e6) }), () => press('Upload'));
  await told(page, 'this needs 2 MB, and the box has 1 MB free');
  expect(sent).toEqual([]);
  await page.inspect('uploads-no-room');
  usage.mockRestore();
  await press('Try again');
  await told(page, '1 file uploaded.');
});

test('after a cut in the third of four files, the first two are in main, and the rest follow by themselves', async () => {
  const box = await startBox();
  const { relay, page } = await overRelay(box);
  const contents = Object.fromEntries(['1', '2', '3', '4'].map((name) => [name, randomBytes(2 * MiB)]));
  const cut = relay.cutAfter(5 * MiB);
  await pick(page, onDisk(contents));
  await cut;
  await told(page, 'The upload will go on by itself.');
  await expect.poll(() => box.owner.names('/')).toEqual(['1', '2']);
  await expect.poll(() => workingCopies(box)).toEqual([]);
  await page.inspect('uploads-waiting');

  await box.save({ '/4': 'appeared meanwhile' });
  const sent = relay.sent;
  relay.mend();
  await page.getByText('4 is already here').waitFor({ timeout: 60_000 });
  await page.use('Keep both');
  await told(page, '4 files uploaded.');
  expect(relay.sent - sent).toBeLessThan(4.5 * MiB);
  expect((await box.owner.stat('/3')).sha256).toBe(sha256(contents[3]));
  expect((await box.owner.stat('/4 (2)')).sha256).toBe(sha256(contents[4]));
  expect(await box.owner.read('/4')).toBe('appeared meanwhile');
});

test('uploads queue and go on while one browses, and a cancel says what was stored', async () => {
  const box = await startBox();
  const { relay, page } = await overRelay(box);
  const stalled = relay.stallAfter(3 * MiB);
  const large = Buffer.alloc(15 * MiB);
  await pick(page, onDisk({ whole: randomBytes(MiB), half: large, never: large }));
  await stalled;
  const [changed, kept] = onDisk({ changed: 'as picked', kept: 'kept' });
  await pick(page, [changed, kept]);
  await told(page, '2 files are next in line');
  writeFileSync(changed, 'edited since it was picked');
  utimesSync(changed, 1e9, 1e9);
  await page.use('Agents');
  await page.getByRole('heading', { name: 'Agents', exact: true }).waitFor();
  await page.inspect('uploads-sending');
  await trayOf(page).getByRole('button', { name: 'Cancel' }).first().click();
  await told(page, 'Cancelled. 1 file uploaded. 2 not sent.');
  await told(page, /^\s*1 file uploaded/);
  await told(page, 'It changed, or could not be read.');
  expect(await box.owner.names('/')).toEqual(['kept', 'whole']);
  expect(workingCopies(box)).toEqual([]);
});

test('a large file goes on after a cut, a reload and a restart, and is never joined to another', async () => {
  const box = await startBox();
  const { relay, page } = await overRelay(box);
  const film = randomBytes(26 * MiB);
  const interrupt = async (files, bytes) => {
    const cut = relay.cutAfter(bytes);
    await pick(page, files);
    await cut;
    await told(page, 'The upload will go on by itself.');
  };
  const reload = async () => {
    page.removeAllListeners('dialog').once('dialog', (leave) => leave.accept());
    await page.goto('about:blank');
    relay.mend();
    await page.goto(`${relay.url}/#/files/main`);
  };
  await interrupt(onDisk({ 'film.mov': film }), 10 * MiB);
  const again = relay.cutAfter(10 * MiB);
  relay.mend();
  await again;
  expect(await box.main()).toEqual({});
  await box.restart();
  await reload();
  const sent = relay.sent;
  await pick(page, onDisk({ 'film.mov': film }));
  await told(page, '1 file uploaded.');
  expect(relay.sent - sent).toBeLessThan(11 * MiB);
  expect((await box.owner.stat('/film.mov')).sha256).toBe(sha256(film));

  // It has the other's name and size, and differs in one byte that no sample takes.
  const twin = Buffer.from(film);
  twin[4 * MiB] ^= 1;
  await interrupt(onDisk({ 'copy.mov': film }), 10 * MiB);
  await reload();
  await pick(page, onDisk({ 'copy.mov': twin }));
  await told(page, '1 file uploaded.');
  expect((await box.owner.stat('/copy.mov')).sha256).toBe(sha256(twin));

  const stalled = relay.stallAfter(9 * MiB);
  await pick(page, onDisk({ 'unwanted.mov': film }));
  await stalled;
  await page.use('Cancel');
  await told(page, 'Cancelled. Nothing was uploaded.');
  await expect.poll(() => [piecesOf(box), workingCopies(box)]).toEqual([[], []]);
});

test('an upload outlasts a sign-in that ends', async () => {
  const box = await startBox();
  const { relay, page } = await overRelay(box);
  const cut = relay.cutAfter(MiB);
  await pick(page, onDisk({ 'scan.pdf': Buffer.alloc(2 * MiB) }));
  await cut;
  await page.context().clearCookies();
  relay.mend();
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await told(page, '1 file uploaded.');
  expect((await box.owner.stat('/scan.pdf')).size).toBe(2 * MiB);
});

test('a member backs up photos from a phone, and only what is new to her folders is sent', async () => {
  const [had, hidden, first, second, third] = await Promise.all(
    [0, 1, 2, 3, 4].map((at) => photograph(at, `2025:07:1${at} 18:30:00`, 600)),
  );
  const box = await startBox({
    files: { '/ana/Holiday/beach.jpg': had, '/secret/s.jpg': hidden, '/ana/fotos/IMG_0001.JPG': first },
  });
  const page = await asMember(box, '/#/photos', PHONE);
  const tap = (name) => page.getByRole('button', { name, exact: true }).last().tap();
  const roll = (photos) => photos.map(([name, buffer]) => ({ name, mimeType: 'image/jpeg', buffer }));
  const photos = roll([
    ['IMG_0007.JPG', had],
    ['IMG_0001.JPG', second],
    ['image.jpg', hidden],
    ['image.jpg', third],
  ]);
  await tap('Back up photos');
  await page.locator('dialog').getByText('/ana/fotos').waitFor();
  await pick(page, photos, () => tap('Choose photos and videos'));
  await told(page, '3 backed up. 1 was already there.');
  const { entries } = await box.owner.call('files/list', { path: '/ana/fotos', fields: ['sha256'] });
  expect(Object.fromEntries(entries.map(({ path, sha256 }) => [path.slice(11), sha256]))).toEqual({
    'IMG_0001.JPG': sha256(first),
    'IMG_0001 (2).JPG': sha256(second),
    'image.jpg': sha256(hidden),
    'image (2).jpg': sha256(third),
  });

  await tap('Back up photos');
  await tap('Change');
  await page.use('ana');
  await page.use('Holiday');
  await page.use('Use this folder');
  await page.locator('dialog').getByText('/ana/Holiday').waitFor();
  await page.evaluate(() => localStorage.setItem('language', 'es'));
  await page.reload();
  await tap('Guardar fotos');
  await page.locator('dialog').getByText('/ana/Holiday').waitFor();
  await page.inspect('uploads-backup');
  const sent = [];
  page.on('request', (request) => request.method() === 'PUT' && sent.push(request.url()));
  await pick(page, photos, () => tap('Elegir fotos y vídeos'));
  await told(page, 'No hay nada nuevo que guardar. 4 ya estaban.');
  expect(sent).toEqual([]);
  await page.inspect('uploads-backed-up');
});

test('Chromium finds the control room installable, with nobody signed in', async () => {
  const box = await startBox();
  // It installs nothing from a private window, which every other context is.
  await using context = await chromium.launchPersistentContext(scratch(), {
    executablePath: process.env.CHROMIUM ?? execaSync('which', ['chromium']).stdout,
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const page = await context.newPage();
  await page.goto(box.url());
  const browser = await context.newCDPSession(page);
  const { errors, data } = await browser.send('Page.getAppManifest');
  expect([errors, await browser.send('Page.getInstallabilityErrors')]).toEqual([[], { installabilityErrors: [] }]);
  const apple = { src: await page.locator('[rel=apple-touch-icon]').getAttribute('href'), sizes: '180x180' };
  for (const { src, sizes } of [...JSON.parse(data).icons, apple]) {
    const { width, height } = await sharp(await (await fetch(new URL(src, box.url()))).bytes()).metadata();
    expect(`${width}x${height}`).toBe(sizes);
  }
});
