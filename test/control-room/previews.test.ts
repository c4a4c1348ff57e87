/** The viewer and each kind of preview, in Chromium. */
import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { pdf, photo, sample } from '../support/documents.ts';
import { photograph } from '../support/photographs.ts';
import { sharedRoom } from './room.ts';

vi.setConfig({ testTimeout: 180_000 });

const room = sharedRoom();
const { open } = inChromium();

const media = (name) => readFileSync(new URL(`../samples/media/${name}`, import.meta.url));
const viewerOf = (page) => page.locator('dialog.viewer');
const showing = (page, name) => page.getByRole('dialog', { name, exact: true }).waitFor();
const widthOf = (image) => image.evaluate((element) => element.complete && element.naturalWidth);
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.innerText);

/** Saves files in a folder, and opens the first in the viewer. */
async function view(folder, files) {
  await room.save(Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`${folder}/${name}`, bytes])));
  const [first] = Object.keys(files);
  await room.page.visit(`/files/main${folder}`);
  await room.page.getByRole('link', { name: first }).click();
  await showing(room.page, first);
  return viewerOf(room.page);
}

async function next(name) {
  await room.page.use('Next');
  await showing(room.page, name);
}

/** Silence, of a byte a sample. */
function wav(seconds) {
  const bytes = Buffer.alloc(44 + 8000 * seconds, 128);
  bytes.write('RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data', 'latin1');
  bytes.writeUInt32LE(bytes.length - 8, 4);
  bytes.writeUInt32LE(bytes.length - 44, 40);
  return bytes;
}

test('photos are stepped through by keyboard, upright, with their details and at full size', async () => {
  const { page } = room;
  const frames = await Promise.all(['red', 'blue'].map((colour) => photo(40, 30, colour).png().toBuffer()));
  const gif = await sharp(frames, { join: { animated: true } })
    .gif()
    .toBuffer();
  const viewer = await view('/Trip', {
    '1 Peaks.jpg': await photograph(0, '2025:07:14 18:30:00', 2400),
    '2 Phone.heic': media('receipt.heic'),
    '3 Scan.tiff': media('photo.tiff'),
    '4 Wave.gif': gif,
  });
  const image = viewer.locator('img');
  await expect.poll(() => widthOf(image), { timeout: 15_000 }).toBe(2048);
  expect(await viewer.getByRole('button', { name: 'Previous' }).count()).toBe(0);
  await viewer.getByRole('button', { name: 'Details' }).press('Enter');
  await page.see('14 Jul 2025, 18:30');
  await page.inspect('viewer-photo');

  await viewer.getByRole('button', { name: 'Show at full size' }).press('Enter');
  await expect.poll(async () => (await image.boundingBox()).width, { timeout: 15_000 }).toBe(2400);
  expect(await widthOf(image)).toBe(2400);
  const { x } = await image.boundingBox();
  await page.keyboard.press('ArrowRight');
  await expect.poll(async () => (await image.boundingBox()).x).toBeLessThan(x);
  await viewer.getByRole('button', { name: 'Fit to the screen' }).press('Enter');

  for (const [name, width] of Object.entries({ '2 Phone.heic': 750, '3 Scan.tiff': 64, '4 Wave.gif': 40 })) {
    await page.keyboard.press('ArrowRight');
    await showing(page, name);
    await expect.poll(() => widthOf(image), { timeout: 15_000 }).toBe(width);
    if (name.endsWith('tiff')) await page.see('Apple iPhone 15');
  }
  const moving = await page.request.get(await image.evaluate(({ src }) => src));
  expect(await moving.body()).toEqual(gif);
  await page.keyboard.press('ArrowLeft');
  await showing(page, '3 Scan.tiff');
  await page.keyboard.press('Escape');
  await viewer.waitFor({ state: 'detached' });
  await expect.poll(() => focused(page)).toBe('Trip');
  await page.keyboard.press('Enter');
  await showing(page, '3 Scan.tiff');

  await page.use('Details');
  await page.use('History');
  await viewer.waitFor({ state: 'detached' });
  await page.getByRole('heading', { name: 'History' }).waitFor();
  await page.use('Trip');
  await page.getByRole('link', { name: '4 Wave.gif' }).click();
  await showing(page, '4 Wave.gif');
  await page.use('Details');
  await page.use('Open its folder');
  await viewer.waitFor({ state: 'detached' });
  await page.see('1 Peaks.jpg');
});

