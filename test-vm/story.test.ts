/** One box's life, from blank disks. Each test goes on from the one before, since a boot under emulation is slow. */
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { execa } from 'execa';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test, vi } from 'vitest';
import { fsck } from '../services/cli/fsck.ts';
import { DAY, EVERYTHING, User } from '../test/support/box.ts';
import { CHECKOUT, cli, fingerprint, MAIN } from '../test/support/cli.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { addSecondFactor } from '../test/support/second-factor.ts';
import { Lan } from './lan.ts';
import { blankDisk, flashedDisk, Machine } from './machine.ts';

const IMAGE = join(CHECKOUT, 'out/agent-nas-generic-x86-64.img');
const password = 'correct horse battery';
const dir = mkdtempSync(join(tmpdir(), 'agent-nas-story-'));
const at = (name) => join(dir, name);
const eventually = (check) => vi.waitFor(check, { timeout: 300_000, interval: 1000 });
const checksum = (file) => createHash('sha256').update(readFileSync(file)).digest('hex');

const behind = new Date(Date.now() - 365 * DAY);
const lan = new Lan();
const disks = {};
const kept = {};
let box;
let neighbour;
const as = (token) => new User(() => box.url, token);
const stranger = as(undefined);
const owner = as(undefined);
const nas = (...words) => cli(box.url, owner.token).json(...words);
const discover = async () => JSON.parse(await lan.run(process.execPath, MAIN, 'discover', '--json')).boxes;

async function boot(host, attached, clock) {
  mkdirSync(at(`host-${host}`), { recursive: true });
  const machine = await Machine.start({
    dir: at(`host-${host}`),
    disks: attached,
    shell: true,
    tap: lan.tap(host),
    clock,
  });
  if (host === 1) box = machine;
  else neighbour = machine;
  await lan.plug(host);
  return machine.answering();
}

async function logIn() {
  owner.token = (await stranger.call('system/login', { password })).token;
}

async function hire(request) {
  const lease = await owner.call('operator/leases/create', {
    role: 'cleo',
    grants: EVERYTHING,
    ttl: '30d',
    password,
    ...request,
  });
  return Object.assign(as(lease.token), { lease });
}

async function records() {
  return [await owner.call('operator/commits/list'), await owner.call('operator/trash/list')];
}

beforeAll(async () => {
  await lan.open();
  disks.system = await flashedDisk(at('system'), IMAGE);
  disks.pool = [await blankDisk(at('a'), 'POOL-A', '1500M'), await blankDisk(at('b'), 'POOL-B', '1500M')];
  disks.photos = { file: at('photos'), serial: 'CAMERA', format: 'raw' };
  writeFileSync(disks.photos.file, '');
  truncateSync(disks.photos.file, 2 ** 30);
  await execa('mkfs.exfat', ['-L', 'PHOTOS', disks.photos.file]);
  kept.photos = checksum(disks.photos.file);
  cpSync(join(CHECKOUT, 'node_modules/fastify'), at('source'), { recursive: true });
});

beforeEach(() =>
  onTestFailed(
    async () =>
      console.error(
        await box?.shell
          .attempt('systemctl --failed; journalctl -n 40 --no-pager -u nasd -u nas-keeper')
          .then((log) => log.output),
      ),
    60_000,
  ),
);

afterAll(async () => {
  await Promise.all([box?.cutPower(), neighbour?.cutPower()]);
  await lan.close();
  rmSync(dir, { recursive: true, force: true });
});

test('a flashed box boots offline with its clock a year behind, unclaimed, and is found by mDNS', async () => {
  expect(await boot(1, [disks.system, ...disks.pool, disks.photos], behind)).toMatchObject({
    name: 'home-box',
    state: 'unclaimed',
  });
  expect((await stranger.call('system/setup')).warnings.join()).toContain('clock');
  await eventually(async () =>
    expect(await discover()).toMatchObject([{ name: 'home-box', url: 'http://home-box.local' }]),
  );
  await eventually(() => expect(box.console).toMatch(/http:\/\/10\.0\.2\.15[^]*Set-up code: \w{4}-\w{4}/));
});

