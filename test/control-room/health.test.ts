/** The disks' health and the check of the hardware, in the control room and by the command, before a keeper that is told what to say. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KeeperError } from '../../services/protocol/verbs.ts';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { cli } from '../support/cli.ts';
import { startLockedBox } from '../support/locked-box.ts';
import { BRIDGE, checkedDisk, hardware } from '../support/smart.ts';

const { signedIn } = inChromium();
const UNREAD = { health: 'unknown', readAt: undefined, temperature: undefined, hours: undefined, canTest: false };

async function appliance() {
  const disks = [
    checkedDisk({ member: '1', power: 'asleep', lastTest: { kind: 'long', result: 'passed', at: Date.now() - 4e8 } }),
    checkedDisk({
      name: 'sdb',
      serial: 'WD-WCC7K7654321',
      member: '2',
      health: 'warning',
      causes: ['bad_sectors'],
      badSectors: 8,
      connection: 'usb',
      usb: { ...BRIDGE, megabits: 480 },
      resets: 3,
    }),
    checkedDisk({
      ...UNREAD,
      name: 'sdc',
      model: '<b>Stick</b>',
      serial: '4C53',
      size: 32e9,
      role: 'system',
      unreadable: 'no_smart',
    }),
  ];
  const state = { disks };
  const members = disks.slice(0, 2).map(({ member, model, serial }) => ({
    guid: member,
    group: 'mirror-0',
    label: `${model}_${serial}`.replaceAll(' ', '_'),
    state: 'ONLINE',
    condition: 'working',
    errors: 0,
  }));
  const box = await startLockedBox({}, ({ facts }) => ({
    poolHealth: () => ({ name: 'nas', health: 'ONLINE', members, damaged: 0, encrypted: false, scrubInterval: 2592e6 }),
    diskHealth: () => state,
    setStandby: ({ after }) => void (state.standby = after),
    selfTest({ disk, kind }) {
      if (disk === 'sdb') throw new KeeperError('invalid', 'No.', { problem: 'self_test_refused' });
      [state.kind, disks[0].testing, disks[0].power] = [kind, { progress: 0.1 }, 'awake'];
    },
    checkHardware: () => void (facts.jobs = [{ kind: 'check', state: 'done', message: '', details: {} }]),
    hardware: () => hardware({ disks, answersToName: !state.isNameless }),
    ups: () => ({ state: 'none' }),
  }));
  const claim = { password: PASSWORD, code: box.account.setupCode };
  const { token } = await box.as(undefined).call('system/claim', claim);
  return { state, owner: box.as(token), nas: cli(box.url(), token) };
}

/** The pages need a ledger, so an embedded box serves them, and the appliance answers for the system. */
async function room(route, options) {
  const { state, owner } = await appliance();
  const page = await signedIn(await startBox(), '/', options);
  await page.route('**/v1/session/show', async (held) => {
    const json = await (await held.fetch()).json();
    await held.fulfill({ json: { ...json, appliance: true } });
  });
  await page.route(
    /\/v1\/operator\/system\/(pool|disk_health|self_test|standby|check_hardware|hardware|jobs)$/,
    (held) =>
      owner.client.call(held.request().url().split('/v1/')[1], held.request().postDataJSON()).then(
        (json) => held.fulfill({ json }),
        ({ status, body }) => held.fulfill({ status, json: { error: body } }),
      ),
  );
  await page.visit(route);
  return { page, state };
}

test("Storage shows each disk's facts under it, starts a test, and sets standby", { timeout: 180_000 }, async () => {
  const { page, state } = await room('/storage');
  const row = (text) => page.getByRole('listitem').filter({ hasText: text });
  await page.see('It has 8 bad sectors');
  expect(await row('WD-WCC7K1234567').innerText()).toMatch(
    /Good[^]*36 °C[^]*12,345[^]*Long, passed[^]*Asleep[^]*Read 3 hours ago/,
  );
  expect(await row('<b>Stick</b>').innerText()).toMatch(/Unknown[^]*keeps no health report/);
  await page.inspect('disk-health');

  await row('WD-WCC7K7654321').getByRole('button', { name: 'Self-test' }).click();
  await page.use('Start the test');
  await page.see('does not run self-tests');
  await page.inspect('self-test');
  await page.use('Close');
  await page.use('Self-test');
  await page.getByRole('radio', { name: /^Long/ }).check();
  await page.use('Start the test');
  await page.see('Testing itself 10%');
  await page.getByLabel('Let spinning disks sleep').selectOption('After an idle hour');
  await expect.poll(() => state).toMatchObject({ kind: 'long', standby: 3_600_000 });
});

test(
  'the check is reached from the first steps, speaks Spanish, and gives its report',
  { timeout: 180_000 },
  async () => {
    const { page } = await room('/', { locale: 'es-ES' });
    await page.see('Antes de confiarle');
    await page.inspect('first-steps-es');
    await page.use('Revisar el equipo');
    await page.use('Empezar la revisión');
    await page.getByText(/Desde la caja, \d/).waitFor({ timeout: 90_000 });
    await page.see('Usa un puerto USB 3');
    await page.see('Ver el informe');
    await page.inspect('hardware-es');
    const [download] = await Promise.all([page.waitForEvent('download'), page.use('Descargar el informe')]);
    const report = readFileSync(await download.path(), 'utf8');
    expect(report).toMatch(/^warning usb_slow usb_id=174c:55aa driver=uas megabits=480$/m);
    expect(report).not.toContain('WCC7K');
    await page.visit('/storage');
    await page.see('Tiene 8 sectores dañados');
    await page.inspect('disk-health-es');
  },
);

test('the commands say the same, and take times as people type them', { timeout: 180_000 }, async () => {
  const { state, owner, nas } = await appliance();
  const checked = await nas('doctor', '--hardware');
  expect(checked.stdout).toMatch(
    /Disk 2: sdb, .*\n +warning +USB at only 480 .*\n +Use a USB 3 port[^]*From the box \d/,
  );
  expect(checked.exitCode).toBe(0);
  state.isNameless = true;
  expect(await nas('doctor', '--report')).toMatchObject({
    stdout: expect.stringMatching(/^Agent NAS hardware report\n[^]*^failed +name_silent$/m),
    exitCode: 1,
  });
  expect((await nas('system', 'standby', '1.5 Hours')).stdout).toMatch(
    /^standby +90m$[^]*^sdb .* warning +bad_sectors +36 +12345/m,
  );
  expect(await owner.call('operator/system/standby', { after: ' Off ' })).toMatchObject({ standby: 'off' });
  const { details } = await owner.fails('operator/system/standby', { after: '30s' }, 'invalid_request');
  expect(details).toMatchObject({ field: 'after', problem: 'time_short' });
});
