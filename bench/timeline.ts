/** The Photos page in Chromium: its first screen with 50,000 photos and with 500, and how it scrolls. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import sharp from 'sharp';
import tar from 'tar-stream';
import { dataRoute, type Client } from '../services/api/client.ts';
import { launchChromium } from './chromium.ts';
import { atMost, sampler, under, type Row } from './measure.ts';
import { indexed, serve } from './server.ts';

const PASSWORD = crypto.randomUUID();
const PEOPLE = { owner: undefined, member: 'Ana' };
const ROUNDS = 9;
/** So 50,000 span ten years. */
const PER_DAY = 14;
const PER_MERGE = 5000;
/** The photos are copies of a few, since the time to a first screen does not hang on their bytes. */
const PICTURES = 40;

type Person = keyof typeof PEOPLE;

/** Until every tile on the screen shows its picture. */
const DRAWN = `new Promise(function look(resolve) {
  const tiles = [...document.querySelectorAll('[data-index]')].filter((tile) => {
    const { top, bottom } = tile.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  if (tiles.length > 0 && tiles.every((tile) => tile.querySelector('img.shown'))) resolve();
  else requestAnimationFrame(() => look(resolve));
})`;

/** The member has `count` of them, in two folders, and the owner a tenth more. */
async function fill(client: Client, count: number): Promise<void> {
  const pictures = await Promise.all(
    Array.from({ length: PICTURES }, (_, at) =>
      sharp({ create: { width: 480, height: 360, channels: 3, background: `hsl(${at * 9}, 60%, 55%)` } })
        .jpeg()
        .toBuffer(),
    ),
  );
  for (let start = 0; start < count; start += PER_MERGE) {
    const archive = tar.pack();
    for (let at = start; at < Math.min(count, start + PER_MERGE); at++) {
      const mtime = new Date(Date.UTC(2026, 0, -Math.floor(at / PER_DAY), 20 - (at % PER_DAY)));
      for (const folder of [at % 3 ? 'Photos' : 'Family', ...(at % 10 ? [] : ['Private'])])
        archive.entry(
          { name: `${folder}/${mtime.getUTCFullYear()}/IMG_${at}.jpg`, mtime },
          pictures[at % PICTURES] ?? '',
        );
    }
    archive.finalize();
    const { branch } = await client.call('branches/create', { name: `import/${start}`, kind: 'import' });
    const body = await buffer(archive as never);
    await client.send(dataRoute('home', '/', { format: 'tar', branch }), { method: 'PUT', body });
    await client.call('proposals/create', { branch });
  }
  await client.call('operator/system/first_password', { new_password: PASSWORD });
  await client.call('operator/people/add', { name: 'Ana', folders: ['/Photos', '/Family'], new_password: PASSWORD });
  await indexed(client);
  while ((await client.call('operator/photos/days')).undated > 0) await setTimeout(500);
}

async function signIn(browser: Browser, { url }: Client, person: Person): Promise<Page> {
  const page = await browser.newPage({ locale: 'en', viewport: { width: 1280, height: 860 } });
  await page.request.post(`${url}/v1/session/open`, { data: { name: PEOPLE[person], password: PASSWORD } });
  await page.goto(`${url}/#/photos`);
  await page.evaluate(DRAWN);
  return page;
}

/** By the wheel, and then by the scrubber from end to end. */
async function longestFreeze(page: Page): Promise<number> {
  await page.evaluate(`window.longest = 0; new PerformanceObserver((list) =>
    (longest = Math.max(longest, ...list.getEntries().map(({ duration }) => duration)))).observe({ type: 'longtask' })`);
  await page.mouse.move(700, 400);
  for (let turn = 0; turn < 200; turn++) await page.mouse.wheel(0, 300);
  const { x = 0, y = 0, height = 0 } = (await page.getByRole('slider').boundingBox()) ?? {};
  await page.mouse.move(x + 10, y + 1);
  await page.mouse.down();
  await page.mouse.move(x + 10, y + height, { steps: 200 });
  await page.mouse.up();
  await page.evaluate(DRAWN);
  return page.evaluate<number>('longest');
}

export async function benchTimeline(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using few = await serve(join(dir.path, 'few'));
  await using many = await serve(join(dir.path, 'many'));
  await fill(few.client, 500);
  await fill(many.client, 50_000);
  await using browser = await launchChromium();

  const rows: Row[] = [];
  for (const person of Object.keys(PEOPLE) as Person[]) {
    const pages = { few: await signIn(browser, few.client, person), many: await signIn(browser, many.client, person) };
    const { sample, of } = sampler();
    for (let round = 0; round < ROUNDS; round++)
      for (const [size, page] of Object.entries(pages))
        await sample(size, () => page.reload().then(() => page.evaluate(DRAWN)));
    rows.push(
      atMost(`The ${person}'s first screen of 50,000 photos`, of('many'), '500 photos', of('few'), 1.5),
      under('Its longest freeze while scrolling', await longestFreeze(pages.many), 100, 'ms'),
    );
    for (const page of Object.values(pages)) await page.close();
  }
  return rows;
}
