import { expect, test, vi } from 'vitest';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { startLockedBox } from '../support/locked-box.ts';

vi.setConfig({ testTimeout: 240_000 });

const { open } = inChromium();

test.each([
  [false, 1],
  [true, 0],
])('where "starts only from its card" is %s, set-up has %i offers to move the system', async (cardOnly, offers) => {
  const box = await startLockedBox();
  await box.as().call('system/claim', { password: PASSWORD, code: box.account.setupCode });
  await box.restart(() => Object.assign(box.facts, { pool: 'none', cardOnly }));
  const page = await open(box.url());
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await page.getByRole('button', { name: 'Look again' }).waitFor();
  expect(await page.getByRole('button', { name: 'Move the system to an internal disk' }).count()).toBe(offers);
});
