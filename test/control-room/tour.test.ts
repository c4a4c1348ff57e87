/** Every page of a lived-in box, in Chromium. With GUIDE_PICTURES=DIR it also makes the pictures of the owner's guide. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test, vi } from 'vitest';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { familyBox } from './family.ts';

vi.setConfig({ testTimeout: 420_000 });

const { open, signedIn } = inChromium();
const ALBUM = '/files/main/Photos/Summer%20in%20the%20mountains';
const WHOLE = { width: 1280, height: 860 };

/** Nothing is loading, and each picture on the screen is drawn. */
function settled(page) {
  return page.waitForFunction(
    () =>
      document.querySelector('main h1') &&
      !document.querySelector('.waiting') &&
      [...document.images].every((image) => image.complete || image.getBoundingClientRect().top > innerHeight),
  );
}

async function visit(page, route, landmark) {
  await page.locator('nav').first().waitFor();
  await page.visit(route);
  await page.locator('main, dialog').getByText(landmark).filter({ visible: true }).first().waitFor();
  await settled(page);
}

async function picture(page, name, size = { width: 1120, height: 700 }) {
  const folder = process.env.GUIDE_PICTURES;
  if (!folder) return;
  await page.setViewportSize(size);
  await page.waitForLoadState('networkidle');
  await settled(page);
  mkdirSync(folder, { recursive: true });
  await sharp(await page.screenshot({ animations: 'disabled' }))
    .webp({ quality: 85 })
    .toFile(join(folder, `${name}.webp`));
  await page.setViewportSize(WHOLE);
}

/** The controls that Tab never came to, in one round of the page. Files and photos are reached by the arrows instead. */
async function missedByTab(page) {
  await page.evaluate(() => {
    window.reached = new Set();
    addEventListener('focusin', ({ target }) => window.reached.add(target));
    document.querySelector('nav button').focus();
  });
  const missed = () =>
    page.evaluate(() =>
      [...document.querySelectorAll('main :is(a[href], button, input, select, textarea, summary, [role=slider])')]
        .filter((control) => control.checkVisibility({ visibilityProperty: true }) && !control.disabled)
        .filter(
          (control) =>
            !control.closest('[role=grid], [data-index], .tick') && (control.type !== 'radio' || control.checked),
        )
        .filter((control) => !window.reached.has(control))
        .map((control) => control.outerHTML.slice(0, 160)),
    );
  for (let round = 0; round < 12 && (await missed()).length; round++)
    for (let times = 0; times < 10; times++) await page.keyboard.press('Tab');
  return missed();
}

test('every page is sound in both languages, both themes and both widths, and by keyboard; a member sees only her own', async () => {
  const { box, budget, sorting, conflict, lease } = await familyBox();
  const pages = {
    gates: ['/', 'photo-helper'],
    gate: [`/gates/${budget.gate_id}`, 'Budget (old copy).md'],
    'before-and-after': [`/gates/${sorting.gate_id}`, 'Camera'],
    conflict: [`/proposals/${conflict.proposal_id}`, 'plenty of'],
    files: ['/files/main/Documents', 'Lease.docx'],
    search: ['/files/main?q=water', 'Gazpacho'],
    photo: [`${ALBUM}/IMG_2041.jpg`, 'IMG_2041.jpg'],
    sheet: ['/files/main/Documents/Income%202025.xlsx', 'Income 2025.xlsx'],
    photos: ['/photos', '2026'],
    trash: ['/trash', 'Blurred.jpg'],
    agents: ['/agents', 'bookkeeper'],
    agent: [`/agents/${lease.lease_id}`, '/Documents'],
    'add-agent': ['/agents/new', 'Photos'],
    activity: ['/activity', 'Enter the new price'],
    shares: ['/shares', 'SMB'],
    people: ['/people', '/Ana'],
    storage: ['/storage', 'Before tidying'],
    backups: ['/backups', 'Agent NAS'],
    settings: ['/settings', 'Chrom'],
    policy: ['/policy', /Add a rule|Añadir una regla/],
  };
  const IN_GUIDE = ['gates', 'before-and-after', 'search', 'photos', 'trash', 'add-agent', 'storage'];
  const page = await signedIn(box);
  for (const [name, [route, landmark]] of Object.entries(pages)) {
    await visit(page, route, landmark);
    if (IN_GUIDE.includes(name))
      await picture(page, name, ['gates', 'before-and-after'].includes(name) ? WHOLE : undefined);
    await page.inspect(`tour-en-${name}`);
    if (!(await page.locator('dialog').count())) expect(await missedByTab(page), name).toEqual([]);
  }
  await visit(page, '/photos', '2026');
  await picture(page, 'phone', { width: 360, height: 700 });
  await visit(page, ALBUM, 'IMG_2042.jpg');
  await page.use('Show as a grid');
  for (const name of ['IMG_2042.jpg', 'IMG_2043.jpg']) await page.tick(`Select ${name}`);
  await picture(page, 'files', WHOLE);

  await page.evaluate(() => localStorage.setItem('language', 'es'));
  await page.reload();
  for (const [name, [route, landmark]] of Object.entries(pages)) {
    await visit(page, route, landmark);
    await page.inspect(`tour-es-${name}`, ['light', 'dark']);
    expect(await page.locator('main [lang=en]:not(option)').count(), name).toBe(0);
  }

  const hers = await open(box.url());
  const told = [];
  hers.on('response', (response) => {
    told.push(decodeURI(response.url()));
    if (response.url().includes('/v1/')) told.push(response.text().catch(() => ''));
  });
  await hers.enter('Name', 'Ana');
  await hers.enter('Password', PASSWORD);
  await hers.use('Sign in');
  for (const [name, [route, landmark]] of Object.entries({
    gates: ['/', 'Nothing needs you'],
    files: ['/files/main', '1 item'],
    search: ['/files/main?q=water', '1 result'],
    photos: ['/photos', '1 photo or video'],
    trash: ['/trash', 'Old plan.md'],
    agents: ['/agents', 'No agents yet'],
    activity: ['/activity', 'Owner'],
    shares: ['/shares', 'For people'],
    settings: ['/settings', 'Chrom'],
  })) {
    await visit(hers, route, landmark);
    await hers.inspect(`tour-member-${name}`);
  }
  const all = (await Promise.all(told)).join('\n');
  expect(all).toContain('Hike.jpg');
  expect(all.match(/Documents|Photos\/|IMG_|Gazpacho|Before tidying|bookkeeper|photo-helper|cook\b/g)).toBeNull();
});
