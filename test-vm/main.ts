/** scripts/vm */
import { existsSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { program } from 'commander';
import { execa } from 'execa';
import { CHECKOUT, readBoard } from '../image/board.ts';
import { blankDisk, flashedDisk, Machine } from './machine.ts';

async function boot(name: string, options: { image?: string; kvm?: boolean }): Promise<void> {
  const { architecture } = readBoard(name);
  let image = resolve(options.image ?? join(CHECKOUT, 'out', `agent-nas-${name}.img.xz`));
  if (!existsSync(image)) throw new Error(`There is no ${image}. Build it with: scripts/build-image ${name}`);
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-vm-'));
  const interrupted = new Promise<void>((stop) =>
    ['SIGINT', 'SIGTERM'].forEach((signal) => process.on(signal, () => stop())),
  );
  if (image.endsWith('.xz')) {
    await execa('xz', ['--decompress', '--stdout', '--threads=0', image], {
      stdout: { file: join(dir.path, 'image') },
      buffer: { stdout: false },
    });
    image = join(dir.path, 'image');
  }
  const blanks = ['A', 'B'].map((letter) => blankDisk(join(dir.path, letter), `BLANK-${letter}`, '32G'));
  const disks = await Promise.all([flashedDisk(join(dir.path, 'system'), image), ...blanks]);
  const machine = await Machine.start({ dir: dir.path, disks, architecture, kvm: options.kvm });
  void interrupted.then(() => machine.cutPower());
  console.error('Booting. Without --kvm this takes a few minutes. Ctrl-C ends the box, and deletes its disks.');
  await machine.answering();
  console.log(machine.url);
  console.error(`Next: scripts/nas setup --url ${machine.url}\nIts console is in ${join(dir.path, 'console.log')}`);
  await machine.ended;
}

await program
  .name('scripts/vm')
  .description('Boot an image in QEMU, with two blank disks')
  .argument('[board]', 'A folder of hardware/', 'generic-x86-64')
  .option('--image <file>', 'An .img or .img.xz (default: the one in out/)')
  .option('--kvm', 'Use hardware virtualization')
  .action(boot)
  .parseAsync()
  .catch((error: Error) => program.error(error.message));