test('its root is read-only, its state has grown, and it has no login and no other open port', async () => {
  expect(await box.shell.run('systemctl is-system-running --wait || systemctl --failed')).toBe('running');
  expect(await box.shell.run('findmnt -no FSTYPE /; findmnt -no FSTYPE /var')).toBe('squashfs\next4');
  expect(Number(await box.shell.run('findmnt -bno SIZE /var'))).toBeGreaterThan(4e9);
  expect(await box.shell.run('lsblk -no PARTLABEL | xargs')).toContain(
    'nas-boot nas-kernel-a nas-kernel-b nas-root-a nas-root-b nas-state',
  );
  expect(await box.shell.run('cat /proc/[0-9]*/comm || true')).not.toMatch(/getty|sshd|^login/m);
  expect(await box.shell.run('cut -d: -f2 /etc/shadow')).not.toMatch(/^(\$|$)/m);
  expect(await box.shell.run('nft list chain inet filter input')).toContain('policy drop');
  expect(await box.shell.run(`mkdir /run/r; mount --bind / /run/r; wc -c </run/r/etc/machine-id; umount /run/r`)).toBe(
    '0',
  );
});

test('the owner claims it and makes a mirror, and a disk of photos is named and left alone', async () => {
  const [, code] = /Set-up code: (\S+)/.exec(box.console);
  await stranger.fails('system/claim', { password, code: 'WRONG' }, 'forbidden');
  owner.token = (await stranger.call('system/claim', { password, code: code.toLowerCase() })).token;
  await stranger.fails('system/claim', { password: 'somebody else' }, 'already_exists');

  const bySerial = Object.fromEntries(
    (await owner.call('operator/system/disks')).disks.map((disk) => [disk.serial, disk]),
  );
  const create = (layout, ...chosen) => ({ layout, password, disks: chosen.map((serial) => bySerial[serial].name) });
  const refused = await owner.fails(
    'operator/system/create_pool',
    { ...create('single', 'CAMERA'), confirm: ['yes'] },
    'invalid_request',
  );
  expect(refused.message).toMatch(/erase sd\w .*CAMERA, 1\.1 GB.*exfat "PHOTOS"/);
  const system = { ...create('single', 'SYSTEM'), confirm: [bySerial.SYSTEM.confirmation] };
  expect((await owner.fails('operator/system/create_pool', system, 'invalid_request')).message).toContain(
    'runs from it',
  );

  const names = create('mirror', 'POOL-A', 'POOL-B').disks;
  const input = [password, names.join(' '), 'mirror', ...names.toSorted(), ''].join('\n');
  await cli(box.url, '').run(['setup'], { input, reject: true, env: { NAS_URL: box.url, XDG_STATE_HOME: dir } });
  expect(await box.answering()).toMatchObject({ state: 'ready' });
  expect(await box.shell.run('zpool status nas')).toMatch(/mirror-0\s+ONLINE/);
  expect(checksum(disks.photos.file)).toBe(kept.photos);
});

test("it serves HTTPS from an authority that is limited to the box's own names", async () => {
  const { content: ca } = await stranger.call('system/certificate');
  const described = await execa('openssl', ['x509', '-noout', '-ext', 'nameConstraints'], { input: ca });
  expect(described.stdout).toMatch(/critical\s+Permitted:\s+DNS:home-box\.local\s+IP:10\.0\.2\.15\/255\.255\.255\.255/);
  const socket = connect({ host: '127.0.0.1', port: box.ports.https, servername: 'home-box.local', ca });
  await once(socket, 'secureConnect');
  expect(socket.authorized).toBe(true);
  socket.destroy();
});

