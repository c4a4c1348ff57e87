/** Signing in and out, in Chromium. */
import { expect, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();

test('signing in and out, a spent link, and a forgotten password', async () => {
  const box = await startBox();
  const { recovery_code } = await box.owner.call('operator/system/first_password', {
    new_password: 'the old password',
  });
  const page = await open(box.link());
  await page.see('has been used, or has expired');
  await page.enter('Password', (await box.agent()).token);
  await page.use('Sign in');
  await page.see('That password is wrong');
  await page.inspect('sign-in');
  await page.use('Forgot the password?');
  await page.enter('Recovery code', recovery_code.toLowerCase());
  for (const label of ['New password', 'Type it again']) await page.enter(label, PASSWORD);
  await page.use('Change the password');
  await page.tick('I have written it down');
  await page.use('Continue');
  await page.see('Nothing needs you');
  expect([await page.evaluate(() => document.cookie), await page.context().cookies()]).toMatchObject([
    '',
    [{ httpOnly: true, sameSite: 'Strict' }],
  ]);
  await page.use('Settings');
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
