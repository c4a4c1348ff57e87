/** Updates that are refused, cut short, kept and undone. Each test goes on from the one before. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DEFAULT_KEYS, makeBundle, signerIn } from '../../image/bundle.ts';
import { cli } from '../../test/support/cli.ts';
import { built, eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { HOST_ADDRESS } from '../machine.ts';

const BOARD = 'generic-x86-64';
const box = guestBox();
const { owner, sh } = box;
const signer = await signerIn(DEFAULT_KEYS);
const kept = {};
let offered;
const server = createServer((_, response) =>
  createReadStream(offered).pipe(response.setHeader('content-length', statSync(offered).size)),
);
const boot = () => box.boot(kept.disks, { reaches: server.address().port });
const show = () => owner.call('operator/updates/show');
const install = { from: 'url', password };

async function tinyBundle(name, board, by) {
  mkdirSync(box.at(name));
  for (const image of ['root.img', 'kernel.img']) writeFileSync(box.at(`${name}/${image}`), randomBytes(2 ** 20));
  await makeBundle(box.at(`${name}.raucb`), box.at(name), { board, version: '9' }, by);
  return readFileSync(box.at(`${name}.raucb`));
}

/** The real bundle, in which nasd ruins the ledger and fails. Its trial is shorter, too. */
async function failingBundle() {
  const dropIn = (unit, text) => `systemd.set_credential_binary=systemd.unit-dropin.${unit}:${btoa(text)}`;
  const ruin =
    'until [ -e /srv/agent-nas/ledger/ledger.db ]; do sleep 1; done; rm /srv/agent-nas/ledger/*.db*; touch /var/lib/agent-nas/ruined; exit 1';
  const more = [
    dropIn('nasd.service', `[Service]\nExecStart=\nExecStart=/bin/sh -c '${ruin}'\n`),
    dropIn('nas-trial.timer', '[Timer]\nOnActiveSec=100s\n'),
  ];
  await execa('rauc', ['extract', `--keyring=${signer.certificate}`, built(BOARD, 'raucb'), box.at('failing')]);
  const kernel = ['-i', box.at('failing/kernel.img')];
  const { stdout } = await execa('mtype', [...kernel, '::options.cfg']);
  writeFileSync(box.at('options.cfg'), `${stdout}\nset options="$options ${more.join(' ')}"\n`);
  await execa('mcopy', ['-o', ...kernel, box.at('options.cfg'), '::']);
  await makeBundle(box.at('failing.raucb'), box.at('failing'), { board: BOARD, version: '9.9.9' }, signer);
  return box.at('failing.raucb');
}

async function expectWhole() {
  expect([await box.records(), await owner.tree()]).toEqual(kept.data);
  await (await kept.agent.write({ [`/${crypto.randomUUID()}`]: 'it works' })).propose();
  kept.data = [await box.records(), await owner.tree()];
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  kept.disks = [await box.flash(), await box.blank('POOL')];
  await boot();
  await box.claim();
  await box.makePool(['POOL']);
  await box.change(() => owner.write({ '/a': 'a', '/old': 'old' }));
  await box.change(() => owner.delete('/old'));
  kept.agent = await box.hire();
  kept.data = [await box.records(), await owner.tree()];
});

afterAll(() => void server.close().closeAllConnections());

test('a bundle that is unsigned, foreign, damaged or for another board is refused, with the reason', async () => {
  const whole = await tinyBundle('whole', BOARD, signer);
  for (const [bytes, reason] of [
    [randomBytes(2 ** 20), 'not a whole, signed bundle'],
    [whole.subarray(0, -3000), 'not a whole, signed bundle'],
    [await tinyBundle('foreign', BOARD, await signerIn(box.at('keys'))), "not signed with this box's key"],
    [Buffer.from(whole).fill(0, 500_000, 500_100), 'it is damaged'],
    [await tinyBundle('other', 'rpi4', signer), 'for another board'],
  ]) {
    writeFileSync(box.at('upload'), bytes);
    const words = ['update', 'install', '--bundle', box.at('upload')];
    const { exitCode, stderr } = await cli(box.machine.url, owner.token).run(words, { input: `${password}\n` });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(reason)]);
  }
  await expect(kept.agent.client.send('/update', { method: 'PUT', body: whole })).rejects.toThrow('owner');
});

test('a power cut during the install leaves a box that boots', async () => {
  offered = built(BOARD, 'raucb');
  await owner.call('operator/updates/source', {
    endpoint: `http://${HOST_ADDRESS}:${server.address().port}/latest`,
    password,
  });
  await owner.call('operator/updates/install', install);
  await sh(
    'until cmp -s -n 20000000 /dev/agent-nas/nas-root-a /dev/agent-nas/nas-root-b; do sleep 1; done; sync /dev/agent-nas/nas-root-b',
  );
  expect((await owner.call('operator/system/jobs')).jobs).toMatchObject([{ state: 'running', message: 'Installing' }]);
  expect(await boot()).toMatchObject({ state: 'ready' });
  await box.logIn();
  expect(await show()).toMatchObject({ slot: 'a', board: BOARD });
  await expectWhole();
});

test('an update from A to B keeps all data', async () => {
  await box.restarted(() => box.done('operator/updates/install', install));
  await eventually(async () => expect(await box.machine.answering()).toMatchObject({ state: 'ready' }));
  expect(await show()).toMatchObject({ slot: 'b', last: { kept: true } });
  expect(await sh('lsblk -no PARTLABEL "$(findmnt -no SOURCE /)"; zfs list -Ht snapshot nas/agent-nas/ledger')).toBe(
    'nas-root-b',
  );
  await expectWhole();
});

test('a bundle whose service fails rolls back by itself, with the ledger, and the box says so', async () => {
  offered = await failingBundle();
  expect(await box.restarted(() => box.done('operator/updates/install', install))).toMatchObject({ state: 'ready' });
  await sh('test -e /var/lib/agent-nas/ruined');
  expect(await show()).toMatchObject({ slot: 'b', last: { version: '9.9.9', kept: false } });
  expect(await box.alerts()).toEqual(['update_undone']);
  await expectWhole();
});
