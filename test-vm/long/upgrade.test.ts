/** A box that was set up by the last release takes today's update. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { connect } from 'node:tls';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { uploadBundle } from '../../services/cli/jobs.ts';
import { built, eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { smb } from '../../test/support/smb.ts';
import { flashedDisk, freePorts, HOST_ADDRESS } from '../machine.ts';
import { releasedImage } from '../released.ts';

const box = guestBox();
const { owner, sh } = box;
const passphrase = 'a quiet shelf of years';
const photo = randomBytes(3 * 2 ** 20);
const [port] = await freePorts(1);
const kept = {};
let store;

const share = () => smb({ ...kept.share, port: box.machine.ports.smb });
const backups = async () => (await owner.call('operator/backups/list')).backups;
const pick = (rows, ...keys) => rows.map((row) => keys.map((key) => row[key]));

/** The release's replies lack the fields that were added since. */
const unchecked = (user) => Object.assign(user, { call: (name, request = {}) => user.client.call(name, request) });

async function holdings() {
  return {
    files: await owner.tree(),
    commits: pick((await owner.call('operator/commits/list')).commits, 'commit'),
    trash: pick((await owner.call('operator/trash/list')).entries, 'path'),
    gates: pick((await owner.call('operator/gates/list')).gates, 'gate_id'),
    backups: pick(await backups(), 'backup_id', 'kind', 'last_good'),
    key: (await owner.call('operator/backups/list')).public_key,
  };
}

beforeAll(async () => {
  mkdirSync(box.at('s3/bucket'), { recursive: true });
  const words = ['serve', 's3', box.at('s3'), `--addr=127.0.0.1:${port}`, '--auth-key=the-key-id,the-s3-secret'];
  store = execa('rclone', words, { reject: false });
  const system = await flashedDisk(box.at('SYSTEM'), await releasedImage());
  const disks = [await box.blank('LEFT'), await box.blank('RIGHT'), await box.blank('BACKUP', '2G', 'usb')];
  await box.boot([system, ...disks], { reaches: port });
}, 2_400_000);

afterAll(() => void store?.kill());

test('the release is given files, a share, a waiting gate and two backups', async () => {
  unchecked(owner).token = (await owner.call('system/claim', { password })).token;
  await box.makePool(['LEFT', 'RIGHT'], { new_passphrase: passphrase });
  await box.change(() => owner.write({ '/Photos/café.jpg': photo, '/plan': 'first', '/old': 'old', '/draft': 'd' }));
  await box.change(() => owner.delete('/old'));

  kept.share = await owner.call('operator/shares/open', { password });
  await eventually(() => share().put('saved.txt', 'saved on the share'));
  await eventually(async () => expect(await owner.read('/saved.txt')).toBe('saved on the share'));

  kept.agent = unchecked(await box.hire());
  await kept.agent.write({ '/unmerged': 'work' });
  await kept.agent.delete('/draft');
  kept.gate = await kept.agent.gated();

  const { disks, confirm } = await box.erasing(['BACKUP']);
  await owner.call('operator/backups/add_usb', { disk: disks[0], confirm, password });
  await owner.call('operator/backups/add_s3', {
    endpoint: `http://${HOST_ADDRESS}:${port}/bucket`,
    access_key_id: 'the-key-id',
    secret_access_key: 'the-s3-secret',
    backup_passphrase: 'kept in another house',
    password,
  });
  await eventually(async () => expect((await backups()).filter(({ last_good }) => last_good)).toHaveLength(2), 600_000);
  kept.holdings = await holdings();
  kept.authority = (await owner.call('system/certificate')).content;
  expect(kept.holdings).toMatchObject({ trash: [['/old']], gates: [[kept.gate.gate_id]] });
  expect(await sh('zpool status -P nas; grep -rl the-s3-secret /var/lib')).toMatch(/\/dev\/sd[a-z]1 [^]*backups\.json/);
});

test('it takes the bundle, and has all of them', async () => {
  await uploadBundle(owner.client, built('generic-x86-64', 'raucb'));
  await box.restarted(() => box.done('operator/updates/install', { from: 'upload', password }));
  for (const user of [owner, kept.agent]) delete user.call;
  await eventually(async () => expect(await box.machine.answering()).toMatchObject({ state: 'locked' }));
  await owner.call('operator/system/unlock', { passphrase });
  await eventually(async () => expect(await box.machine.answering()).toMatchObject({ state: 'ready' }));
  expect(await owner.call('operator/updates/show')).toMatchObject({ slot: 'b', last: { kept: true } });
  expect(await holdings()).toEqual(kept.holdings);
  expect((await owner.bytes('/Photos/café.jpg')).equals(photo)).toBe(true);
  await owner.expectClean();
  await eventually(async () => expect(await box.alerts()).toEqual([]));
});

test('a device that trusted its authority still does', async () => {
  const socket = connect({
    host: '127.0.0.1',
    port: box.machine.ports.https,
    servername: 'home-box.local',
    ca: kept.authority,
  });
  await once(socket, 'secureConnect');
  expect(socket.authorized).toBe(true);
  socket.destroy();
});

test('the share opens with its old password, and the gate is answered', async () => {
  await eventually(async () => expect(await share().get('saved.txt')).toBe('saved on the share'));
  await share().put('later.txt', 'saved after the update');
  await eventually(async () => expect(await owner.read('/later.txt')).toBe('saved after the update'));
  const { gate_id } = kept.gate;
  const { commit } = await owner.call('operator/gates/show', { gate_id });
  await owner.call('operator/gates/approve', { gate_id, commit, password });
  expect(await owner.names('/')).toEqual(['later.txt', 'Photos', 'plan', 'saved.txt', 'unmerged']);
  await (await kept.agent.write({ '/after': 'the lease still works' })).propose();
});

test("the pool's disks go by their ids, and the backups' keys have left the system disk", async () => {
  await eventually(async () =>
    expect((await sh('zpool status -P nas')).match(/\/dev\/\S+ +\w+/g)).toEqual(
      Array(2).fill(expect.stringMatching(/^\/dev\/disk\/by-id\/\S+ +ONLINE/)),
    ),
  );
  await eventually(async () =>
    expect(await sh('grep -rlE "the-s3-secret|another house|OPENSSH PRIVATE KEY" /var || true')).toBe(''),
  );
});

test('both backups go on', async () => {
  for (const { backup_id } of await backups())
    await eventually(() => box.done('operator/backups/run', { backup_id }), 900_000);
  const [{ backup_id }] = (await backups()).filter(({ kind }) => kind === 's3');
  expect((await owner.call('operator/backups/versions', { backup_id })).versions).toHaveLength(2);
  expect(await box.alerts()).toEqual([]);
});

test("a file comes back from the release's own backup", async () => {
  const [{ backup_id }] = (await backups()).filter(({ kind }) => kind === 's3');
  const { snapshot } = (await owner.call('operator/backups/versions', { backup_id })).versions.at(-1);
  await box.done('operator/backups/bring_back', { backup_id, snapshot, path: '/draft', password });
  expect(await owner.read('/draft')).toBe('d');
});
