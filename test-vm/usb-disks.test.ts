/** A mirror of two USB disks, whose cables are not to be trusted. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inChromium } from '../test/support/browser.ts';
import { eventually, guestBox, password } from '../test/support/guest-box.ts';
import { startSmtp } from '../test/support/smtp.ts';
import { HOST_ADDRESS } from './machine.ts';

const box = guestBox();
const { owner, sh } = box;
const { open: openPage } = inChromium();
const smtp = await startSmtp();
const disks = {};
/** By path, each file whose merge the box has answered. */
const merged = new Map();
const pool = () => owner.call('operator/system/pool');
const member = async (serial) => (await pool()).members.find(({ label }) => label.includes(serial));

/** An agent writes a file and merges it, again and again, until it is stopped or the box fails it. */
async function startLoad() {
  const agent = await box.hire();
  let isStopped = false;
  const ended = (async () => {
    while (!isStopped) {
      const [path, bytes] = [`/load/${crypto.randomUUID()}`, randomBytes(300_000)];
      await agent.write({ [path]: bytes });
      await agent.propose();
      merged.set(path, bytes);
    }
  })();
  ended.catch(() => undefined);
  return {
    async goesOn(merges = 2) {
      const wanted = merged.size + merges;
      await Promise.race([ended, eventually(() => expect(merged.size).toBeGreaterThanOrEqual(wanted))]);
    },
    stop: () => ((isStopped = true), ended),
  };
}

/** Every disk has all the data, by a scrub that finds nothing to repair, and every merged file is right. */
async function expectNothingLost() {
  await eventually(async () => {
    const { health, members, scan } = await pool();
    expect([health, scan?.running]).toEqual(['ONLINE', false]);
    expect(members).toMatchObject(Array(2).fill({ condition: 'working', behind: false }));
  });
  await sh('zpool wait -t scrub,resilver nas; zpool scrub -w nas');
  expect(await pool()).toMatchObject({
    data_errors: 0,
    scan: { kind: 'scrub', running: false, repaired_bytes: 0 },
    members: [{ errors: 0 }, { errors: 0 }],
  });
  for (const [path, bytes] of merged) expect((await owner.bytes(path)).equals(bytes), path).toBe(true);
}

beforeAll(async () => {
  for (const [name, serial] of Object.entries({ a: 'DISK-A', b: 'DISK-B', filler: 'FILLER' }))
    disks[name] = await box.blank(serial, '2G', 'usb');
  await box.boot([await box.flash(), disks.a, disks.b], { reaches: smtp.port });
  await box.claim();
  await box.makePool(['DISK-A', 'DISK-B']);
});
afterAll(() => smtp.stop());

test('a new pool has no feature that a box with an earlier ZFS lacks', async () => {
  expect(await sh('zpool get -Ho value compatibility nas')).toBe('openzfs-2.3');
});

test('a disk that is pulled under load comes back under another name, and rejoins with nothing lost', async () => {
  expect((await sh('zpool status -P nas')).match(/\/dev\/\S+/g)).toEqual(
    Array(2).fill(expect.stringMatching(/^\/dev\/disk\/by-id\//)),
  );
  const { name } = await box.disk('DISK-A');
  const load = await startLoad();
  await load.goesOn();
  await box.machine.pull(disks.a);
  await load.goesOn();
  await eventually(async () => expect(await box.alerts()).toEqual(['disk_unplugged']));
  expect(await member('DISK-A')).toMatchObject({ condition: 'unplugged', behind: true });
  // Linux gives the name to another only when ZFS has let go of it.
  await eventually(async () => expect((await member('DISK-A')).state).not.toBe('ONLINE'));

  await box.machine.plug(disks.filler);
  expect((await box.disk('FILLER')).name).toBe(name);
  // In another enclosure, even its serial number is another.
  await box.machine.plug((disks.a = { ...disks.a, serial: 'OTHER-CASE' }));
  expect((await box.disk('OTHER-CASE')).name).not.toBe(name);
  await eventually(async () => expect((await member('DISK-A')).state).toBe('ONLINE'));
  await load.goesOn(1);
  await load.stop();

  await expectNothingLost();
  await eventually(async () => expect(await box.alerts()).toEqual([]));
  expect(await member('DISK-A')).toMatchObject({ drops: 1 });
  expect(await box.disk('OTHER-CASE')).toMatchObject({ obstacle: 'in_pool' });
  expect(await box.disk('FILLER')).toMatchObject({ contents: [] });
});

test('both are pulled under load: the control room and a mail say so, and the pool resumes when they return', async () => {
  await owner.call('operator/mail/set', { ...smtp.settings(HOST_ADDRESS), password });
  const mailed = (words) => eventually(() => expect(smtp.mails.map(({ text }) => text).join()).toContain(words));
  const open = await openPage(box.machine.url, { timeout: 600_000 });
  await open.enter('Password', password);
  await open.use('Sign in');
  await open.locator('nav').waitFor();
  const agent = await box.hire();
  const names = async () => Promise.all([disks.a, disks.b].map(async ({ serial }) => (await box.disk(serial)).name));
  const before = await names();
  const load = await startLoad();
  await load.goesOn();

  for (const disk of [disks.a, disks.b]) await box.machine.pull(disk);
  await open.see('The box has lost contact with its disks');
  for (const serial of ['DISK-A', 'DISK-B']) await open.getByRole('listitem').getByText(serial).waitFor();
  // The call that was in flight is cut off, or refused. Either way it ends.
  expect(await load.stop().catch((error) => error.body?.code ?? error.message)).toMatch(
    /^(storage_unavailable|fetch failed)$/,
  );
  await eventually(() => sh('test ! -e /run/nasd/uses-pool'));
  expect(await box.machine.answering()).toMatchObject({ state: 'storage_suspended' });
  await open.inspect('suspended-open');
  const settings = { timeout: 600_000, locale: 'es-ES', ignoreHTTPSErrors: true };
  const fresh = await eventually(() => openPage(`https://127.0.0.1:${box.machine.ports.https}`, settings));
  await fresh.see('La caja ha perdido el contacto con sus discos');
  await fresh.inspect('suspended-fresh');
  expect(await agent.fails('files/list', {}, 'storage_unavailable')).toMatchObject({
    retryable: true,
    details: { problem: 'pool_suspended' },
  });
  await mailed('The box has lost contact with its disks.');

  // It takes a name, if one has come free.
  await box.machine.plug(await box.blank('SQUATTER', '2G', 'usb'));
  for (const disk of [disks.b, disks.a]) await box.machine.plug(disk);
  await open.locator('nav').waitFor();
  await fresh.see('Entrar en home-box');
  for (const [at, name] of (await names()).entries()) expect(name).not.toBe(before[at]);
  await mailed('Cleared: The box has lost contact with its disks.');
  await Promise.all([open.close(), fresh.close()]);
  const again = await startLoad();
  await again.goesOn(1);
  await again.stop();
  await expectNothingLost();
  await owner.expectClean();
  expect(smtp.mails.filter(({ text }) => /^The box has lost contact/m.test(text))).toHaveLength(1);
}, 1_800_000);
