/** A mirror of two USB disks, whose cables are not to be trusted. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { eventually, guestBox } from '../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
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
  await box.boot([await box.flash(), disks.a, disks.b]);
  await box.claim();
  await box.makePool(['DISK-A', 'DISK-B']);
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
