/** Boots nothing: an emulated processor takes no microcode. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch } from '../test/support/box.ts';
import { builtImage, KERNEL_A } from '../test/support/built-image.ts';

test("the x86-64 initramfs begins with AMD's and Intel's microcode, whatever processor built it", async () => {
  const dir = scratch();
  const initrd = await builtImage('generic-x86-64').extract(KERNEL_A, 'initrd', dir);
  // The kernel looks only in the uncompressed archives at the start, and so does this.
  await execa('sh', ['-c', 'while cpio --extract --make-directories "kernel/*"; do :; done <"$0"', initrd], {
    cwd: dir,
  });
  for (const vendor of ['AuthenticAMD', 'GenuineIntel'])
    expect(statSync(join(dir, `kernel/x86/microcode/${vendor}.bin`)).size, vendor).toBeGreaterThan(50_000);
});
