/**
 * One box on an encrypted mirror, and every way in: the guest kernel's own SMB, NFS and FUSE clients, and the other gateways from the
 * host.
 */
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { lines } from '../test/support/box.ts';
import { kernelClient } from '../test/support/cuts/clients.ts';
import { Workloads } from '../test/support/cuts/workloads.ts';
import { expectRefusedEverywhere, expectSameBytesEverywhere, interfacesOf } from '../test/support/interfaces.ts';
import { eventually, guestBox, password } from '../test/support/guest-box.ts';
import { Lan } from './lan.ts';

const box = guestBox();
const { owner, sh } = box;
const lan = new Lan();
const hire = (more = []) =>
  box.hire({ grants: ['/docs', ...more].map((path) => ({ path, actions: ['write', 'propose'] })) });
const revoke = ({ lease }) => owner.call('operator/leases/revoke', { lease_id: lease.lease_id });

const passphrase = 'a quiet shelf of years';
const FILM = 8 * 2 ** 20;
const kept = {};

function mountSmb({ name, password: secret }, options = '') {
  return sh(
    `mkdir -p /run/${name}; mount -t cifs -o ip=127.0.0.1,username=${name},password=${secret},soft${options} //127.0.0.1/${name} /run/${name}`,
  );
}

/** Reads and writes in a mounted folder, and checks the branch. */
async function workIn(folder, agent, prefix = '') {
  const output =
    await sh(`${prefix} bash -ec 'cd ${folder}; ls; cat docs/a.md | wc -l; head -c 3000000 /dev/urandom >/tmp/r$UID
    mkdir docs/d; cp /tmp/r$UID docs/d/t; mv docs/d/t docs/d/big; echo more >>docs/a.md; sync docs/a.md; cmp /tmp/r$UID docs/d/big; sha256sum </tmp/r$UID'`);
  expect(await agent.diff()).toEqual(['modified /docs/a.md', 'added /docs/d/big']);
  expect(output).toBe(`docs\n20\n${(await agent.stat('/docs/d/big')).sha256}  -`);
  await agent.write({ '/docs/live': 'live' });
  await eventually(async () => expect(await sh(`${prefix} cat ${folder}/docs/live`)).toBe('live'));
}

/** With a file open for writing. */
async function expectCut(folder, agent, prefix = '') {
  const holder = box.machine.shell
    .attempt(`${prefix} bash -ec 'exec 3>>${folder}/docs/a.md; touch /tmp/open-${agent.lease.lease_id}
    until [ -e /tmp/cut-${agent.lease.lease_id} ]; do sleep 0.5; done; echo late >&3; timeout 100 sync /proc/$$/fd/3'`);
  await sh(`until [ -e /tmp/open-${agent.lease.lease_id} ]; do sleep 0.5; done`);
  await revoke(agent);
  await sh(`sleep 3; touch /tmp/cut-${agent.lease.lease_id}`);
  expect([0, 124]).not.toContain((await holder).status);
  expect(await owner.read('/docs/a.md', { branch: agent.lease.branch })).not.toContain('late');
  expect(
    (await box.machine.shell.attempt(`${prefix} timeout 60 cat ${folder}/docs/d/big | wc -c`)).output,
  ).not.toContain('3000000');
}

beforeAll(async () => {
  await lan.open();
  kept.disks = [await box.flash(), await box.blank('LEFT', '3G'), await box.blank('RIGHT', '3G')];
  await Promise.all([box.boot(kept.disks, { tap: lan.tap(1) }), lan.plug(1)]);
  await box.claim();
  await box.makePool(['LEFT', 'RIGHT'], { new_passphrase: passphrase });
  await box.change(() => owner.write({ '/docs/a.md': lines(20), '/secret': 's' }));
});

afterAll(() => lan.close());

test("the kernel's SMB client reads and writes a lease's share, until revocation cuts it", async () => {
  expect(await sh('ss -Hltn')).not.toMatch(/:(445|2049|111) /);
  const agent = await hire();
  await owner.call('operator/shares/agents', { smb: 'on' });
  const share = await agent.call('leases/share');
  await mountSmb(share);
  await workIn(`/run/${share.name}`, agent);
  await expectCut(`/run/${share.name}`, agent);
});

