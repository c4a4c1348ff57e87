/** A folder of small files, uploaded in Chromium and imported by the CLI. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Page } from 'playwright-core';
import { launchChromium } from './chromium.ts';
import { atMost, median, timed, writeSampleTree, type Row } from './measure.ts';
import { indexed, NAS, serve } from './server.ts';

const FILES = 1000;
const ROUNDS = 5;

/** A locator's wait looks only twice a second. */
const UNTIL_STORED = `new Promise((resolve) => {
  const look = () => document.querySelector('aside')?.textContent.includes('1,000 files uploaded') ? resolve() : setTimeout(look, 10);
  look();
})`;

/** From the moment when the folder is chosen until the page says that all of it is stored. */
async function upload(page: Page, folder: string): Promise<number> {
  const [chooser] = await Promise.all([
    page.waitForEvent('filechooser'),
    page.getByRole('button', { name: 'Upload a folder' }).click(),
  ]);
  const time = await timed(async () => {
    await chooser.setFiles(folder);
    await page.evaluate(UNTIL_STORED);
  });
  await page.getByRole('button', { name: 'Close uploads' }).click();
  return time;
}

export async function benchUploads(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using server = await serve(join(dir.path, 'data'));
  const { client, env } = server;
  await client.call('operator/system/first_password', { new_password: crypto.randomUUID() });
  await using browser = await launchChromium();
  const page = await browser.newPage({ locale: 'en' });
  await page.goto(client.url + (await client.call('operator/session/link')).link);
  await page.getByRole('link', { name: 'Files', exact: true }).click();

  const [uploads, imports]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const folder = join(dir.path, `round-${round}`);
    writeSampleTree(folder, FILES);
    imports.push(await timed(() => execa(process.execPath, [NAS, 'import', folder, `/imported-${round}`], { env })));
    await indexed(client);
    uploads.push(await upload(page, folder));
    await indexed(client);
  }
  return [atMost('Uploading 1,000 small files', median(uploads), 'nas import', median(imports), 2)];
}
