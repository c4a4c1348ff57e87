/** The Files page in Chromium: its first screen in a folder of 50,000 files and in one of 500, and how it scrolls. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Page } from 'playwright-core';
import sharp from 'sharp';
import tar from 'tar-stream';
import { dataRoute, type Client } from '../services/api/client.ts';
import { launchChromium } from './chromium.ts';
import { atMost, sampler, timed, under, type Row } from './measure.ts';
import { indexed, serve } from './server.ts';

const FOLDERS = { few: 500, many: 50_000 };
const ROUNDS = 9;
const PER_MERGE = 5000;

const UNTIL_DRAWN = `new Promise(function look(resolve) {
  const cells = [...document.querySelectorAll('[role=gridcell]')].filter((cell) => {
    const { top, bottom } = cell.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  if (cells.length > 0 && cells.every((cell) => cell.querySelector('a'))) resolve();
  else requestAnimationFrame(() => look(resolve));
})`;

/** The files are copies of one picture, since the time to list them does not hang on their bytes. */
async function add(client: Client, folder: string, start: number, end: number): Promise<void> {
  const picture = await sharp({ create: { width: 480, height: 360, channels: 3, background: 'teal' } })
    .jpeg()
    .toBuffer();
  const archive = tar.pack();
  for (let at = start; at < end; at++)
    archive.entry({ name: `IMG_${at}.jpg`, mtime: new Date(1e12 + ((at * 7919) % 50_021) * 1e7) }, picture);
  archive.finalize();
  const { branch } = await client.call('branches/create', { name: `import/${folder}-${start}`, kind: 'import' });
  const body = await buffer(archive as never);
  await client.send(dataRoute('home', `/${folder}`, { format: 'tar', branch }), { method: 'PUT', body });
  await client.call('proposals/create', { branch });
  await client.call('branches/discard', { branch });
}

/** By the wheel, then by jumps as of the scroll bar, and last with everything selected. */
async function longestFreeze(page: Page): Promise<number> {
  await page.evaluate(`window.longest = 0; new PerformanceObserver((list) =>
    (longest = Math.max(longest, ...list.getEntries().map(({ duration }) => duration)))).observe({ type: 'longtask' })`);
  await page.mouse.move(700, 500);
  for (let turn = 0; turn < 150; turn++) await page.mouse.wheel(0, 300);
  for (let jump = 1; jump <= 30; jump++) {
    await page.evaluate(
      `scrollTo(0, document.body.scrollHeight * ${((jump * 7) % 31) / 30}); new Promise(requestAnimationFrame)`,
    );
    await page.evaluate(UNTIL_DRAWN);
  }
  await page.keyboard.press('Control+a');
  await page.getByText(/^50,\d+ selected/).waitFor();
  for (let turn = 0; turn < 30; turn++) await page.mouse.wheel(0, -300);
  await page.keyboard.press('Escape');
  return page.evaluate<number>('longest');
}

/** How long another caller waits at most, while the box sorts the folder in ways that it has not yet. */
async function longestWait(client: Client): Promise<number> {
  const work = { isDone: false };
  const sorting = (async (): Promise<void> => {
    for (const sort of ['name', 'mtime', 'size', 'kind'] as const)
      await client.call('operator/folders/window', {
        path: '/many',
        branch: 'main',
        sort,
        order: 'desc',
        offset: 25_000,
      });
  })().finally(() => (work.isDone = true));
  let longest = 0;
  while (!work.isDone) longest = Math.max(longest, await timed(() => client.call('box/status')));
  await sorting;
  return longest;
}

export async function benchFolders(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using server = await serve(dir.path);
  const { client } = server;
  for (const [folder, count] of Object.entries(FOLDERS))
    for (let start = 0; start < count; start += PER_MERGE)
      await add(client, folder, start, Math.min(count, start + PER_MERGE));
  await client.call('operator/system/first_password', { new_password: crypto.randomUUID() });
  await indexed(client);

  await using browser = await launchChromium();
  const page = await browser.newPage({ locale: 'en', viewport: { width: 1280, height: 860 } });
  await page.goto(client.url + (await client.call('operator/session/link')).link);
  await page.locator('nav').waitFor();
  const { sample, of } = sampler();
  const load = async (name: string, folder: string): Promise<void> => {
    await page.goto('about:blank');
    await sample(name, async () => {
      await page.goto(`${client.url}/#/files/main/${folder}`);
      await page.evaluate(UNTIL_DRAWN);
    });
    // The rest of the folder is sorted in the background, which must not slow the next figure.
    await client.call('operator/folders/window', { path: `/${folder}`, branch: 'main', offset: 400 });
  };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [folder, count] of Object.entries(FOLDERS)) {
      // A new file leaves the box with no order that it could use again.
      await add(client, folder, count + round, count + round + 1);
      await indexed(client);
      await load(`${folder} changed`, folder);
      await load(folder, folder);
    }
  }
  const inList = await longestFreeze(page);
  await page.getByRole('button', { name: 'Show as a grid' }).click();
  const inGrid = await longestFreeze(page);
  await page.close();
  return [
    atMost('The first screen of 50,000 files', of('many'), '500 files', of('few'), 1.5),
    atMost('The same, just after the folder has changed', of('many changed'), '500 files', of('few changed'), 1.5),
    under("The list's longest freeze while scrolling", inList, 100, 'ms'),
    under("The grid's", inGrid, 100, 'ms'),
    under("Another call's longest wait while they are sorted", await longestWait(client), 100, 'ms'),
  ];
}