test('an MCP client runs the core loop on an imported folder, and its branch is a clone', async () => {
  expect((await nas('import', at('source'), '/lib')).imported).toBeGreaterThan(100);
  await nas('snapshot', 'create', 'imported');
  const cleo = await hire();
  const { use, client } = await connectMcp(box.url, cleo.token);
  const { content } = await use('nas_read', { path: '/lib/LICENSE' });
  await use('nas_write', { path: '/lib/LICENSE', content: `${content}Edited.\n` });
  const clones = await box.shell.run(
    'zfs list -H -o name,origin,quota -r nas/agent-nas/forks; grep -l Edited /srv/agent-nas/forks/*/files/lib/LICENSE',
  );
  const [, fork] = /forks\/(\w+)\/files/.exec(clones);
  expect(clones).toMatch(new RegExp(`forks/${fork}\\tnas/agent-nas/trees/\\w+@\\w+\\t\\d`));
  expect(await use('nas_propose', { intent: 'Edit' })).toMatchObject({ status: 'merged' });

  await use('nas_write', { action: 'delete', path: '/lib/docs', recursive: true });
  const { gate_id } = (await use('nas_propose')).error.details;
  await client.close();
  const { commit } = await owner.call('operator/gates/show', { gate_id });
  await owner.fails('operator/gates/approve', { gate_id, commit }, 'forbidden');
  await cli(box.url, owner.token).run(['gate', 'approve', gate_id, commit], { input: `${password}\n`, reject: true });
  expect(await owner.names('/lib')).not.toContain('docs');
  expect(await box.shell.run('zfs list -H -o name -t snapshot -r nas/agent-nas/trees | xargs zfs holds -H')).toMatch(
    /\towner\t[^]*\ttrash\t/,
  );
  expect(await box.shell.run('tail -n1 /srv/agent-nas/trees/*/files/lib/LICENSE')).toBe('Edited.');
});

test('a scan and a HEIC photo are read by parsers that are fully confined, and the photo is filed by its date', async () => {
  expect(await box.shell.run('journalctl -u nasd -o cat --no-pager | grep ^Parsers')).toContain(
    'confined by bubblewrap and',
  );
  const sample = (name) => readFileSync(join(CHECKOUT, 'test/samples/media', name));
  const clerk = await hire({ role: 'clerk' });
  await clerk.write({ '/bill.pdf': sample('water-bill.pdf'), '/photo.heic': sample('photo.heic') });
  expect(JSON.parse(await clerk.read('/photo.heic', { view: 'meta' }))).toMatchObject({
    taken_at: '2024-07-14T18:32:05+02:00',
    camera: 'Apple iPhone 15',
  });
  await eventually(async () =>
    expect(await clerk.call('files/read', { path: '/bill.pdf' })).toMatchObject({
      content: expect.stringContaining('Water bill total: 83.20'),
      recognised: true,
    }),
  );
  const steps = [
    { action: 'copy', from: '/lib/LICENSE', to: '/copies/' },
    { action: 'copy', from: '/photo.heic', to: '/copies/' },
    { action: 'move', from: '/', glob: '*.heic', to: '/{year}/{month}' },
  ];
  await clerk.call('files/batch', { steps });
  expect(await clerk.bytes('/copies/LICENSE')).toEqual(await owner.bytes('/lib/LICENSE'));
  for (const path of ['/copies/photo.heic', '/2024/07/photo.heic'])
    expect(await clerk.bytes(path)).toEqual(sample('photo.heic'));
  await clerk.call('branches/discard', { branch: clerk.lease.branch });
});

