/**
 * The images' own U-Boot and GRUB, on QEMU's Raspberry Pi 3, the latest that it has. The test stands in for the Pi's
 * firmware, which passes a tree with the model's name in it. It ends where the kernel would be read.
 */
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { bootChoice } from '../../services/keeper/system/boot-choice.ts';
import { scratch } from '../../test/support/box.ts';
import { BOOT, builtImage, KERNEL_A, KERNEL_B, ROOT_A } from '../../test/support/built-image.ts';
import { eventually } from '../../test/support/guest-box.ts';

/** As much of a Pi 3 as U-Boot needs to reach its console and its card. */
const firmwareTree = (model) => `/dts-v1/;
/ {
  compatible = "brcm,bcm2837"; model = "${model}"; #address-cells = <1>; #size-cells = <1>;
  chosen { stdout-path = "/soc/serial@7e201000"; };
  memory@0 { device_type = "memory"; reg = <0 0x3c000000>; };
  soc {
    compatible = "simple-bus"; #address-cells = <1>; #size-cells = <1>; ranges = <0x7e000000 0x3f000000 0x1000000>;
    serial@7e201000 { compatible = "arm,pl011"; reg = <0x7e201000 0x200>; clock = <48000000>; };
    mmc@7e300000 { compatible = "brcm,bcm2835-sdhci"; reg = <0x7e300000 0x100>; };
  };
};`;

/** A card with the board's image in both slots. GRUB is made to say what it does. */
async function flash(board) {
  const [dir, image] = [scratch(), builtImage(board)];
  const card = join(dir, 'card.img');
  const [boot, a, b, end] = await Promise.all([BOOT, KERNEL_A, KERNEL_B, ROOT_A].map(image.offset));
  const copy = (...range) => execa('dd', [`if=${image.file}`, `of=${card}`, 'bs=1M', 'conv=sparse,notrunc', ...range]);
  await copy(`count=${end / 2 ** 20}`);
  await copy(`skip=${a / 2 ** 20}`, `seek=${b / 2 ** 20}`, `count=${(b - a) / 2 ** 20}`);
  truncateSync(card, 2 ** Math.ceil(Math.log2(statSync(image.file).size)));
  const write = (name, input) => execa('mcopy', ['-o', '-i', `${card}@@${boot}`, '-', `::${name}`], { input });
  await write('EFI/debian/grub.cfg', `set debug=fdt,linux\n${await image.inFat(BOOT, 'EFI/debian/grub.cfg')}`);
  const loader = await image.extract(BOOT, 'u-boot.bin', dir);

  /** Gives the trees that GRUB loaded. */
  async function start(model, overlay) {
    const [tree, log] = [join(dir, 'firmware.dtb'), join(dir, 'console.log')];
    await execa('dtc', ['--quiet', '--out', tree], { input: firmwareTree(model) });
    if (overlay) await execa('fdtoverlay', ['-i', tree, '-o', tree, await image.extract(BOOT, overlay, dir)]);
    writeFileSync(log, '');
    const qemu = execa(
      'qemu-system-aarch64',
      [
        ['-machine', 'raspi3b', '-nodefaults', '-display', 'none', '-kernel', loader, '-dtb', tree],
        ['-drive', `if=sd,format=raw,file=${card}`, '-serial', `file:${log}`],
      ].flat(),
      { reject: false },
    );
    try {
      await eventually(() => expect(readFileSync(log, 'utf8')).toContain('kernel file size'), 600_000);
    } finally {
      qemu.kill();
      await qemu;
    }
    const said = readFileSync(log, 'utf8');
    const loaded = [...said.matchAll(/Device-tree \(hd\d,(gpt\d)\)(\S+) loaded/g)].map(([, slot, name]) => slot + name);
    expect(said.match(/Device tree fixed up/g) ?? [], said).toHaveLength(loaded.length);
    return loaded;
  }
  return { start, choose: (...choice) => write('nas.env', bootChoice(...choice)) };
}

describe.each([
  ['rpi4', 'Raspberry Pi 4 Model B Rev 1.5', 'bcm2711-rpi-4-b.dtb'],
  ['rpi5', 'Raspberry Pi 5 Model B Rev 1.0', 'bcm2712-rpi-5-b.dtb'],
])('%s', (board, model, tree) => {
  test("an update on trial starts with its own device tree, and after a power cut the old slot's is back", async () => {
    const card = await flash(board);
    await card.choose('a', 'b');
    expect(await card.start(model)).toEqual([`gpt${KERNEL_B}/${tree}`]);
    expect(await card.start(model)).toEqual([`gpt${KERNEL_A}/${tree}`]);
  });
});

test.each([
  ['rpi4', 'Raspberry Pi 400 Rev 1.0', 'bcm2711-rpi-400.dtb'],
  ['rpi4', 'Raspberry Pi Compute Module 4 Rev 1.1', 'bcm2711-rpi-cm4-io.dtb'],
])('%s gives a %s its own tree', async (board, model, tree) => {
  expect(await (await flash(board)).start(model)).toEqual([`gpt${KERNEL_A}/${tree}`]);
});

test("rpi5 gives a board with the D0 chip that chip's tree, though its model is the same", async () => {
  const loaded = await (await flash('rpi5')).start('Raspberry Pi 5 Model B Rev 1.0', 'overlays/bcm2712d0.dtbo');
  expect(loaded).toEqual([`gpt${KERNEL_A}/bcm2712-d-rpi-5-b.dtb`]);
});
