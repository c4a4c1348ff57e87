import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { DEFAULT_KEYS } from '../../image/bundle.ts';
import { BOOT, builtImage, KERNEL_A } from '../../test/support/built-image.ts';
import { pdf } from '../../test/support/documents.ts';
import { built, eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { connectMcp } from '../../test/support/mcp.ts';

const ELF_AARCH64 = 183;

async function start(box) {
  const disks = [await box.flash(), await box.blank('A'), await box.blank('B')];
  expect(await box.boot(disks, { architecture: 'arm64' })).toMatchObject({ state: 'unclaimed' });
  await box.claim();
}

async function coreStory(box) {
  const { owner, sh } = box;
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
}

describe('generic-arm64', () => {
  const box = guestBox('generic-arm64');

  test('boots, and runs the core story on ZFS', async () => {
    await start(box);
    await box.makePool(['A', 'B']);
    await coreStory(box);
  });
});

describe("rpi5, from GRUB on, in QEMU's virt", () => {
  const box = guestBox('rpi5');
  const { owner, sh } = box;

  test('starts its own kernel and ZFS', async () => {
    await start(box);
    const { kernel, debian } = builtImage('rpi5').manifest();
    expect(await sh('uname -r; cat /sys/module/zfs/version')).toBe(`${kernel}\n${debian['zfsutils-linux']}`);
  }, 2_400_000);

  test('keeps its system on the card, and erases nothing for a copy', async () => {
    const request = await box.erasing(['A']);
    await expect(owner.call('operator/system/install', request)).rejects.toMatchObject({
      body: { details: { problem: 'system_card_only' } },
    });
    expect((await box.disk('A')).contents).toEqual([]);
    expect(await owner.call('session/show')).toMatchObject({ card_only: true });
  });

  test("makes a pool with no feature that the other boards' ZFS lacks", async () => {
    await box.makePool(['A', 'B']);
    const features = (await sh('zpool get -H -o property,value all nas')).matchAll(/^feature@(\w+)\t(\w+)$/gm);
    const used = [...features].filter(([, , state]) => state !== 'disabled').map(([, name]) => name);
    const portable = (await sh('cat /usr/share/zfs/compatibility.d/openzfs-2.3')).split('\n');
    expect(used).toEqual(expect.arrayContaining(['encryption', 'block_cloning']));
    expect(used.filter((name) => !portable.includes(name))).toEqual([]);
  });

  test('runs the core story, and no service fails', async () => {
    await coreStory(box);
    expect(await sh('systemctl --failed --no-legend')).toBe('');
  });
});

describe.each([
  ['rpi4', 'bcm2711-rpi-4-b.dtb', 'raspberrypi,4-model-b', ['start4.elf', 'fixup4.dat']],
  ['rpi5', 'bcm2712-rpi-5-b.dtb', 'raspberrypi,5-model-b', []],
])('the image for %s', (board, deviceTree, model, firmware) => {
  const { inFat, inRoot, manifest } = builtImage(board);

  test('has its firmware, a boot loader and a device tree for them', async () => {
    for (const name of firmware) expect((await inFat(BOOT, name)).length, name).toBeGreaterThan(1000);
    const [, loader] = /^kernel=(.+)$/m.exec(await inFat(BOOT, 'config.txt'));
    const chip = `brcm,${deviceTree.split('-')[0]}\0`;
    expect((await inFat(BOOT, loader)).includes(chip)).toBe(true);
    expect((await inFat(BOOT, 'EFI/BOOT/BOOTAA64.EFI')).includes('PE\0\0\x64')).toBe(true);
    const tree = await inFat(BOOT, deviceTree);
    expect([tree.readUInt32BE(), tree.includes(`${model}\0${chip}`)]).toEqual([0xd00dfeed, true]);
  });

  test('has an ARM64 kernel, and a ZFS module that was built for it', async () => {
    const { kernel } = manifest();
    const linux = await inFat(KERNEL_A, 'linux');
    expect([linux.toString('latin1', 56, 60), linux.includes(`Linux version ${kernel} `)]).toEqual(['ARMd', true]);
    const input = await inRoot(`usr/lib/modules/${kernel}/updates/zfs.ko.xz`);
    const module = Buffer.from((await execa('xz', ['-d'], { input, encoding: 'buffer' })).stdout);
    expect([module.readUInt16LE(18), module.includes(`vermagic=${kernel} `)]).toEqual([ELF_AARCH64, true]);
    expect(String(await inRoot(`usr/lib/modules/${kernel}/modules.dep`))).toMatch(/^updates\/zfs\.ko\.xz: .*spl/m);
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

/** The card, USB and Ethernet, and all that their nodes refer to: the tree's name, the kernel's option, and the driver. */
const PI_5_DEVICES = [
  ['brcm,bcm2712-sdhci', 'MMC_SDHCI_BRCMSTB', 'sdhci-brcmstb'],
  ['brcm,bcm2712CHIP-pinctrl', 'PINCTRL_BCM2712', 'pinctrl-brcmstb-bcm2712'],
  ['brcm,bcm2712CHIP-aon-pinctrl', 'PINCTRL_BCM2712', 'pinctrl-brcmstb-bcm2712'],
  ['brcm,brcmstb-gpio', 'GPIO_BRCMSTB', 'gpio-brcmstb'],
  ['regulator-gpio', 'REGULATOR_GPIO', 'gpio-regulator'],
  ['regulator-fixed', 'REGULATOR_FIXED_VOLTAGE', 'fixed'],
  ['brcm,bcm2712-pcie', 'PCIE_BRCMSTB', 'pcie-brcmstb'],
  ['brcm,brcmstb-reset', 'RESET_BRCMSTB', 'reset-brcmstb'],
  ['brcm,bcm7216-pcie-sata-rescal', 'RESET_BRCMSTB_RESCAL', 'reset-brcmstb-rescal'],
  ['brcm,bcm2712-mip', 'BCM2712_MIP', 'irq-bcm2712-mip'],
  ['pci1de4,1', 'MISC_RP1', 'rp1_pci'],
  ['raspberrypi,rp1-clocks', 'COMMON_CLK_RP1', 'clk-rp1'],
  ['raspberrypi,rp1-gpio', 'PINCTRL_RP1', 'pinctrl-rp1'],
  ['snps,dwc3', 'USB_DWC3', 'dwc3'],
  ['raspberrypi,rp1-gem', 'MACB', 'macb'],
];
/** What those then find. */
const PI_5_DRIVERS = [
  ...PI_5_DEVICES.map(([, ...driver]) => driver),
  ['MMC_BLOCK', 'mmc_block'],
  ['USB_XHCI_PLATFORM', 'xhci-plat-hcd'],
  ['USB_STORAGE', 'usb-storage'],
  ['USB_UAS', 'uas'],
  ['BLK_DEV_SD', 'sd_mod'],
  ['BROADCOM_PHY', 'broadcom'],
];

describe('the drivers of rpi5', () => {
  const { inFat, inRoot, manifest } = builtImage('rpi5');
  const ofKernel = async (name) => String(await inRoot(`usr/lib/modules/${manifest().kernel}/${name}`));

  test.each([
    ['c0', 'bcm2712-rpi-5-b.dtb'],
    ['d0', 'bcm2712-d-rpi-5-b.dtb'],
  ])("know each device of the %s chip's tree, which holds RP1 without an overlay", async (chip, name) => {
    const tree = await inFat(KERNEL_A, name);
    const builtIn = (await ofKernel('modules.builtin.modinfo')).replaceAll(/(\w+)\.alias=(.*?)\0/g, '\nalias $2 $1\n');
    const aliases = (builtIn + (await ofKernel('modules.alias'))).split('\n');
    for (const [pattern, , driver] of PI_5_DEVICES) {
      const device = pattern.replace('CHIP', chip);
      const alias = device === 'pci1de4,1' ? 'pci:v00001DE4d00000001sv*sd*bc*sc*i*' : `of:N*T*C${device}`;
      expect(tree.includes(`${device}\0`), device).toBe(true);
      expect(aliases.includes(`alias ${alias} ${driver.replaceAll('-', '_')}`), device).toBe(true);
    }
  });

  test('are built into the kernel, or are in the initramfs with the modules that they need', async () => {
    const [config, dependencies] = [await ofKernel('config'), await ofKernel('modules.dep')];
    // Modules are compressed one by one, so they lie in the part of it that is not.
    const initrd = await inFat(KERNEL_A, 'initrd');
    for (const [option, driver] of PI_5_DRIVERS) {
      const setting = new RegExp(`^CONFIG_${option}=([ym])$`, 'm').exec(config)?.[1];
      expect(setting, option).toBeDefined();
      if (setting === 'y') continue;
      const line = dependencies.split('\n').find((each) => each.includes(`/${driver}.ko.xz:`));
      expect(line, driver).toBeDefined();
      expect(line.split(/:? |:$/).filter((path) => path && !initrd.includes(`/${path}\0`))).toEqual([]);
    }
  });
});