test('a photo that is uploaded gets its day and its thumbnail, and its folder comes back as a ZIP', async () => {
  const photo = readFileSync(join(CHECKOUT, 'test/samples/media/photo.heic'));
  const line = JSON.stringify({ id: 'one', entries: [{ path: '/Phone/a.heic', size: photo.length }] });
  await owner.client.send('/uploads/home', { method: 'PUT', body: Buffer.concat([Buffer.from(`${line}\n`), photo]) });
  await eventually(async () =>
    expect((await owner.call('operator/photos/list')).photos).toContainEqual(
      expect.objectContaining({ path: '/Phone/a.heic', taken: expect.stringMatching(/^2024-07-14/) }),
    ),
  );
  const bytesAt = async (route) => Buffer.from(await (await owner.client.send(route)).arrayBuffer());
  expect((await bytesAt('/thumbnails/home/Phone/a.heic')).toString('latin1', 8, 12)).toBe('WEBP');
  expect(Buffer.from(unzipSync(await bytesAt('/zip/home/Phone'))['Phone/a.heic'])).toEqual(photo);
});

test("Storage's parts add up to what the pool has allocated, with cloned blocks counted once", async () => {
  const MB = 2 ** 20;
  const copier = await hire({ role: 'copier' });
  await copier.put('/film', randomBytes(16 * MB));
  await box.shell.run('zpool sync nas');
  for (const to of ['/second', '/third']) await copier.call('files/copy', { from: '/film', to });
  await eventually(async () => {
    const allocated = await box.shell.run('zpool sync nas; zpool list -Hpo allocated nas');
    const ledger = await box.shell.run('zfs get -Hpo value used nas/agent-nas/ledger');
    const { parts } = await owner.call('operator/storage/usage');
    const [sum, reserved] = [parts.reduce((all, { bytes }) => all + bytes, 0), 256 * MB - Number(ledger)];
    expect(Math.abs(sum - reserved - Number(allocated))).toBeLessThan(8 * MB);
    expect(parts.find(({ part }) => part === 'branches').bytes).toSatisfy(
      (bytes) => bytes > 10 * MB && bytes < 20 * MB,
    );
  });
  await copier.call('branches/discard', { branch: copier.lease.branch });
  const { branch_id } = (await owner.call('operator/storage/usage')).branches.find(({ role }) => role === 'copier');
  await owner.call('operator/branches/purge', { branch_id, password });
});

test('what a restore set aside is shown and freed with the password, and a dataset that is only named so is not', async () => {
  const old = 'nas/replaced-1700000000';
  await box.shell.run(`for part in ledger trees forks; do zfs create -p ${old}/$part; done; zfs create nas/replaced-5
    zfs create -o mountpoint=/run/old ${old}/trees/t1; head -c 4M /dev/urandom >/run/old/photo; zfs set mountpoint=none ${old}/trees/t1
    zfs snapshot ${old}/trees/t1@a; zfs hold owner ${old}/trees/t1@a; zfs clone ${old}/trees/t1@a ${old}/forks/f1; zpool sync nas`);
  const { replaced } = await owner.call('operator/storage/usage');
  expect(replaced).toMatchObject([{ replaced_id: 1_700_000_000, replaced_at: expect.stringMatching(/^2023-11-14/) }]);
  expect(replaced[0].bytes).toBeGreaterThan(4 * 2 ** 20);
  await owner.fails('operator/storage/free_replaced', { replaced_id: 1_700_000_000, password: 'a guess' }, 'forbidden');
  await owner.fails('operator/storage/free_replaced', { replaced_id: 5, password }, 'not_found');
  await owner.call('operator/storage/free_replaced', { replaced_id: 1_700_000_000, password });
  expect(await box.shell.run('zfs list -H -o name -d 1 nas')).toBe('nas\nnas/agent-nas\nnas/replaced-5');
  await box.shell.run('zfs destroy nas/replaced-5');
});

