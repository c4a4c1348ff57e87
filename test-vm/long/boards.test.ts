import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { DEFAULT_KEYS } from '../../image/bundle.ts';
import { pdf } from '../../test/support/documents.ts';
import { built, eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { connectMcp } from '../../test/support/mcp.ts';

const box = guestBox('generic-arm64');
const { owner, sh } = box;
const ELF_AARCH64 = 183;

test('generic-arm64 boots, and runs the core story on ZFS', async () => {
  const disks = [await box.flash(), await box.blank('A'), await box.blank('B')];
  expect(await box.boot(disks, { architecture: 'arm64' })).toMatchObject({ state: 'unclaimed' });
  await box.claim();
  await box.makePool(['A', 'B']);
  await box.change(async () =>
    owner.write({ '/docs/plan.md': 'one', '/docs/old.md': 'old', '/bill.pdf': await pdf('Water bill') }),
  );
  const agent = await box.hire();
  const { use, client } = await connectMcp(box.machine.url, agent.token);
  await use('nas_write', {
    path: '/docs/plan.md',
    content: `${(await use('nas_read', { path: '/docs/plan.md' })).content} two`,
  });
  expect(await use('nas_propose')).toMatchObject({ status: 'merged' });
  await use('nas_write', { action: 'delete', path: '/docs/old.md' });
  const { gate_id } = (await use('nas_propose')).error.details;
  await client.close();
  await owner.call('operator/gates/approve', {
    gate_id,
    commit: (await owner.call('operator/gates/show', { gate_id })).commit,
    password,
  });
  expect(await sh('uname -m; cat /srv/agent-nas/trees/*/files/docs/*')).toBe('aarch64\none two');
  await owner.call('operator/trash/restore', { path: '/docs/old.md' });
  expect(await owner.read('/docs/old.md')).toBe('old');
  await eventually(async () => expect(await agent.found('water')).toEqual(['/bill.pdf']));
  expect(await sh('zpool status nas')).toMatch(/mirror-0\s+ONLINE/);
  await box.machine.cutPower();
});

describe.each([
  ['rpi4', 'bcm2711-rpi-4-b.dtb', 'raspberrypi,4-model-b', ['start4.elf', 'fixup4.dat']],
  ['rpi5', 'bcm2712-rpi-5-b.dtb', 'raspberrypi,5-model-b', []],
])('the image for %s', (board, deviceTree, model, firmware) => {
  const image = built(board);
  const bytes = async (...command) =>
    Buffer.from((await execa(command[0], command.slice(1), { encoding: 'buffer', stripFinalNewline: false })).stdout);
  const offset = async (number) =>
    512 * Number(/First sector: (\d+)/.exec((await execa('sgdisk', [`--info=${number}`, image])).stdout)[1]);
  const inFat = async (number, name) => bytes('mtype', '-i', `${image}@@${await offset(number)}`, `::${name}`);

  test('has its firmware, a boot loader and its device tree', async () => {
    for (const name of firmware) expect((await inFat(1, name)).length, name).toBeGreaterThan(1000);
    const [, loader] = /^kernel=(.+)$/m.exec(await inFat(1, 'config.txt'));
    expect((await inFat(1, loader)).includes(model.endsWith('5-model-b') ? 'bcm2712' : 'bcm2711')).toBe(true);
    expect((await inFat(1, 'EFI/BOOT/BOOTAA64.EFI')).includes('PE\0\0\x64')).toBe(true);
    const tree = await inFat(1, deviceTree);
    expect([tree.readUInt32BE(), tree.includes(model)]).toEqual([0xd00dfeed, true]);
  });

  test('has an ARM64 kernel, and a ZFS module that was built for it', async () => {
    const { kernel } = JSON.parse(readFileSync(built(board, 'manifest.json'), 'utf8'));
    const linux = await inFat(2, 'linux');
    expect([linux.toString('latin1', 56, 60), linux.includes(`Linux version ${kernel} `)]).toEqual(['ARMd', true]);
    const inRoot = async (path) =>
      bytes('unsquashfs', '-offset', String(await offset(4)), '-cat', image, `usr/lib/modules/${kernel}/${path}`);
    const { stdout } = await execa('xz', ['-d'], { input: await inRoot('updates/zfs.ko.xz'), encoding: 'buffer' });
    const module = Buffer.from(stdout);
    expect([module.readUInt16LE(18), module.includes(`vermagic=${kernel} `)]).toEqual([ELF_AARCH64, true]);
    expect(String(await inRoot('modules.dep'))).toMatch(/^updates\/zfs\.ko\.xz: .*spl/m);
  });

  test('has a signed bundle of its own', async () => {
    const { stdout } = await execa('rauc', [
      'info',
      `--keyring=${DEFAULT_KEYS}/certificate.pem`,
      '--output-format=json',
      built(board, 'raucb'),
    ]);
    expect(JSON.parse(stdout).compatible).toBe(`agent-nas-${board}`);
  });
});