test("the kernel's NFS client does too, from the named address only", async () => {
  const agent = await hire();
  const open = (clients) => owner.call('operator/shares/open', { lease_id: agent.lease.lease_id, clients, password });
  const { name, notice } = await open(['192.168.1.7']);
  expect(notice).toContain('identifies a machine');
  const mount = `mkdir -p /run/nfs; mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/${name} /run/nfs`;
  expect((await box.machine.shell.attempt(mount)).status).not.toBe(0);
  await open(['127.0.0.1']);
  await eventually(() => sh(mount));
  await workIn('/run/nfs', agent);
  await expectCut('/run/nfs', agent);
});

test('a user who is not root mounts with nas mount', async () => {
  const agent = await hire();
  const user = 'setpriv --reuid=65534 --regid=65534 --clear-groups';
  await sh(`install -d -o 65534 /run/user-home
    systemd-run -q -u user-mount --uid=65534 -E HOME=/run/user-home -E NAS_URL=127.0.0.1 -E NAS_TOKEN=${agent.token} nas mount /run/user-home/work
    until grep -q user-home/work /proc/mounts; do systemctl -q is-active user-mount || { journalctl -u user-mount; exit 1; }; sleep 1; done`);
  await workIn('/run/user-home/work', agent, user);
  await expectCut('/run/user-home/work', agent, user);
  expect(await sh('cat /proc/mounts')).not.toContain('user-home');
});

test('Git, S3, WebDAV and A2A run in the image, give the same bytes as the rest, and end with the lease', async () => {
  const agent = await hire(['/agents/cleo']);
  const interfaces = await interfacesOf(agent, box.machine.ports, (await owner.call('system/certificate')).content);
  await expectSameBytesEverywhere(interfaces);
  const task = { id: 'one', status: { state: 'TASK_STATE_COMPLETED' } };
  expect(JSON.parse(await agent.read((await agent.call('tasks/deliver', { task })).path))).toEqual(task);
  expect((await agent.call('roles/card', { endpoint: 'https://cleo.example' })).card.name).toBe('cleo');
  await revoke(agent);
  await expectRefusedEverywhere(interfaces);
});

const stateOf = async (person) =>
  (await owner.call('operator/shares/list')).shares.find((each) => each.person === person);
const inStep = (person) => eventually(async () => expect(await stateOf(person)).toMatchObject({ state: 'in_step' }));
const smbclient = async ({ name, password: secret }, commands, share = name) =>
  (await box.machine.shell.attempt(`smbclient //127.0.0.1/${share} -s /dev/null -U ${name}%${secret} -c '${commands}'`))
    .output;
const versionsOf = async (share, path) => (await smbclient(share, `allinfo ${path}`)).match(/@GMT-[\d.-]+/g) ?? [];
const browse = async (type) => {
  const script = `import('bonjour-service').then((found) => {
    const browser = new (found.Bonjour ?? found.default)().find({ type: '${type}' }, ({ name, port, txt }) =>
      (console.log(JSON.stringify({ name, port, txt })), process.exit()));
    setInterval(() => browser.update(), 1000) })`;
  return JSON.parse(await lan.run('timeout', '120', process.execPath, '-e', script));
};
/** The bytes that the pool would need besides, if no block were cloned. */
const cloned = async () => Number(await sh('zpool sync; zpool get -Hpo value bclonesaved nas'));

test("a person's share is announced, and is filled with cloned blocks", async () => {
  await box.change(() => owner.put('/film', randomBytes(FILM)));
  await eventually(async () => expect(await cloned()).toBeLessThan(FILM / 2));
  kept.share = await owner.call('operator/shares/open', { password });
  await inStep('owner');
  expect(await cloned()).toBeGreaterThan(0.95 * FILM);
  expect(await browse('smb')).toMatchObject({ name: 'home-box', port: 445 });
  await eventually(async () => expect(await sh('ss -Hlunp')).toMatch(/:3702 .*wsdd2/));
  await eventually(async () => expect(await versionsOf(kept.share, 'docs/a.md')).toHaveLength(1));
});

test("the kernel's client reads an agent's edit after caching the old bytes, and smbclient reads the previous version", async () => {
  // It keeps each file open, with its lease and its cache, long after a program has closed it.
  await mountSmb(kept.share, ',closetimeo=3000');
  expect(await sh('cat /run/owner/docs/a.md')).toBe(lines(20).trim());
  await (await (await hire()).write({ '/docs/a.md': lines(20, { 2: "the agent's" }) })).propose();
  await inStep('owner');
  await eventually(async () => expect(await sh('cat /run/owner/docs/a.md')).toContain("the agent's"));
  const [version] = await versionsOf(kept.share, 'docs/a.md');
  await smbclient(kept.share, `get ${version}/docs/a.md /tmp/previous`);
  expect(await sh('cat /tmp/previous')).toBe(lines(20).trim());
});