test('nasd is unprivileged, and cannot destroy a snapshot', async () => {
  const inside = 'nsenter -t "$(systemctl show -P MainPID nasd)" -m';
  expect(await box.shell.run('grep -E "^(Uid|CapEff)" /proc/"$(systemctl show -P MainPID nasd)"/status')).toMatch(
    /^Uid:\t742\t.*\nCapEff:\t0+400$/,
  );
  const list = 'zfs list -H -o name -t snapshot -r nas/agent-nas/trees';
  const before = await box.shell.run(list);
  for (const prefix of [`${inside} -S 742 -G 742`, 'setpriv --reuid=742 --regid=742 --clear-groups']) {
    expect((await box.shell.attempt(`${prefix} /usr/sbin/zfs destroy ${before.split('\n')[0]}`)).status).not.toBe(0);
  }
  expect(await box.shell.run(list)).toBe(before);
});

test('the ZFS engine passes the contract suite, on a pool of an ordinary host', async () => {
  await box.shell.write('/run/suite/engine.test.mts', readFileSync(join(import.meta.dirname, 'guest/engine.test.ts')));
  await box.shell.write(
    '/run/suite/engine-contract.ts',
    readFileSync(join(CHECKOUT, 'test/support/engine-contract.ts')),
  );
  const user = 'setpriv --reuid=742 --regid=742 --clear-groups';
  const output = await box.shell.run(`
    truncate -s 2G /var/scratch.img; zpool create -o cachefile=none -m none scratch /var/scratch.img
    systemd-run -q -u scratch-keeper nas keeper --pool scratch --user agent-nas --root /var/scratch --state /run/scratch/state --socket /run/scratch/keeper.sock
    until [ -S /run/scratch/keeper.sock ]; do sleep 1; done
    KEEPER=/run/scratch/keeper.sock ${user} node /run/suite/engine.test.mts
    systemd-run -q -u scratch-nasd --uid=742 -p RuntimeDirectory=scratch-data nas serve --engine zfs --keeper /run/scratch/keeper.sock --data /run/scratch-data
    until nas --token-file /run/scratch-data/operator.token tree list; do sleep 5; done
    systemctl stop scratch-nasd scratch-keeper`);
  expect(output).toMatch(/pass 12\n.*fail 0[^]*^home /m);
});

test('a branch that fills the pool is stopped while people still have room', async () => {
  kept.writer = await hire({ role: 'writer' });
  kept.files = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`/cut/${index}`, `file ${index}`]));
  await kept.writer.write(kept.files);
  await kept.writer.call('checkpoints/create', { name: 'sealed' });

  kept.filler = await hire({ role: 'filler' });
  const chunk = () => randomBytes(16 * 2 ** 20);
  for (let count = 0; count < 3; count++) await kept.filler.put(`/fill/${count}`, chunk());
  // The pool is made small from outside, since filling it for real would take minutes.
  await box.shell.run(`zpool sync nas
    zfs create -o refreservation=$(($(zfs get -Hpo value available nas) - 440 * 2 ** 20)) -o mountpoint=none nas/other`);
  await expect(kept.filler.put('/fill/more', chunk())).rejects.toMatchObject({ body: { code: 'quota_exceeded' } });
  expect((await owner.call('operator/storage/usage')).available_bytes).toBeGreaterThan(16 * 2 ** 20);
  // This takes the people's part too, by less than the branch holds.
  await box.shell.run(
    'zfs set refreservation=$(($(zfs get -Hpo value refreservation nas/other) + 68 * 2 ** 20)) nas/other',
  );
});

/** Each boot takes minutes under emulation. */
const longTest = test.runIf(process.env.NAS_LONG);

longTest('a second box with the default name takes another', async () => {
  disks.neighbour = await flashedDisk(at('neighbour'), IMAGE);
  await boot(2, [disks.neighbour]);
  await eventually(async () => expect(await neighbour.answering()).toMatchObject({ name: 'home-box-2' }));
  await eventually(async () => expect((await discover()).map(({ name }) => name)).toEqual(['home-box', 'home-box-2']));
});

test('the owner logs in afresh, and adds a second factor', async () => {
  await logIn();
  const skew = Date.parse((await stranger.call('system/setup')).time) - Date.now();
  await addSecondFactor(owner, password, () => Date.now() + skew);
});

