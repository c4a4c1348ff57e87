/** People's shares, in Chromium. */
import { randomBytes } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { lines, startBox } from '../support/box.ts';
import { inChromium } from '../support/browser.ts';
import { freePort } from '../support/mount.ts';
import { smb } from '../support/smb.ts';

vi.setConfig({ testTimeout: 180_000 });

const { signedIn } = inChromium();

test('a share is turned on, shows its state, gets Time Machine, is put right after ransomware, and is turned off', async () => {
  const port = await freePort();
  const letters = Array.from({ length: 12 }, (_, at) => `Letters/${at}.txt`);
  const files = Object.fromEntries(letters.map((path) => [`/${path}`, lines(40)]));
  const box = await startBox({ files, smbPort: port });
  const page = await signedIn(box, '/shares');
  await page.see('acts as you');
  await page.use('Turn on');
  await page.see('How to connect');
  await page.inspect('share-opened');
  const [name, password] = await page.locator('dialog pre').allInnerTexts();
  const client = smb({ name, password, port });
  await page.use('Done');
  await page.see('In step');

  await page.getByRole('group', { name: 'Time Machine' }).getByRole('button', { name: 'Turn on' }).click();
  await page.getByLabel('The most room').fill('2 GB');
  await page.use('Turn on');
  await page.see('choose owner.backup');
  await page.use('New password');
  await page.see('The old one stops working');
  await page.use('Cancel');
  await client.run('ls');
  await page.getByRole('switch', { name: 'Require encryption' }).click();
  // The change cuts connections until its call has ended.
  await page
    .getByRole('switch', { name: 'Require encryption', checked: false })
    .and(page.locator('[aria-busy=false]'))
    .waitFor();
  expect((await box.owner.call('operator/shares/list')).shares[0].encrypted).toBe(false);

  await client.put('.nas', 'reserved');
  client.local('noise', randomBytes(400));
  await client.run(letters.map((path) => `put noise ${path}`).join('; '));
  await expect
    .poll(() => box.wait(3000).then(async () => (await box.owner.call('operator/gates/list')).gates))
    .toHaveLength(1);
  await box.sweep();
  await page.reload();
  await page.see('Stuck on 13 items');
  await page.see('as ransomware does');
  await page.inspect('shares-stuck');
  await page.locator('.note', { hasText: 'one of 12 that wait at a gate' }).first().getByRole('link').click();
  await page.see('It scrambles 12 files');
  await page.inspect('gate-scrambled');
  for (let times = 0; times < 2; times++) await page.use('Deny');
  await expect.poll(() => client.get(letters[0])).toBe(lines(40));
  await client.run('del .nas');

  await page.use('Storage');
  await page.see('of 2 GB. No backup yet.');
  await page.inspect('storage-time-machine');
  await page.use('Shares');
  await page.getByRole('group', { name: 'Owner' }).getByRole('button', { name: 'Turn off' }).click();
  await page.use('Turn off');
  await expect.poll(async () => (await box.owner.call('operator/shares/list')).shares).toEqual([]);
});