test('the share goes on while nasd is down, and a save over an unread edit merges with it', async () => {
  await sh('cat /run/owner/docs/a.md >/tmp/opened');
  const edits = { 2: "the agent's", 9: 'unread' };
  await (await (await hire()).write({ '/docs/a.md': lines(20, edits) })).propose();
  await inStep('owner');
  await sh(
    `systemctl stop nasd; sed 's/^line 18$/hers/' /tmp/opened >/run/owner/docs/a.md; rm /run/owner/secret; systemctl start nasd`,
  );
  await box.machine.answering();
  await box.logIn();
  await eventually(async () => {
    expect(await owner.read('/docs/a.md')).toBe(lines(20, { ...edits, 18: 'hers' }));
    expect((await owner.call('operator/trash/list')).entries).toMatchObject([{ path: '/secret' }]);
  });
});

test("Time Machine's share and its mDNS record are as vfs_fruit's manual has them", async () => {
  await owner.call('operator/shares/time_machine', { turn: 'on', quota_bytes: '200MiB', password });
  expect(await browse('adisk')).toEqual({
    name: 'home-box',
    port: 9,
    txt: { sys: 'adVF=0x100', dk0: 'adVN=owner.backup,adVF=0x82' },
  });
  const settings = {
    'fruit:time machine': 'yes',
    'durable handles': 'Yes',
    'kernel oplocks': 'No',
    'kernel share modes': 'No',
    'vfs objects': 'catia fruit streams_xattr',
  };
  // The share's own section overrules the defaults before it.
  const said = await sh('testparm -sv /run/agent-nas-shares/smb.conf 2>/dev/null');
  const inForce = said
    .split(/^\[/m)
    .filter((section) => /^(global|owner\.backup)]/.test(section))
    .join('')
    .matchAll(/^\t(.+?) = (.*)$/gm);
  expect(Object.fromEntries(inForce.map(([, name, value]) => [name, value]))).toMatchObject(settings);
  const [, blocks, size] = /(\d+) blocks of size (\d+)/.exec(
    await smbclient(kept.share, 'mkdir Mac.sparsebundle; put /usr/bin/git Mac.sparsebundle/band; ls', 'owner.backup'),
  );
  expect([blocks * size, await sh('zfs list -Hpro name,refquota nas/agent-nas/shares')]).toEqual([
    200 * 2 ** 20,
    expect.stringMatching(/\/m\w+\t209715200/),
  ]);
  await eventually(async () =>
    expect((await owner.call('operator/shares/time_machines')).time_machines[0].used_bytes).toBeGreaterThan(1e6),
  );
  expect(await owner.names('/')).not.toContain('Mac.sparsebundle');
});

test('a folder that is taken from a member leaves her Previous Versions', async () => {
  await box.change(() => owner.write({ '/inbox/letter': 'letter' }));
  await owner.call('operator/people/add', {
    name: 'ana',
    folders: ['/docs', '/inbox'],
    new_password: password,
    password,
  });
  const share = await owner.call('operator/shares/open', { person: 'ana', password });
  const [earlier] = await eventually(async () => {
    const versions = await versionsOf(share, 'inbox/letter');
    return (expect(versions).toHaveLength(1), versions);
  });
  expect(await smbclient(share, `get ${earlier}/inbox/letter -`)).toMatch(/^letter/m);
  await owner.call('operator/people/edit', { name: 'ana', folders: ['/docs'], password });
  for (const version of [earlier, ...(await versionsOf(share, 'docs/a.md')), '.'])
    expect(await smbclient(share, `get ${version}/inbox/letter -`)).toContain('NOT_FOUND');
  await owner.call('operator/people/remove', { name: 'ana', password });
  await eventually(async () =>
    expect((await sh('zfs list -Hro name nas/agent-nas/shares')).match(/\/c\w+/g)).toHaveLength(1),
  );
});

const pidsOf = async (units) =>
  (await sh(`for unit in ${units}; do systemctl show -P MainPID $unit; done`)).split('\n');
const sharePorts = async () => new Set((await sh('ss -Hltun')).match(/(?<=:)(445|2049|3702)(?= )/g));