test('the power is cut in mid-merge', async () => {
  kept.expired = await hire({ role: 'brief', ttl: '1s' });
  await eventually(() => kept.expired.fails('files/list', {}, 'lease_expired'));
  kept.records = await records();
  // By now the watchdog would have restarted a nasd that did not feed it.
  expect(await box.shell.run('systemctl show -P NRestarts nasd')).toBe('0');
  expect(await box.shell.run('systemctl show -P WatchdogTimestampMonotonic nasd')).not.toBe('0');
  // With the keeper held, the merge stops between editing main's dataset and sealing it.
  await box.shell.run('systemctl kill -s STOP nas-keeper');
  void kept.writer.propose().catch(() => undefined);
  await box.shell.run('until [ -e /srv/agent-nas/trees/*/files/cut/9 ]; do sleep 0.2; done; zpool sync nas');
  await Promise.all([box.cutPower(), neighbour?.cutPower()]);
});

longTest('restarted in the other order, each box keeps its name, and one without its disks says so', async () => {
  expect(await boot(2, [disks.neighbour])).toMatchObject({ name: 'home-box-2' });
  expect(await boot(1, [disks.system, disks.photos], behind)).toMatchObject({
    name: 'home-box',
    state: 'storage_missing',
  });
  await eventually(async () => expect((await discover()).map(({ name }) => name)).toEqual(['home-box', 'home-box-2']));
  const address = (await discover())[1].addresses.find((each) => each.startsWith('169.254'));
  expect(await lan.run(process.execPath, MAIN, 'status', '--url', address)).toContain('home-box-2');
  await neighbour.cutPower();

  await kept.writer.fails('files/write', { path: '/a', content: 'a' }, 'storage_unavailable');
  const camera = (await owner.call('operator/system/disks')).disks.find(({ serial }) => serial === 'CAMERA');
  await owner.fails(
    'operator/system/create_pool',
    { layout: 'single', disks: [camera.name], confirm: [camera.confirmation], password },
    'already_exists',
  );
  expect(await box.shell.run('ls -A /srv/agent-nas')).toBe('');
  await eventually(() => expect(box.console).toContain('Storage missing'));
  await box.cutPower();
});

test('with its disks back and its clock set back, main is wholly before the merge, and a lease stays expired', async () => {
  expect(await boot(1, [disks.system, ...disks.pool], new Date(Date.now() - 400 * DAY))).toMatchObject({
    state: 'ready',
  });
  // The login and the second factor are from before the power was cut.
  expect((await stranger.fails('system/login', { password }, 'forbidden')).details.problem).toBe('code_required');
  await owner.call('operator/second_factor/remove', { password });
  expect(await records()).toEqual(kept.records);
  expect(await box.shell.run('ls /srv/agent-nas/trees/*/files')).toBe('Phone\nlib');
  // At boot systemd moved the clock up to the last time that it knew.
  await box.shell.run('date -s "1 hour ago"');
  await kept.expired.fails('files/list', {}, 'lease_expired');
  await kept.writer.propose();
  expect(await owner.tree({}, '/cut')).toEqual(kept.files);
});

test('restarted on a full pool, the owner can still sign in, see what holds the space, revoke and delete', async () => {
  await logIn();
  await kept.filler.fails('files/write', { path: '/more', content: 'more' }, 'quota_exceeded');
  const { available_bytes, branches } = await owner.call('operator/storage/usage');
  expect([available_bytes, branches[0].branch]).toEqual([0, kept.filler.lease.branch]);
  await owner.call('operator/leases/revoke', { lease_id: kept.filler.lease.lease_id });
  await owner.call('branches/discard', { branch: branches[0].branch });
  await owner.call('operator/branches/purge', { branch_id: branches[0].branch_id, password });
  await eventually(async () => expect((await owner.call('operator/storage/usage')).available_bytes).toBeGreaterThan(0));
  await box.shell.run('zfs destroy nas/other');
});

