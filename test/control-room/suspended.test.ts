/** The control room without its pool, in Chromium. The story with real disks is in test-vm/. */
import { expect, test, vi } from 'vitest';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { startLockedBox } from '../support/locked-box.ts';

vi.setConfig({ testTimeout: 240_000 });

const { open } = inChromium();
const absent = ['WD Elements 25A3 (WX11D1)', '<b>Seagate</b> Expansion (NA8F2)'];
const worn = { id: 'a1', kind: 'disk_worn', subject: 'WX11D1', message: '', since: 0 };

async function claimed(facts) {
  const box = await startLockedBox();
  await box.as().call('system/claim', { password: PASSWORD, code: box.account.setupCode });
  await box.restart(() => Object.assign(box.facts, facts));
  return box;
}

async function signIn(page, [password, button] = ['Password', 'Sign in']) {
  await page.enter(password, PASSWORD);
  await page.use(button);
}

test('anybody is told that the disks are gone, the owner which, and the page moves on by itself', async () => {
  const box = await claimed({ pool: 'suspended', suspension: { since: Date.UTC(2027, 0, 2, 15, 4), absent } });
  const page = await open(box.url(), { timezoneId: 'UTC' });
  await page.see('have been on hold since 2 Jan 2027, 15:04');
  expect(await page.getByText('WX11D1').count()).toBe(0);
  await page.inspect('suspended-stranger');
  await page.use('Sign in as the owner');
  await signIn(page);
  for (const label of absent) await page.see(label);
  await page.inspect('suspended-owner');
  await page.use('Restart');
  await page.getByRole('dialog').waitFor();
  await page.use('Restart');
  await expect.poll(() => box.powered, { timeout: 15_000 }).toEqual(['reboot']);
  await box.restart(() => (box.facts.pool = 'locked'));
  await page.getByLabel('Passphrase or recovery key').waitFor();
});

test('it is said in Spanish too', async () => {
  const box = await claimed({ pool: 'suspended', suspension: { since: Date.now(), absent }, alerts: [worn] });
  const page = await open(box.url(), { locale: 'es-ES' });
  await page.use('Entrar como propietario');
  await signIn(page, ['Contraseña', 'Entrar']);
  await page.see('Estos discos no responden');
  await page.see('El disco WX11D1 da señales de avería');
  await page.inspect('suspended-es');
});

test.each(['locked', 'missing'])("the owner alone sees the keeper's alerts while the pool is %s", async (pool) => {
  const box = await claimed({ pool, alerts: [worn] });
  const page = await open(box.url());
  await page.see('Only the owner can sign in');
  expect(await page.getByRole('alert').count()).toBe(0);
  await signIn(page);
  await page.see('The disk WX11D1 shows signs of failing');
  await page.inspect(`alerts-${pool}`);
});