test("a PDF's pages are drawn as they come near, and video and sound seek without stepping", async () => {
  const { page } = room;
  const drawn = new Set();
  const note = (request) => drawn.add(Number(new URL(request.url()).searchParams.get('page')));
  page.on('request', note);
  onTestFinished(() => page.off('request', note));
  const viewer = await view('/Media', {
    '1 Form.pdf': media('form.pdf'),
    '2 Manual.pdf': await pdf(...Array.from({ length: 300 }, (_, at) => `Page ${at + 1}`)),
    '3 Clip.mp4': media('clip.mp4'),
    '4 Talk.wav': wav(90),
    '5 Old.3gp': media('clip.3gp'),
  });
  const isDrawn = (name) =>
    expect.poll(() => widthOf(viewer.getByAltText(name)), { timeout: 20_000 }).toBeGreaterThan(700);
  await isDrawn(/^Page 1 of/);
  await page.inspect('viewer-pdf');
  await page.keyboard.press('ArrowRight');
  await isDrawn('Page 1 of 300');
  await viewer.getByRole('spinbutton', { name: 'Page' }).fill('200');
  await page.keyboard.press('Enter');
  await isDrawn('Page 200 of 300');
  expect([...drawn].filter((number) => number > 4 && Math.abs(number - 200) > 4)).toEqual([]);

  for (const [name, tag, time] of [
    ['3 Clip.mp4', 'video', 0.6],
    ['4 Talk.wav', 'audio', 80],
  ]) {
    await next(name);
    const player = viewer.locator(tag);
    await expect.poll(() => player.evaluate(({ readyState }) => readyState), { timeout: 15_000 }).toBeGreaterThan(0);
    const reached = await player.evaluate(
      (element, to) =>
        new Promise((resolve) =>
          Object.assign(element, { onseeked: () => resolve(element.currentTime), currentTime: to }),
        ),
      time,
    );
    expect(reached).toBeCloseTo(time);
    await player.press('ArrowLeft');
    await expect.poll(() => player.evaluate(({ currentTime }) => currentTime)).toBeLessThan(reached);
    await showing(page, name);
    if (tag === 'video') await page.inspect('viewer-video');
  }
  await next('5 Old.3gp');
  await page.see('it lacks the codec');
  const [download] = await Promise.all([page.waitForEvent('download'), viewer.getByText(/^Download \(/).click()]);
  expect(readFileSync(await download.path())).toEqual(media('clip.3gp'));
  await page.use('Close');
});

test('sheets, documents, slides, mail and archives are laid out, and what cannot be says why, in Spanish too', async () => {
  const { page } = room;
  const viewer = await view('/Papers', {
    '1 Income.xlsx': sample('income-2025.xlsx'),
    '2 Bank.csv': `Día;Importe\n${Array.from({ length: 3000 }, (_, at) => `día ${at + 2};-3,50\n`).join('')}`,
    '3 Lease.docx': sample('lease.docx'),
    '4 Trip.pptx': sample('trip.pptx'),
    '5 Donation.eml': sample('donation.eml'),
    '6 Receipts.zip': sample('partly-locked.zip'),
    '7 Locked.pdf': media('locked.pdf'),
    '8 Cut.jpg': media('photo.jpg').subarray(0, 200),
  });
  const cell = (name) => viewer.getByRole('cell', { name, exact: true }).waitFor();
  await cell('9,167.50 €');
  await page.inspect('viewer-sheet');
  await viewer.getByRole('button', { name: 'Años anteriores' }).press('Enter');
  await cell('46,100.00');
  await next('2 Bank.csv');
  await page.see('This shows 2,000 rows and 2 columns');
  expect(await viewer.locator('tr').count()).toBeLessThan(500);
  await viewer.locator('tr').last().scrollIntoViewIfNeeded();
  await cell('día 300');
  await next('3 Lease.docx');
  await viewer.getByRole('heading', { name: 'Inventory' }).waitFor();
  expect(await viewer.getByRole('listitem').first().locator('p').textContent()).toBe('The rent is 900950 €.');
  await cell('Chairs');
  await page.inspect('viewer-document');
  await next('4 Trip.pptx');
  await viewer.getByRole('region', { name: 'Slide 2' }).getByText('Hotels cost 640').waitFor();
  await page.inspect('viewer-slides');

  await page.use('Close');
  await viewer.waitFor({ state: 'detached' });
  onTestFinished(() => room.speak('en'));
  await room.speak('es');
  await page.getByRole('link', { name: '5 Donation.eml' }).click();
  for (const text of ['Fundación Ejemplo <gifts@example.org>', 'receipt.pdf', /^Para$/]) await page.see(text);
  await page.inspect('viewer-mail-spanish');
  await page.use('Siguiente');
  await viewer
    .getByRole('listitem')
    .filter({ hasText: 'childcare.txt' })
    .getByLabel('Protegido con contraseña')
    .waitFor();
  await page.inspect('viewer-zip-spanish');
  await page.use('Siguiente');
  await page.see('Este archivo está protegido con contraseña');
  await page.inspect('viewer-locked-spanish');
  await page.use('Siguiente');
  await page.see('No se ha podido mostrar esta imagen');
  await page.use('Cerrar');
});

test('stored pages, drawings and scripts never run, in a preview or at any of their addresses', async () => {
  const { page } = room;
  const script = '<script>alert(1)</script><img src="http://example.org/a.png" onerror="alert(2)">';
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"><script>alert(4)</script></svg>';
  const files = {
    '1.md': `# Notes\n\n${script}\n\n- [run](javascript:alert(5)) **now**\n- [the page](2.html)\n\n![far](http://example.org/b.png)\n\n![near](<7 near.png>)`,
    '2.html': script,
    '3.svg': svg,
    '4.png': svg,
    '5.eml': `From: a@example.org\r\nContent-Type: text/html\r\n\r\n${script}<a href="javascript:alert(6)">alert(7)</a>`,
    '6.js': 'alert(8)',
    '7 near.png': Buffer.concat([await photo(200, 60, 'teal').png().toBuffer(), Buffer.from(script)]),
  };
  const viewer = await view('/Stored', files);
  await viewer.getByRole('heading', { name: 'Notes' }).waitFor();
  await viewer.getByText(script).waitFor();
  await expect.poll(() => widthOf(viewer.getByAltText('near')), { timeout: 15_000 }).toBe(200);
  const links = () => viewer.locator('article a').evaluateAll((all) => all.map((link) => link.getAttribute('href')));
  expect(await links()).toEqual(['http://example.org/a.png', '#/files/main/Stored/2.html', 'http://example.org/b.png']);
  await page.inspect('viewer-markdown');
  for (const name of Object.keys(files).slice(1, -1)) {
    await next(name);
    await viewer.getByText('alert(').waitFor();
    expect(await links()).toEqual([]);
  }
  await page.use('Close');

  const { origin } = new URL(page.url());
  const tab = await page.context().newPage();
  onTestFinished(() => tab.close());
  tab.on('dialog', (dialog) => (page.troubles.push(`A script ran: ${dialog.message()}`), dialog.dismiss()));
  for (const name of Object.keys(files))
    for (const address of [
      `/data/home/Stored/${name}`,
      `/media/home/Stored/${name}`,
      `/media/home/Stored/${name}?page=1`,
    ]) {
      const outcome = await tab.goto(origin + address).then(
        () => tab.evaluate(() => document.contentType),
        ({ message }) => message,
      );
      expect(outcome, address).toMatch(/^application\/json$|Download is starting/);
    }
});

test('text is edited in place, and neither what was typed nor what changed meanwhile is lost unasked', async () => {
  const { page, owner } = room;
  const path = '/Notes/1 Compra.txt';
  const latin = (text) => Buffer.from(text, 'latin1');
  const first = 'Jamón y piñones para el año\r\n';
  const viewer = await view('/Notes', { '1 Compra.txt': latin(first), '2 Long.log': 'A line.\n'.repeat(130_000) });
  const text = page.getByRole('textbox', { name: 'Text of 1 Compra.txt' });
  const edit = async (typed) => {
    await page.getByRole('button', { name: 'Edit', exact: true }).press('Enter');
    await text.fill(typed);
  };

  await edit('Jamón y piñones para el año\nPan\n');
  await page.keyboard.press('ArrowRight');
  await page.keyboard.press('Escape');
  await showing(page, 'Discard your changes?');
  await page.keyboard.press('Escape');
  await page.route('**/files/save_text', (route) => route.abort(), { times: 1 });
  await page.use('Save');
  await page.see('The box cannot be reached');
  await text.press('Control+s');
  await page.see('Saved.');
  expect(await owner.bytes(path)).toEqual(latin(`${first}Pan\r\n`));
  await expect.poll(() => focused(page)).toBe('Edit');
  await page.use('Undo');
  await page.see('Your change is undone');
  await viewer.locator('pre', { hasNotText: 'Pan' }).waitFor();
  expect(await owner.bytes(path)).toEqual(latin(first));

  await edit('Té 緑\n');
  await room.save({ [path]: latin(`${first}Leche\r\n`) });
  await page.use('Save');
  await page.see('changed while you were editing');
  await page.getByText('See the newer version').click();
  await viewer.locator('pre', { hasText: 'Leche' }).waitFor();
  await page.inspect('viewer-editor');
  await page.use('Replace it with mine');
  await page.see('has no “緑”');
  expect(await owner.read(path)).toContain('Leche');
  await page.use('Save as UTF-8');
  await viewer.locator('pre', { hasText: 'Té 緑' }).waitFor();
  expect(String(await owner.bytes(path))).toBe('Té 緑\r\n');

  await edit('Not saved');
  await page.goBack();
  await showing(page, 'Discard your changes?');
  await page.use('Cancel');
  expect(await text.inputValue()).toBe('Not saved');
  await page.use('Close');
  await page.use('Discard');
  await viewer.waitFor({ state: 'detached' });
  await page.getByRole('link', { name: '2 Long.log' }).click();
  await page.see('Only text of up to 1 MB can be edited here.');
  await page.use('Close');
  await viewer.waitFor({ state: 'detached' });

  await page.visit('/files/main/Notes/1%20Compra.txt');
  await edit('Kept through signing in');
  await page.use('Trash');
  await showing(page, 'Discard your changes?');
  await page.use('Cancel');
  await room.loseSession();
  expect(await text.inputValue()).toBe('Kept through signing in');
  await page.use('Trash');
  await page.use('Discard');
  await page.waitForURL(/#\/trash$/);

  const { commit } = await owner.call('operator/snapshots/create', { name: 'notes' });
  await page.visit(`/files/c%3A${commit}/Notes/1%20Compra.txt`);
  await page.locator('pre', { hasText: 'Té 緑' }).waitFor();
  expect(await page.getByRole('button', { name: 'Edit', exact: true }).count()).toBe(0);
});

test('on a phone, a member swipes through her own files and edits one', async () => {
  const wide = `${Array.from({ length: 30 }, (_, at) => `column ${at}`).join()}\n`.repeat(40);
  const box = await startBox({
    files: {
      '/Ana/1.jpg': await photograph(2, '2025:07:14 18:30:00'),
      '/Ana/2.csv': wide,
      '/Ana/3.md': '# List\n\n![not hers](/Secret/will.jpg)',
      '/Secret/will.jpg': await photograph(1, '2025:07:14 18:30:00'),
    },
  });
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/Ana'], new_password: PASSWORD });
  const page = await open(box.url(), { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });
  await page.enter(/name/i, 'Ana');
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await page.locator('nav').waitFor();
  await page.visit('/files/main/Ana');
  await page.getByRole('link', { name: '1.jpg' }).tap();
  const viewer = viewerOf(page);
  const screen = await page.context().newCDPSession(page);
  async function swipe(from, to) {
    const touch = (type, ...across) =>
      screen.send('Input.dispatchTouchEvent', { type, touchPoints: across.map((x) => ({ x, y: 400 })) });
    await touch('touchStart', from);
    for (const share of [0.3, 0.6, 1]) await touch('touchMove', from + share * (to - from));
    await touch('touchEnd');
  }

  await expect.poll(() => widthOf(viewer.locator('img')), { timeout: 15_000 }).toBe(1200);
  await swipe(300, 60);
  await viewer.locator('table').waitFor();
  await swipe(300, 60);
  await expect.poll(async () => (await viewer.locator('table').boundingBox()).x).toBeLessThan(0);
  await showing(page, '2.csv');
  await page.use('Next');
  const foreign = viewer.getByAltText('not hers');
  await expect.poll(() => widthOf(foreign), { timeout: 15_000 }).toBe(0);
  await page.use('Edit');
  await viewer.getByRole('textbox').fill('# Her list');
  await page.use('Save');
  await viewer.getByRole('heading', { name: 'Her list' }).waitFor();
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({ approved_by: 'ana' });
  await swipe(60, 300);
  await showing(page, '2.csv');
});
