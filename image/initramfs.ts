import { cpSync, globSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { boardNames, nameOf, readBoard, type Platform } from './board.ts';
import { keyOf } from './debian.ts';
import { driversFor } from './device-trees.ts';
import { cached, run } from './steps.ts';

const SCRIPTS = join(import.meta.dirname, 'initramfs');

/** `root` is a copy of the platform's root. Its boards share the result. */
export async function initramfs(root: string, platform: Platform, kernel: string): Promise<string> {
  const scripts = globSync(join(SCRIPTS, '**'))
    .sort()
    .map((file) => statSync(file).isFile() && readFileSync(file, 'utf8'));
  const boards = boardNames()
    .map(readBoard)
    .filter((board) => nameOf(board) === nameOf(platform));
  const drivers = await driversFor(boards, root, kernel);
  const settings = {
    // Left alone, it is added only if the machine that builds has an AMD processor. Intel's is always added.
    'default/amd64-microcode': 'AMD64UCODE_INITRAMFS=early\n',
    'initramfs-tools/hooks/boards': `#!/bin/sh
[ "$1" = prereqs ] && exit 0
. /usr/share/initramfs-tools/hook-functions
manual_add_modules ${drivers.join(' ')}
`,
  };
  const key = keyOf(kernel, scripts, settings);
  const dir = await cached(`initramfs-${nameOf(platform)}`, key, 'Making the initramfs', async (into) => {
    cpSync(SCRIPTS, join(root, 'etc/initramfs-tools'), { recursive: true });
    for (const [name, text] of Object.entries(settings)) writeFileSync(join(root, 'etc', name), text, { mode: 0o755 });
    await run('chroot', [root, 'mkinitramfs', '-o', '/initrd', kernel]);
    cpSync(join(root, 'initrd'), join(into, 'initrd'));
    rmSync(join(root, 'initrd'));
  });
  return join(dir, 'initrd');
}
