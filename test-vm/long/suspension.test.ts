/** A pool that stays suspended: past nasd's watchdog, through the keeper's restart, and until the box is shut down. */
import { beforeAll, expect, test } from 'vitest';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const disks = {};

beforeAll(async () => {
  [disks.a, disks.b] = await Promise.all(['DISK-A', 'DISK-B'].map((serial) => box.blank(serial, '2G', 'usb')));
  await box.boot([await box.flash(), disks.a, disks.b]);
  await box.claim();
  await box.makePool(['DISK-A', 'DISK-B']);
});

const untilState = (state) =>
  eventually(async () => expect(await box.machine.answering()).toMatchObject({ state }), 900_000);

async function suspend(agent) {
  for (const disk of [disks.a, disks.b]) await box.machine.pull(disk);
  agent.write({ [`/${crypto.randomUUID()}`]: 'It may never arrive.' }).catch(() => undefined);
  await eventually(() => sh('grep -x SUSPENDED /proc/spl/kstat/zfs/nas/state'));
}

test("a suspension outlasts nasd's watchdog and the keeper, and leases and shares go on afterwards", async () => {
  const agent = await box.hire();
  await agent.write({ '/draft': 'unmerged' });
  await box.change(() => owner.write({ '/home/a': 'a' }));
  const { name, password: secret } = await owner.call('operator/shares/open', { password });
  const smbclient = (commands) =>
    `smbclient //127.0.0.1/${name} -t 900 -s /dev/null -U ${name}%${secret} -c '${commands}'`;
  const inStep = () =>
    eventually(async () =>
      expect((await owner.call('operator/shares/list')).shares).toMatchObject([{ state: 'in_step' }]),
    );
  await inStep();
  const records = await box.records();

  await suspend(agent);
  await eventually(() => sh('test ! -e /run/nasd/uses-pool && ! systemctl is-active nas-replace-nasd | grep ing'));
  await untilState('storage_suspended');
  const invocation = () => sh('systemctl show --value -p InvocationID nasd');
  const serving = await invocation();
  await sh('systemctl kill --kill-whom=main --signal=KILL nas-keeper');
  await eventually(() => owner.call('operator/alerts/list'), 600_000);
  const age = async () => {
    const began = await sh('systemctl show --value -p ActiveEnterTimestampMonotonic nasd');
    return parseFloat(await sh('cat /proc/uptime')) - Number(began) / 1e6;
  };
  await eventually(async () => expect(await age()).toBeGreaterThan(330), 600_000);
  expect(await box.machine.answering()).toMatchObject({ state: 'storage_suspended' });
  expect(await box.alerts()).toContain('pool_suspended');
  expect(await invocation()).toBe(serving);

  for (const disk of [disks.a, disks.b]) await box.machine.plug(disk);
  await untilState('ready');
  expect(await agent.read('/draft')).toBe('unmerged');
  await inStep();
  expect(await box.records()).toEqual(records);
  await eventually(() => sh(`echo b | ${smbclient('get home/a /run/a; put - home/b')}`));
  expect(await sh('cat /run/a')).toBe('a');
  await eventually(async () => expect(await owner.names('/home')).toEqual(['a', 'b']));
  await owner.expectClean();
}, 3_000_000);

test('a shutdown ends though the pool hangs, and the box then starts with all that it had saved', async () => {
  const agent = await box.hire();
  await agent.write({ '/last': 'acknowledged' });
  await suspend(agent);
  await eventually(() => sh('test ! -e /run/nasd/uses-pool'));
  await untilState('storage_suspended');
  await owner.call('operator/system/power', { action: 'poweroff' });
  await eventually(() => expect(box.machine.console).toContain('reboot: Power down'));
  // systemd's own last stage would have waited minutes for each process that hangs.
  expect(box.machine.console).not.toContain('systemd-shutdown');

  await box.boot([{ file: box.at('SYSTEM'), serial: 'SYSTEM' }, disks.a, disks.b]);
  await untilState('ready');
  expect(await agent.read('/last')).toBe('acknowledged');
  await owner.expectClean();
}, 3_000_000);
