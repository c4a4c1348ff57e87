/** A pool that is held up, and disks that drop out, in Chromium, before a keeper that is told what to say. */
import { expect, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { cli } from '../support/cli.ts';
import { startLockedBox } from '../support/locked-box.ts';

vi.setConfig({ testTimeout: 240_000 });

const { open, signedIn } = inChromium();
const [red, blue] = ['WDC_WD40EFRX-68N32N0_WD-WCC7K1234567', '<b>Seagate</b>_Expansion_NA8F2-0:0'];
const present = (label, day, isUsed = true) => ({ label, writtenAt: Date.UTC(2027, 0, day, 9), isUsed });

async function heldUp(holdup) {
  const started = [];
  const box = await startLockedBox({}, ({ account, facts }) => ({
    async startPool({ despite, password }, from) {
      await account.check(password, from);
      started.push(despite);
      Object.assign(facts, { pool: 'locked', holdup: undefined });
    },
  }));
  const { token } = await box.as().call('system/claim', { password: PASSWORD, code: box.account.setupCode });
  await box.restart(() => Object.assign(box.facts, { pool: 'missing', holdup }));
  return { box, started, token };
}

test('the page follows the wait, and starts a stale half only after a warning and the password', async () => {
  const { box, started } = await heldUp({ reason: 'waiting', absent: [red], present: [present(blue, 2)] });
  const page = await open(box.url(), { timezoneId: 'UTC' });
  await page.enter('Password', PASSWORD);
  await page.use('Sign in');
  await page.see('Waiting for the disks');
  await page.inspect('holdup-waiting');
  box.facts.holdup.reason = 'stale';
  await page.see('Last written: 2 Jan 2027, 09:00');
  await page.see(blue);
  await page.inspect('holdup-stale');
  await page.use('Start anyway');
  await page.see('Your files go back');
  expect(started).toEqual([]);
  await page.enter('Password', PASSWORD);
  await page.use('Start anyway');
  await page.getByLabel('Passphrase or recovery key').waitFor();
  expect(started).toEqual(['stale']);
});

test('two histories are shown in Spanish and by the command, and to no stranger', async () => {
  const holdup = { reason: 'diverged', absent: [], present: [present(red, 2), present(blue, 1, false)] };
  const { box, token } = await heldUp(holdup);
  const page = await open(box.url(), { locale: 'es-ES' });
  await page.enter('Contraseña', PASSWORD);
  await page.use('Entrar');
  await page.see('No se tocaría');
  await page.inspect('holdup-diverged-es');
  expect(await cli(box.url(), token).json('system', 'holdup')).toMatchObject({
    reason: 'diverged',
    present: [{ label: red, used: true }, { used: false }],
  });
  await box.as().fails('operator/system/holdup', {}, 'unauthenticated');
  expect(JSON.stringify(await box.as().call('system/setup'))).not.toContain(red);
});

test('Storage says what is wrong with each disk, and clears errors', async () => {
  const page = await signedIn(await startBox(), '/');
  const poolOf = (members) => ({ health: 'DEGRADED', scrub_every: '30d', members });
  let members = [
    { guid: '1', label: red, condition: 'errors', drops: 3 },
    { guid: '2', label: blue, condition: 'unplugged', behind: true },
    { guid: '3', label: 'Toshiba_X1', condition: 'diverged', behind: true },
    { guid: '4', label: 'Toshiba_X2', condition: 'working', behind: true },
  ];
  await page.route('**/v1/session/show', async (held) => {
    await held.fulfill({ json: { ...(await (await held.fetch()).json()), appliance: true } });
  });
  await page.route('**/v1/operator/system/disk_health', (held) => held.fulfill({ json: { disks: [] } }));
  await page.route('**/v1/operator/system/pool', (held) => held.fulfill({ json: poolOf(members) }));
  await page.route('**/v1/operator/system/clear_errors', (held) => {
    members = members.with(0, { ...members[0], condition: 'working', drops: 0 });
    return held.fulfill({ json: poolOf(members) });
  });
  await page.visit('/storage');
  for (const text of ['dropped out 3 times', 'It rejoins by itself', 'Left untouched', 'Catching up'])
    await page.see(text);
  await page.inspect('disk-conditions');
  await page.use('Clear errors');
  await page.getByRole('button', { name: 'Clear errors' }).waitFor({ state: 'detached' });
});
