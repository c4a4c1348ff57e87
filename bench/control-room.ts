/** The control room in Chromium: what its first page weighs, and how it bears a huge proposal. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import tar from 'tar-stream';
import { buffer } from 'node:stream/consumers';
import { ApiError, dataRoute, type Client } from '../services/api/client.ts';
import { launchChromium } from './chromium.ts';
import { atMost, samplePath, timed, under, type Row } from './measure.ts';
import { lease, serve } from './server.ts';

/** A proposal that adds this many files and one text of that size, and deletes one file. */
async function gateOf(agent: Client, folder: string, files: number, bytes: number): Promise<string> {
  await agent.call('files/write', { path: `/${folder}.txt`, content: 'small\n' });
  await agent.call('files/write', { path: `/${folder}/precious`, content: 'precious' });
  await agent.call('proposals/create');
  for (let start = 0; start < files; start += 5000) {
    const archive = tar.pack();
    for (let index = start; index < Math.min(files, start + 5000); index++)
      archive.entry({ name: samplePath(index) }, `${index}`);
    archive.finalize();
    await agent.send(dataRoute('home', `/${folder}`, { format: 'tar' }), {
      method: 'PUT',
      body: await buffer(archive as never),
    });
  }
  await agent.send(dataRoute('home', `/${folder}.txt`), {
    method: 'PUT',
    body: Buffer.alloc(bytes, 'One more line.\n'),
  });
  await agent.call('files/delete', { path: `/${folder}/precious` });
  return gated(agent);
}

async function gated(agent: Client): Promise<string> {
  const error: unknown = await agent.call('proposals/create').catch((thrown: unknown) => thrown);
  if (error instanceof ApiError) return String(error.body.details.gate_id);
  throw new Error('No gate opened.');
}

async function review(page: Page, url: string, folder: string): Promise<void> {
  await page.goto(url);
  await page.getByText(`/${folder}/precious`).waitFor();
  await page.getByLabel(`Include ${folder}`, { exact: true }).click();
  await page.getByRole('button', { name: 'Approve 1 of' }).waitFor();
  await page.getByRole('button', { name: `${folder}.txt` }).click();
  await page.getByText('One more line.').first().waitFor();
}

/** A proposal that files that many pictures, from one folder, into a hundred to a folder. */
async function filingOf(agent: Client, folder: string, files: number): Promise<string> {
  for (let start = 0; start < files; start += 5000) {
    const archive = tar.pack();
    for (let index = start; index < Math.min(files, start + 5000); index++)
      archive.entry({ name: `${index}.jpg`, mtime: new Date(Date.UTC(2000, Math.floor(index / 100), 15)) }, `${index}`);
    archive.finalize();
    const body = await buffer(archive as never);
    await agent.send(dataRoute('home', `/${folder}`, { format: 'tar' }), { method: 'PUT', body });
  }
  await agent.call('proposals/create');
  await agent.call('files/delete', { path: `/${folder}/0.jpg` });
  await agent.call('files/move', { from: `/${folder}`, glob: '*.jpg', to: `/${folder}/{year}/{month}` });
  return gated(agent);
}

async function reviewFiling(page: Page, url: string, folder: string): Promise<void> {
  await page.goto(url);
  await page.getByRole('group', { name: 'Before', exact: true }).getByRole('button', { expanded: false }).click();
  await page.getByLabel('Include 1.jpg').waitFor();
  await page.getByLabel(`Include what arrives in /${folder}/2000/01`).click();
  await page.getByRole('button', { name: /^Approve [\d,]+ of/ }).waitFor();
}

export async function benchControlRoom(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using server = await serve(dir.path);
  const { client } = server;
  await client.call('operator/system/first_password', { new_password: crypto.randomUUID() });
  const small = await gateOf(await lease(server), 'small', 200, 50_000);
  const large = await gateOf(await lease(server), 'large', 20_000, 50e6);
  const few = await filingOf(await lease(server), 'few', 200);
  const many = await filingOf(await lease(server), 'many', 20_000);

  await using browser = await launchChromium();
  const page = await browser.newPage({ locale: 'en' });
  await page.goto(client.url + (await client.call('operator/session/link')).link);
  await page.getByText('wants to change').first().waitFor();
  const scripts = await page.evaluate<number>(`performance.getEntriesByType('resource')
    .filter(({ name }) => name.endsWith('.js')).reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0)`);
  const smallTime = await timed(() => review(page, `${client.url}/#/gates/${small}`, 'small'));
  await page.addInitScript(`window.longest = 0; new PerformanceObserver((list) =>
    (longest = Math.max(longest, ...list.getEntries().map(({ duration }) => duration)))).observe({ type: 'longtask' })`);
  const largeTime = await timed(() => review(page, `${client.url}/#/gates/${large}`, 'large'));
  const longest = await page.evaluate<number>('longest');
  const fewTime = await timed(() => reviewFiling(page, `${client.url}/#/gates/${few}`, 'few'));
  const manyTime = await timed(() => reviewFiling(page, `${client.url}/#/gates/${many}`, 'many'));
  return [
    under("The first page's compressed scripts", scripts / 1000, 200, 'kB'),
    atMost('Reviewing 20,000 files and 50 MB', largeTime, '200 files and 50 kB', smallTime, 10),
    under('Its longest freeze', longest, 500, 'ms'),
    atMost('Before and after of 20,000 moves', manyTime, '200 moves', fewTime, 10),
    under('Its longest freeze', await page.evaluate<number>('longest'), 500, 'ms'),
  ];
}