test("a daemon that dies is started again, and WS-Discovery ends with the last person's share", async () => {
  const units = 'nas-smb nas-nfs nas-wsdd';
  const { lease } = await hire();
  await owner.call('operator/shares/open', { lease_id: lease.lease_id, clients: ['127.0.0.1'], password });
  const before = await pidsOf(units);
  expect(before).not.toContain('0');
  expect(await sh(`xargs -0 </proc/${before[2]}/cmdline`)).toContain('-H home-box -N home-box');
  await sh(`systemctl kill --kill-whom=main -s KILL ${units}`);
  await eventually(async () => {
    expect((await pidsOf(units)).filter((pid) => ['0', ...before].includes(pid))).toEqual([]);
    expect(await sharePorts()).toEqual(new Set(['445', '2049', '3702']));
    expect(await sh('cat /run/owner/docs/a.md')).toContain('hers');
  });

  await sh('umount --lazy /run/owner');
  for (const { share_id } of (await owner.call('operator/shares/list')).shares)
    await owner.call('operator/shares/close', { share_id });
  await eventually(async () => expect(await sharePorts()).toEqual(new Set(['445', '2049'])));
});

test('a new password shuts out a mount that has the old one', async () => {
  await mountSmb(await owner.call('operator/shares/open', { password }));
  expect(await sh('cat /run/owner/docs/a.md')).toContain('hers');
  await owner.call('operator/shares/open', { password });
  expect((await box.machine.shell.attempt('timeout 20 cat /run/owner/docs/a.md')).output).not.toContain('hers');
  await sh('umount --lazy /run/owner');
});

test("a real folder that the kernel's client copied in and synced is whole after a power cut, as is the work that was under way", async () => {
  const share = await owner.call('operator/shares/open', { password });
  await eventually(() => mountSmb(share));
  const saver = kernelClient(box, share);
  await saver.mount();
  const trash = async () =>
    (await owner.call('operator/trash/list')).entries.filter(({ path }) => !path.endsWith('.tmp'));
  const trashed = await trash();
  const size = { writers: 1, notes: 4, booksOnShelf: 4 };
  const workloads = await Workloads.start(box, saver, { patience: 300_000, size });
  const sums = (folder) => `cd ${folder}; find -L . -type f | sort | xargs sha256sum`;
  await sh('mkdir /tmp/real; cp -rL /usr/share/zoneinfo/Europe /usr/lib/systemd/network /usr/bin/git /tmp/real');
  const expected = await sh(sums('/tmp/real'));
  expect(expected.split('\n').length).toBeGreaterThan(50);
  await sh('cp -r /tmp/real /run/owner/real');
  // The kernel's client sends no flush for a file that is not open for writing, which is how sync(1) opens it.
  await sh('find /run/owner/real -type f | xargs -I{} dd if=/dev/null of={} conv=notrunc,fsync status=none');
  const underWay = await workloads.cutAmidAll(() => box.machine.cutPower());
  expect(underWay).toEqual(['bulk', 'indexing', 'move', 'save', 'write']);
  await box.boot(kept.disks);
  await box.logIn();
  await owner.call('operator/system/unlock', { passphrase });
  await inStep('owner');
  await eventually(() => mountSmb(share));
  expect(await sh(sums('/run/owner/real'))).toBe(expected);
  await saver.mount();
  await workloads.expectNothingLost();
  await eventually(async () =>
    expect((await owner.stat('/real/git'))?.sha256).toBe(/(\w+) {2}\.\/git$/m.exec(expected)[1]),
  );
  await workloads.expectAllWell();
  expect(await sh(sums('/srv/agent-nas/trees/*/files/real'))).toBe(expected);
  expect(await trash()).toEqual(trashed);
  await saver.unmount();
  await sh('umount --lazy /run/owner');
});

const longTest = test.runIf(process.env.NAS_LONG);

longTest('the daemons end when the keeper dies, and come back with it and their shares', async () => {
  const units = 'nas-smb nas-nfs nas-wsdd';
  await mountSmb(await owner.call('operator/shares/open', { password }));
  const { lease } = await hire();
  await owner.call('operator/shares/open', { lease_id: lease.lease_id, clients: ['127.0.0.1'], password });
  expect(await pidsOf(units)).not.toContain('0');
  // While nasd is held, nothing asks the new keeper for shares.
  await sh('systemctl kill -s STOP nasd; systemctl kill --kill-whom=main -s KILL nas-keeper');
  await eventually(async () => {
    expect([await pidsOf(units), await sharePorts()]).toEqual([['0', '0', '0'], new Set()]);
    expect(await sh('systemctl show -P NRestarts nas-keeper')).toBe('1');
  });
  await sh('systemctl kill -s CONT nasd');
  await eventually(async () => {
    expect(await sharePorts()).toEqual(new Set(['445', '2049', '3702']));
    expect(await sh('cat /run/owner/docs/a.md')).toContain('hers');
  });
});
