/** A flashed box, set up and used from a browser. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { User } from '../../test/support/box.ts';
import { launchChromium, openPage, PASSWORD } from '../../test/support/browser.ts';
import { CHECKOUT } from '../../test/support/cli.ts';
import { pdf, photo } from '../../test/support/documents.ts';
import { connectMcp } from '../../test/support/mcp.ts';
import { photograph } from '../../test/support/photographs.ts';
import { blankDisk, flashedDisk, Machine } from '../machine.ts';

const dir = mkdtempSync(join(tmpdir(), 'agent-nas-story-'));
const timeout = 240_000;
let box;
let browser;
let page;
let token;

beforeAll(async () => {
  const system = await flashedDisk(join(dir, 'system'), join(CHECKOUT, 'out/agent-nas-generic-x86-64.img'));
  const pool = await Promise.all(['A', 'B'].map((name) => blankDisk(join(dir, name), `POOL-${name}`, '2G')));
  box = await Machine.start({ dir, disks: [system, ...pool], shell: true });
  await box.answering();
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  await box?.cutPower();
  rmSync(dir, { recursive: true, force: true });
});

test('the owner claims the box, makes a mirror and adds an agent', async () => {
  page = await openPage(browser, box.url, { timeout });
  await page.see('has not reached a time server');
  await page.inspect('claim');
  await page.choosePassword('Make this box mine');
  for (const serial of ['POOL-A', 'POOL-B']) await page.getByRole('checkbox', { name: serial }).click();
  await page.see('Each disk holds a full copy');
  expect(await page.getByRole('checkbox', { name: 'SYSTEM' }).isDisabled()).toBe(true);
  await page.inspect('disks');
  await page.use('Use these disks');
  await page.see('will be lost for good');
  await page.enter('Password', PASSWORD);
  await page.use('Erase and continue');
  await page.see('Your first agent');
  expect(await box.shell.run('zpool status nas')).toMatch(/mirror-0\s+ONLINE/);
  await page.enter('What to call it', 'cleo');
  await page.tick('Everything');
  await page.use('Add an agent');
  await page.see('The agent is ready');
  [token] = /nas_lease_[\w-]+/.exec(await page.locator('pre').first().innerText());
  await page.use('Done');
  await page.see('Nothing needs you');
});

test('the agent reads, searches and forgets on ZFS, and its deletion is approved in the browser', async () => {
  const agent = new User(() => box.url, token);
  const { use, client } = await connectMcp(box.url, token);
  await agent.write({
    '/bill.pdf': await pdf('Water bill'),
    '/a.jpg': await photo(60, 40).jpeg().toBuffer(),
    '/old': 'old',
  });
  await agent.propose();
  expect(await agent.read('/bill.pdf', { page: 1, images: true })).toBe('Water bill\n');
  expect((await agent.call('files/read', { path: '/a.jpg', images: true })).images).toHaveLength(1);
  await expect.poll(() => agent.found('water'), { timeout }).toEqual(['/bill.pdf']);
  const { path } = await use('nas_remember', { content: 'The tap drips' });
  await use('nas_lease', { action: 'request', reason: 'Mended', forget: path });
  await page.getByText('cleo asks to forget a note').click();
  await page.use('Approve');
  await page.use('Done');
  expect((await use('nas_recall')).notes).toEqual([]);

  await use('nas_write', { action: 'delete', path: '/old' });
  await use('nas_propose', { intent: 'Tidy' });
  await client.close();
  await page.getByText('cleo wants to change your files').click();
  await page.use('Approve');
  await page.see('Nothing needs you');
  expect(await agent.names('/', { branch: 'main' })).toEqual(['a.jpg', 'agents', 'bill.pdf']);
  expect((await fetch(`${box.url}/agent-nas.tgz`)).status).toBe(200);
});

test('what the agent deleted is restored from the trash', async () => {
  await page.use('Trash');
  await page.use('Restore old');
  await page.see(/^Restored old/);
  expect(await box.shell.run('cat /srv/agent-nas/trees/*/files/old')).toBe('old');
  const agent = new User(() => box.url, token);
  await agent.call('branches/update');
  await agent.call('files/delete', { path: '/old' });
  await expect(agent.propose()).rejects.toMatchObject({ body: { code: 'gate_required' } });
  await page.use('Gates');
  await page.getByText('cleo wants to change your files').click();
  await page.use('Approve');
  await page.see('Nothing needs you');
});

test('a photo and a file that goes in pieces are uploaded, found in Photos, and shown', async () => {
  const film = randomBytes(20 * 2 ** 20);
  await page.use('Files');
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.use('Upload')]);
  await chooser.setFiles([
    { name: 'Hills.jpg', mimeType: 'image/jpeg', buffer: await photograph(0, '2025:07:14 18:30:00') },
    { name: 'film.bin', mimeType: 'application/octet-stream', buffer: film },
  ]);
  await page.see('2 files uploaded');
  expect((await new User(() => box.url, token).bytes('/film.bin', { branch: 'main' })).equals(film)).toBe(true);
  await page.use('bill.pdf');
  await page.waitForFunction(() => document.querySelector('dialog img')?.naturalWidth > 500);
  await page.use('Close');
  await page.use('Photos');
  await page
    .getByRole('button', { name: /^Hills\.jpg, .*14 July 2025/ })
    .locator('img.shown')
    .waitFor();
  await page.use('Close uploads');
});

test('the pages that only the appliance has are sound in both languages', async () => {
  for (const [language, themes] of Object.entries({ es: ['light', 'dark'], en: undefined })) {
    await page.evaluate((tag) => localStorage.setItem('language', tag), language);
    await page.reload();
    await page.locator('main').waitFor();
    for (const name of ['storage', 'backups', 'system', 'shares', 'settings']) {
      await page.visit(`/${name}`);
      await page.locator('main h1').waitFor();
      await page.inspect(`appliance-${language}-${name}`, themes);
    }
  }
});

test('the trash is emptied with the password, and HTTPS only shuts plain HTTP', async () => {
  await page.use('Trash');
  for (let times = 0; times < 2; times++) await page.use('Empty the trash');
  await page.see('needs your password again');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await page.see(/The trash is empty\./);
  await page.use('Storage');
  await page.see('All disks are working');
  await page.use('Settings');
  await page.see('Download the certificate');
  await page.inspect('appliance');
  expect(page.troubles).toEqual([]);

  const secure = await openPage(browser, `https://127.0.0.1:${box.ports.https}/#/settings`, {
    timeout,
    ignoreHTTPSErrors: true,
  });
  await secure.enter('Password', PASSWORD);
  await secure.use('Sign in');
  const answers = () =>
    new User(() => box.url, token).call('files/list').then(
      () => 'yes',
      (error) => error.message,
    );
  await secure.getByRole('switch', { name: 'HTTPS only' }).click();
  await expect.poll(answers, { timeout }).toContain('HTTPS only');
  await secure.getByRole('switch', { name: 'HTTPS only' }).click();
  await expect.poll(answers, { timeout }).toBe('yes');
});
