/** Mail, the monitor and the UPS in Chromium, against the keeper's own parts and with the pool locked. */
import { expect, test, vi } from 'vitest';
import { inChromium } from '../support/browser.ts';
import { mailServer, password, startWatchedBox, webService } from '../support/watched-box.ts';

vi.setConfig({ testTimeout: 400_000 });

const { open } = inChromium();
const WORDS = {
  en: { password: 'Password', signIn: 'Sign in', go: 'Continue', section: 'Mail, monitor and UPS' },
  es: { password: 'Contraseña', signIn: 'Entrar', go: 'Continuar', section: 'Correo, monitor y SAI' },
};

async function settingsOf(box, locale) {
  const words = WORDS[locale];
  const page = await open(box.url(), { locale, timeout: 90_000 });
  await page.enter(words.password, password);
  await page.use(words.signIn);
  await page.getByText(words.section).click();
  return Object.assign(page, {
    async confirm(action = words.go) {
      await page.getByRole('dialog').getByLabel(words.password).fill(password);
      await page.use(action);
    },
  });
}

test('the owner sets up mail in Spanish, is told what went wrong, and gets Spanish mail', async () => {
  const login = { user: 'ana@example.org', password: 'una clave' };
  const [box, smtp] = await Promise.all([startWatchedBox(), mailServer({ security: 'starttls', login })]);
  const page = await settingsOf(box, 'es');
  await page.use('Configurar el correo');
  await page.enter('Enviar a', ' Ana <ana@example.org> ');
  await page.enter('Servidor de correo', `127.0.0.1:${smtp.port}`);
  await page.enter('Usuario', login.user);
  await page.enter('Contraseña de la cuenta', 'otra');
  await page.use('Guardar y enviar una prueba');
  await page.confirm();
  await page.see('El servidor rechazó el usuario o la contraseña');
  expect(await page.getByLabel('Contraseña de la cuenta').getAttribute('aria-invalid')).toBe('true');
  await page.getByText('Cifrado, puerto').click();
  await page.inspect('mail-refused');

  await page.enter('Contraseña de la cuenta', login.password);
  await page.use('Guardar y enviar una prueba');
  await page.see('Los avisos van a ana@example.org');
  await page.use('Enviar una prueba');
  await expect.poll(smtp.subjects, { timeout: 90_000 }).toEqual(Array(2).fill('home-box: El correo funciona'));

  await smtp.stop();
  box.alerts.set('pool', [{ kind: 'pool_full', subject: 'nas', message: 'Full.' }]);
  await expect.poll(() => box.owner.call('operator/mail/show'), { timeout: 90_000 }).toHaveProperty('failure');
  await page.reload();
  await page.getByText(WORDS.es.section).click();
  await page.see(`127.0.0.1 no responde en el puerto ${smtp.port}`);
  await page.inspect('mail-waiting');
});

test('the page says when the monitor was last reached, and never shows its address again', async () => {
  const [box, monitor] = await Promise.all([startWatchedBox(), webService()]);
  const page = await settingsOf(box, 'en');
  monitor.answer = 'OK (not found)';
  await page.enter('ping address', `${monitor.url}/s3cret`);
  await page.use('Save and ping');
  await page.confirm();
  await page.see('The monitor has no check at that address');
  monitor.answer = 'OK';
  await page.use('Save and ping');
  await page.confirm();
  await page.see(/The last ping reached 127\.0\.0\.1:\d+ (now|\d+ \w+ ago)/);
  expect((await page.content()) + JSON.stringify(await box.owner.call('operator/ping/show'))).not.toContain('s3cret');
  await page.use('Turn off');
  await page.confirm('Turn off');
  await page.see('Save and ping');
});

test('a UPS appears when it is plugged in, and an unusual one can be named', async () => {
  const box = await startWatchedBox();
  const page = await settingsOf(box, 'en');
  await page.see('Plug one in by USB');
  box.nut.nodes = ['/dev/bus/usb/001/002'];
  box.nut.listing = `battery.charge: 64\nbattery.runtime: 1190\nups.load: 12\nups.mfr: Acme\nups.model: <i>Steady</i>\nups.status: OB DISCHRG`;
  await page.see('The power is out, and the UPS Acme <i>Steady</i> is on battery');
  await page.see(/Charge\s*64%\s*Would last\s*19 minutes/);

  await page.getByText('For an unusual UPS').click();
  await page.getByLabel('How the box finds it').selectOption('manual');
  await page.enter(/^\s*Driver/, 'nothing');
  await page.enter('options', 'offdelay = "60"\n\nignorelb');
  await page.use('Save');
  await page.confirm();
  await page.see('The box has no such driver');
  await page.inspect('ups');
  await page.enter(/^\s*Driver/, ' NUTDRV_QX');
  await page.use('Save');
  await page.confirm();
  await page.see('Saved.');
  expect(box.nut.running).toMatchObject({ driver: 'nutdrv_qx', port: 'auto', options: ['offdelay=60', 'ignorelb'] });
});
