/** The box's names in Settings. That page needs a pool, so a plain box serves it, and an appliance answers for the names. */
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { freePort } from '../support/mount.ts';
import { startNamedBox } from '../support/named-box.ts';

vi.setConfig({ testTimeout: 300_000 });

const { signedIn } = inChromium();

test('the owner adds and removes names in Spanish, and downloads the authority that covers them', async () => {
  const appliance = await startNamedBox({ httpsPort: await freePort() });
  const page = await signedIn(await startBox(), '/', { locale: 'es-ES', timeout: 60_000 });
  await page.route('**/v1/session/show', async (route) => {
    const shown = await (await route.fetch()).json();
    await route.fulfill({ json: { ...shown, appliance: true, engine: 'zfs' } });
  });
  await page.route('**/v1/operator/system/https_only', (route) =>
    route.fulfill({ json: { enabled: false, port: 443 } }),
  );
  await page.route(/\/v1\/(operator\/names\/|system\/certificate)/, async (route) => {
    const url = appliance.url() + new URL(route.request().url()).pathname;
    await route.fulfill({ response: await route.fetch({ url, headers: appliance.owner.client.headers }) });
  });
  async function confirmed(action) {
    await page.use(action);
    await page.getByRole('dialog').getByLabel('Contraseña').fill(PASSWORD);
    await page.use('Continuar');
  }

  await page.visit('/settings');
  await page.see('home-box.lan');
  for (const [typed, shown] of [
    ['https://Cajón.example.org:8443/', 'cajón.example.org'],
    ['NAS', 'sin https://'],
    ['*.example.org', 'Escribe un solo nombre'],
  ]) {
    await page.enter('Otro nombre', typed);
    await confirmed('Añadir el nombre');
    await page.see(shown);
  }
  expect(await page.getByLabel('Otro nombre').inputValue()).toBe('*.example.org');
  await page.inspect('names');
  await confirmed('Quitar nas');
  await page.getByText('sin https://').waitFor({ state: 'detached' });

  await expect
    .poll(async () => {
      const [download] = await Promise.all([page.waitForEvent('download'), page.use('Descargar el certificado')]);
      const pem = await text(await download.createReadStream());
      return Buffer.from(pem.replace(/-.*-/g, ''), 'base64').toString('latin1');
    })
    .toContain('xn--cajn-sqa.example.org');
});
