/** A machine with one disk, from a stick. Each test goes on from the one before. */
import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { expectWhole } from '../../test/formats/household.ts';
import { expectLivedInWhole } from '../../test/formats/lived-in-proof.ts';
import { CHECKOUT } from '../../test/support/cli.ts';
import { photo } from '../../test/support/documents.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const camera = { file: box.at('camera'), serial: 'CAMERA', format: 'raw', bus: 'usb' };
const checksum = async () =>
  (await createReadStream(camera.file).reduce((hash, chunk) => hash.update(chunk), createHash('sha1'))).digest('hex');
const bring = (request) => box.done('operator/system/import', { ...request, password });
const picture = await photo(320, 200).jpeg().toBuffer();
let internal;

beforeAll(async () => {
  internal = await box.blank('INTERNAL', '20G', 'sata');
  writeFileSync(camera.file, '');
  truncateSync(camera.file, 2 ** 27);
  await execa('mkfs.exfat', ['-L', 'PHOTOS', camera.file]);
  await box.boot([{ ...(await box.flash('4G')), bus: 'usb' }, internal, camera]);
  await box.machine.shell.write('/run/picture', picture);
  await sh(`mkdir /run/card; mount /dev/disk/by-label/PHOTOS /run/card; cd /run/card; mkdir -p 'DCIM/Año nuevo'
    for n in 1 2 3; do cp /run/picture "DCIM/Año nuevo/IMG_$n.JPG"; done; touch .DS_Store; touch -d '2019-01-01 12:00 UTC' DCIM/*/*; cd /; umount /run/card`);
});

test('the system is copied from the stick, starts without it, and keeps its pool on the rest of the disk', async () => {
  await box.claim();
  await box.done('operator/system/install', await box.erasing(['INTERNAL']));
  expect(await box.boot([internal])).toMatchObject({ state: 'storage_missing' });
  await box.logIn();
  const [rest, ...others] = (await owner.call('operator/system/disks')).disks.filter(({ unusable }) => !unusable);
  expect([rest.model, rest.size > 13 * 2 ** 30, others]).toEqual(['The rest of the system disk', true, []]);
  await owner.call('operator/system/create_pool', {
    layout: 'single',
    disks: [rest.name],
    confirm: [rest.confirmation],
    password,
  });
  expect(await box.machine.answering()).toMatchObject({ state: 'ready' });
});

test('it imports an exFAT disk of photos, which stays unchanged', async () => {
  const before = await checksum();
  await box.machine.plug(camera);
  await eventually(async () =>
    expect((await owner.call('operator/system/sources')).sources).toMatchObject([
      { description: expect.stringMatching(/PHOTOS.*exfat/) },
    ]),
  );
  expect(await bring({ disk: 'PHOTOS', into: '/photos' })).toContain('copied: 3');
  expect(await owner.names('/photos')).toEqual(['DCIM']);
  expect(await owner.bytes('/photos/DCIM/Año nuevo/IMG_2.JPG')).toEqual(picture);
  expect((await owner.stat('/photos/DCIM/Año nuevo/IMG_2.JPG')).mtime).toMatch(/^2019-01-01T12:00/);
  expect(await bring({ disk: 'PHOTOS', into: '/photos' })).toContain('Already there: 3');
  const outside = await box.job('operator/system/import', {
    disk: 'PHOTOS',
    folder: '../../../var/lib',
    into: '/x',
    password,
  });
  expect(outside).toMatchObject({ state: 'failed', message: expect.stringContaining('there is no') });
  await sh('sync');
  expect(await checksum()).toBe(before);
});

test('it imports a dataset, and an SMB share', async () => {
  await sh('zfs create -o mountpoint=/run/old nas/old; echo letter >/run/old/letter; zfs unmount nas/old');
  await bring({ dataset: 'nas/old', into: '/old' });
  expect(await owner.tree({}, '/old')).toEqual({ '/old/letter': 'letter\n' });

  await owner.call('operator/shares/agents', { smb: 'on' });
  const { name, password: share_password } = await (await box.hire()).call('leases/share');
  const share = { share: `\\\\127.0.0.1\\${name}`, user: name, folder: 'old', into: '/again' };
  expect((await box.job('operator/system/import', { ...share, share_password: 'a guess', password })).message).toMatch(
    /denied/i,
  );
  await bring({ ...share, share_password });
  expect(await owner.tree({}, '/again')).toEqual({ '/again/letter': 'letter\n' });
});

test('a system reset leaves the pool alone', async () => {
  const records = await box.records();
  expect(await box.restarted(() => owner.call('operator/system/reset', { password }))).toMatchObject({
    state: 'unclaimed',
  });
  await box.claim();
  const { guid } = (await owner.call('operator/system/disks')).disks.find(({ pool }) => pool).pool;
  await owner.call('operator/system/import_pool', { guid, password });
  expect(await box.records()).toEqual(records);
});

const fixture = (name) => readFileSync(join(CHECKOUT, 'test/formats', name));

test.each([
  ['pool-3', () => fixture('pool-3.json'), expectWhole],
  ['pool-3-lived-in', () => gunzipSync(fixture('pool-3-lived-in.json.gz')), expectLivedInWhole],
])('the pool %s opens whole', async (name, factsOf, prove) => {
  const facts = JSON.parse(factsOf());
  await box.machine.shell.write('/run/stream', fixture(`${name}.zst`));
  await sh(`systemctl stop nasd nas-keeper; date -s @${Math.ceil(facts.time / 1000)}
    zfs rename nas/agent-nas nas/before-${name}; zfs set mountpoint=none nas/before-${name}
    zstd -dc /run/stream | zfs receive -u nas/agent-nas; systemctl start nas-keeper nasd`);
  await eventually(async () => expect(await box.machine.answering()).toMatchObject({ state: 'ready' }));
  await box.logIn();
  await prove(box, facts, password);
});
