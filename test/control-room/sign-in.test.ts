/** Signing in and out, in Chromium. */
import { expect, test, vi } from 'vitest';
import { DAY, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { startLockedBox } from '../support/locked-box.ts';
import { addSecondFactor, authenticator } from '../support/second-factor.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();

/** The error that is tied to the field with this label. */
async function expectBeside(page, label, words) {
  const describing = (input) =>
    input.ariaInvalid && document.getElementById(input.getAttribute('aria-describedby'))?.textContent.trim();
  const field = page.getByLabel(label, { exact: typeof label === 'string' }).last();
  await expect.poll(() => field.evaluate(describing), { timeout: 15_000 }).toContain(words);
}

async function household(settings) {
  const box = await startBox({ files: { '/ana/a': 'a' }, ...settings });
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/ana'], new_password: PASSWORD });
  return box;
}

async function type(page, ...keys) {
  for (const each of keys) await (/^(Tab|Enter)$/.test(each) ? page.keyboard.press(each) : page.keyboard.type(each));
}

test('signing in and out, a spent link, and a forgotten password', async () => {
  const box = await startBox();
  const { recovery_code } = await box.owner.call('operator/system/first_password', {
    new_password: 'the old password',
  });
  const page = await open(box.link());
  await page.see('has been used, or has expired');
  await page.enter('Password', (await box.agent()).token);
  await page.use('Sign in');
  await expectBeside(page, 'Password', 'That password is wrong');
  await page.inspect('sign-in');
  await page.use('Forgot the password?');
  await page.enter('Recovery code', recovery_code.toLowerCase());
  for (const label of ['New password', 'Type it again']) await page.enter(label, PASSWORD);
  await page.use('Change the password');
  const code = await page.locator('pre').innerText();
  await page.reload();
  expect(await page.locator('pre').innerText()).toBe(code);
  await page.tick('I have written it down');
  await page.use('Continue');
  await page.see('Nothing needs you');
  expect([await page.evaluate(() => document.cookie), await page.context().cookies()]).toMatchObject([
    '',
    Array(2).fill({ httpOnly: true, sameSite: 'Strict' }),
  ]);
  await page.use('Settings');
  await page.see('This one');
  expect(await page.getByText('Signed in ').filter({ hasText: /\d/ }).count()).toBe(1);
  await page.use('Sign out');
  await page.see('Sign in to home-box');
});

test('a page says when the box cannot be reached, and recovers', async () => {
  const box = await startBox();
  const page = await signedIn(box, '/trash');
  await page.see('The trash is empty');
  await page.route('**/v1/**', (route) => route.abort());
  await page.use('Gates');
  await page.see('The box cannot be reached.');
  await page.unroute('**/v1/**');
  await page.getByRole('alert').waitFor({ state: 'detached' });
});

test('signing out with no password warns first, and says how to come back', async () => {
  const box = await startBox();
  const page = await open(box.url() + (await box.owner.call('operator/session/link')).link);
  await page.use('Not now');
  await page.use('Settings');
  await page.use('Sign out');
  await page.see('You have no password yet');
  await page.use('Cancel');
  await page.use('Sign out');
  await page.use('Sign out anyway');
  await page.see('nas session link');
});

test('a claim tells a wrong set-up code beside it, and its recovery code outlasts a reload', async () => {
  const box = await startLockedBox();
  const page = await open(box.url());
  await page.enter('Set-up code', 'AAAA-AAAA');
  for (const label of [/^Password/, 'Type it again']) await page.enter(label, PASSWORD);
  await page.use('Make this box mine');
  await expectBeside(page, /^Set-up code/, 'That set-up code is wrong');
  await page.enter('Set-up code', box.account.setupCode);
  await page.use('Make this box mine');
  await page.see('Your recovery code');
  await page.reload();
  const recovery_code = await page.locator('pre').innerText();
  await page.tick('I have written it down');
  await page.use('Continue');
  await page.getByLabel('Passphrase or recovery key').waitFor();
  await box.as().call('system/recover', { recovery_code, new_password: PASSWORD });
});

test('the owner adds a second factor, stays signed in through a restart, and ends other sign-ins', async () => {
  const box = await household({ keepsPort: true });
  const page = await signedIn(box, '/settings');
  await page.use('Add a second factor');
  await page.enter('Password', 'not the password');
  await page.use('Continue');
  await expectBeside(page, 'Password', 'That password is wrong');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await page.getByRole('img', { name: 'QR code' }).waitFor();
  const code = authenticator(await page.locator('dialog pre').innerText());
  await page.enter('Code from the app', '12345');
  await page.use('Turn on');
  await expectBeside(page, 'Code from the app', 'That code is wrong');
  await page.inspect('second-factor');
  await page.enter('Code from the app', code().replace(/^.../, '$& '));
  await page.use('Turn on');
  await page.see('The second factor is on');

  const phone = await open(box.url(), {
    userAgent: 'Mozilla/5.0 (Android 14; Mobile; rv:130.0) Gecko/130.0 Firefox/130.0',
  });
  await phone.getByLabel('Name').waitFor();
  await type(phone, 'Tab', 'Tab', PASSWORD, 'Enter');
  await phone.see('Enter your code');
  await type(phone, code(), 'Enter');
  await phone.locator('nav').waitFor();

  await box.restart();
  await page.reload();
  await page.see('Firefox on Android');
  await page.inspect('settings-account');
  await page.use('End: Firefox on Android');
  await page.see('1 sign-in ended');
  await phone.see('Sign in to home-box');

  await page.use('Turn off');
  await page.enter('Password', PASSWORD);
  await page.use('Turn off');
  await page.see('The second factor is off');
  await box.as().call('system/login', { password: PASSWORD });
  await page.reload();
  await page.use('End all the others');
  await page.see('End your other sign-in?');
  await page.use('End all the others');
  await page.see('1 sign-in ended');

  await page.use('Make a new recovery code');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  const recovery_code = await page.locator('pre').innerText();
  await box.as().call('system/recover', { recovery_code, new_password: PASSWORD });
});

test('in Spanish, a member is told what is wrong beside it, is reset by the owner, and changes her password', async () => {
  const box = await household();
  await addSecondFactor(await box.signIn({ name: 'ana', password: PASSWORD }), PASSWORD);
  box.setClock(-400 * DAY);
  const owner = await signedIn(box, '/people');
  const page = await open(box.url(), { locale: 'es-ES', viewport: { width: 360, height: 740 }, hasTouch: true });
  const tryAs = async (name, password) => {
    await page.enter('Nombre', name);
    await page.enter('Contraseña', password);
    await page.use('Entrar');
  };
  await tryAs('ana@example.com', PASSWORD);
  await expectBeside(page, /^Nombre/, 'Aquí nadie tiene ese nombre');
  await tryAs('Ana', 'otra contraseña');
  await expectBeside(page, 'Contraseña', 'El nombre o la contraseña no son correctos');
  await tryAs(' ANA ', PASSWORD);
  await page.see('La caja cree que es');
  await page.enter('Código de la aplicación', '12345');
  await page.use('Entrar');
  await expectBeside(page, 'Código de la aplicación', 'Ese código no es correcto');
  await page.inspect('code-es');

  await owner.use('Reset second factor');
  await owner.enter('Password', PASSWORD);
  await owner.use('Turn off');
  await owner.see('The password alone now signs ana in');

  await page.use('Volver');
  await page.use('Entrar');
  await page.use('Ajustes');
  for (const label of ['Contraseña actual', 'Nueva contraseña', 'Escríbela otra vez'])
    await page.enter(label, 'una contraseña nueva');
  await page.use('Cambiar la contraseña');
  await expectBeside(page, 'Contraseña actual', 'Esa contraseña no es correcta');
  await page.inspect('settings-member-es');
  await page.enter('Contraseña actual', PASSWORD);
  await page.use('Cambiar la contraseña');
  await page.see('Contraseña cambiada');
  await page.reload();
  await page.see('Tus sesiones abiertas');
  await box.signIn({ name: 'ana', password: 'una contraseña nueva' });
});