longTest(
  'reflashed, with its clock a year ahead, the box is offered its pool, with files, history and trash whole',
  async () => {
    kept.records = await records();
    await box.cutPower();
    disks.system = await flashedDisk(at('system'), IMAGE);
    expect(await boot(1, [disks.system, ...disks.pool], new Date(Date.now() + 365 * DAY))).toMatchObject({
      state: 'unclaimed',
    });
    const setup = await cli(box.url, '').run(['setup'], {
      input: `\n${password}\nyes\n`,
      reject: true,
      env: { NAS_URL: box.url, XDG_STATE_HOME: dir },
    });
    expect(setup.stderr).toContain('These disks hold the pool "nas"');
    await logIn();
    await new Promise((resolve) => setTimeout(resolve, 12_000));
    expect(await records()).toEqual(kept.records);
    await nas('trash', 'restore', '/lib/docs');
    await nas('snapshot', 'restore', 'imported', '/lib/LICENSE');
    await nas('export', '/lib', at('copy'));
    expect(fingerprint(at('copy'))).toEqual(fingerprint(at('source')));
  },
);

test('files that root puts into main are found, block no merge, and outlast a rollback', async () => {
  await nas('tree', 'create', 'outside');
  const agent = await hire({ tree: 'outside' });
  await (await agent.write({ '/kept/a': 'a' })).propose();
  const files = await box.shell.run(`cd /srv/agent-nas/trees/*/files/kept/.. && mkdir album
    echo one >album/1; echo two >album/2; echo changed >kept/a; zpool sync nas; pwd`);
  const problems = async () =>
    (await fsck(owner.client, true)).problems.flatMap(({ area, problem }) => (area === 'outside' ? problem : []));
  expect(await problems()).toEqual([
    expect.stringContaining(`It is at ${files}/album.`),
    expect.stringContaining('/kept/a in main of outside was changed from outside'),
  ]);

  await (await agent.write({ '/album/1': 'the box' })).propose();
  expect(await box.shell.run(`cat ${files}/../found/*/album/1 ${files}/album/2`)).toBe('one\ntwo');
  expect(await box.shell.run(`zfs list -Ho userrefs -t snapshot nas/agent-nas/trees/${files.split('/')[4]}`)).toBe(
    '0\n1\n0',
  );

  // A folder that cannot be changed fails the next merge, which is then taken back.
  await agent.write({ '/b': 'b' });
  await box.shell.run(`echo three >${files}/3; echo again >>${files}/album/1; chattr +i ${files}`);
  await expect(agent.propose()).rejects.toThrow();
  // What was set aside in the snapshot's own second is in the archive too, under found/.
  const saved = 'cd "$(mktemp -d)" && tar -xf /srv/agent-nas/found/*.tar && grep -r "" files | sort';
  expect(await box.shell.run(saved)).toBe('files/3:three\nfiles/album/1:the boxagain');
  await box.shell.run(
    `chattr -i ${files}; rm -r /srv/agent-nas/found ${files}/../found ${files}/album/2; printf a >${files}/kept/a`,
  );
  await agent.propose();
  expect(await problems()).toEqual([]);
});

test("deleting a snapshot is the owner's alone, and the box shuts down when asked", async () => {
  const request = { commit: (await owner.call('operator/snapshots/browse', { name: 'imported' })).commit, now: true };
  await owner.fails('operator/snapshots/purge', request, 'forbidden');
  await owner.fails('operator/snapshots/purge', { ...request, password: 'a guess' }, 'forbidden');
  expect(await owner.call('operator/snapshots/purge', { ...request, password })).toMatchObject({
    lost_snapshots: ['imported'],
  });
  expect(await box.shell.run('zfs list -H -o name -t snapshot')).not.toContain(request.commit);
  await owner.call('operator/system/power', { action: 'poweroff' });
  expect(await box.ended).toMatchObject({ exitCode: 0 });
});
