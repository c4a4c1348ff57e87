import { createReadStream, existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { program } from 'commander';
import { CARD_ONLY } from '../services/keeper/system/boot-choice.ts';
import { VERSION } from '../services/nasd/version.ts';
import { digest } from '../services/storage/files.ts';
import { backportsRoot } from './backports.ts';
import { CHECKOUT, readBoard } from './board.ts';
import { DEFAULT_KEYS, makeBundle, raucSettings, signerIn } from './bundle.ts';
import { baseRoot, emulate, kernelOf, packagesOf, unpacked } from './debian.ts';
import { assembleDisk, makeSlot } from './disk.ts';
import { initramfs } from './initramfs.ts';
import { configure, installNode, installProduct } from './root.ts';
import { CACHE, removeTree, run, step } from './steps.ts';
import { zfsModules } from './zfs-module.ts';

function npmPackages(root: string): Record<string, string> {
  const record = readFileSync(join(root, 'opt/agent-nas/node_modules/.package-lock.json'), 'utf8');
  const { packages } = JSON.parse(record) as { packages: Record<string, { version: string }> };
  return Object.fromEntries(
    Object.entries(packages).map(([path, { version }]) => [path.replace('node_modules/', ''), version]),
  );
}

async function build(name: string, options: { out: string; node?: string; keys: string }): Promise<void> {
  const board = readBoard(name);
  const { architecture } = board;
  if (options.node && !existsSync(options.node)) throw new Error(`There is no ${options.node}.`);
  if (process.getuid?.() !== 0) throw new Error('Building an image needs root, for chroot and file ownership.');
  process.umask(0o022);
  const signer = await signerIn(options.keys);
  await emulate(architecture);
  const stable = await baseRoot(architecture);
  const base = board.backports ? await backportsRoot(stable, architecture) : stable;
  const kernel = kernelOf(base);
  const debian = await packagesOf(base);
  const zfs = debian['zfsutils-linux'] ?? '';
  const modules = await zfsModules(board, kernel, zfs);
  // Installed, ZFS's event daemon would bring the compiler with it.
  const zed = await unpacked('zed', board, [`zfs-zed=${zfs}`]);
  const firmware = await unpacked(`firmware-${name}`, { architecture }, board.firmware);

  await using cleanUp = new AsyncDisposableStack();
  const work = cleanUp.adopt(mkdtempSync(join(CACHE, 'build-')), (dir) => removeTree(dir).then(() => undefined));
  const [root, slot] = [join(work, 'root'), join(work, 'slot')];
  await run('cp', ['-a', base, root]);
  const system = { board, root, firmware, kernel, initrd: await initramfs(root, board, kernel) };
  const node = await step('Adding the product', async () => {
    await run('cp', ['-a', `${zed}/.`, root]);
    await installProduct(root, board);
    const version = await installNode(root, board, options.node && resolve(options.node));
    mkdirSync(join(root, 'etc/rauc'), { recursive: true });
    writeFileSync(join(root, 'etc/rauc/system.conf'), raucSettings(name));
    writeFileSync(join(root, 'etc/rauc/keyring.pem'), readFileSync(signer.certificate));
    if (board.cardOnly) writeFileSync(join(root, CARD_ONLY), '');
    await configure(root, kernel, modules);
    return version;
  });

  mkdirSync(options.out, { recursive: true });
  const stem = resolve(options.out, `agent-nas-${name}`);
  const image = `${stem}.img`;
  await step('Assembling the disk', () =>
    makeSlot(slot, work, system).then(() => assembleDisk(image, work, slot, system)),
  );
  await step('Signing the update', () => makeBundle(`${stem}.raucb`, slot, { board: name, version: VERSION }, signer));
  // What is not empty is already compressed, so a higher level gains nothing.
  await step('Compressing', () => run('xz', ['-0', '--threads=0', '--force', '--keep', image]));
  writeFileSync(
    `${image}.xz.sha256`,
    `${(await digest(createReadStream(`${image}.xz`))).hash}  ${basename(image)}.xz\n`,
  );
  const manifest = { version: VERSION, board: name, kernel, node, debian, npm: npmPackages(root) };
  writeFileSync(`${stem}.manifest.json`, `${JSON.stringify(manifest, null, 2)}\n`);
  console.log(`${image}.xz (${Math.round(statSync(`${image}.xz`).size / 1e6)} MB)`);
}

await program
  .name('scripts/build-image')
  .argument('<board>', 'A folder of hardware/')
  .option('--out <dir>', 'Where the image goes', join(CHECKOUT, 'out'))
  .option('--node <tarball>', 'An official Node tarball, in place of the pinned Node')
  .option('--keys <dir>', 'Holds key.pem and certificate.pem, which sign updates; made if missing', DEFAULT_KEYS)
  .action(build)
  .parseAsync()
  .catch((error: Error) => program.error(error.message));
