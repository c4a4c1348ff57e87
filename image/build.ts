import { createReadStream, existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { program } from 'commander';
import { VERSION } from '../services/nasd/version.ts';
import { digest } from '../services/storage/files.ts';
import { CHECKOUT, readBoard } from './board.ts';
import { baseRoot, kernelOf, packagesOf, zfsModules } from './debian.ts';
import { assembleDisk } from './disk.ts';
import { configure, installNode, installProduct } from './root.ts';
import { CACHE, removeTree, run, step } from './steps.ts';

function npmPackages(root: string): Record<string, string> {
  const record = readFileSync(join(root, 'opt/agent-nas/node_modules/.package-lock.json'), 'utf8');
  const { packages } = JSON.parse(record) as { packages: Record<string, { version: string }> };
  return Object.fromEntries(
    Object.entries(packages).map(([path, { version }]) => [path.replace('node_modules/', ''), version]),
  );
}

async function build(name: string, options: { out: string; node?: string }): Promise<void> {
  const board = readBoard(name);
  if (options.node && !existsSync(options.node)) throw new Error(`There is no ${options.node}.`);
  if (process.getuid?.() !== 0) throw new Error('Building an image needs root, for chroot and file ownership.');
  process.umask(0o022);
  const base = await baseRoot(board);
  const kernel = kernelOf(base);
  const debian = await packagesOf(base);
  const modules = await zfsModules(board, kernel, debian['zfsutils-linux'] ?? '');

  await using cleanUp = new AsyncDisposableStack();
  const work = cleanUp.adopt(mkdtempSync(join(CACHE, 'build-')), (dir) => removeTree(dir).then(() => undefined));
  const root = join(work, 'root');
  const node = await step('Adding the product', async () => {
    await run('cp', ['-a', base, root]);
    await installProduct(root, board);
    const version = await installNode(root, board, options.node && resolve(options.node));
    await configure(root, kernel, modules);
    return version;
  });

  mkdirSync(options.out, { recursive: true });
  const stem = `agent-nas-${board.name}`;
  const image = resolve(options.out, `${stem}.img`);
  await step('Assembling the disk', () => assembleDisk(image, work, root, board, kernel));
  // What is not empty is already compressed, so a higher level gains nothing.
  await step('Compressing', () => run('xz', ['-0', '--threads=0', '--force', '--keep', image]));
  writeFileSync(`${image}.xz.sha256`, `${(await digest(createReadStream(`${image}.xz`))).hash}  ${stem}.img.xz\n`);
  const manifest = { version: VERSION, board: board.name, kernel, node, debian, npm: npmPackages(root) };
  writeFileSync(resolve(options.out, `${stem}.manifest.json`), `${JSON.stringify(manifest, null, 2)}\n`);
  console.log(`${image}.xz (${Math.round(statSync(`${image}.xz`).size / 1e6)} MB)`);
}

await program
  .name('scripts/build-image')
  .argument('<board>', 'A folder of hardware/')
  .option('--out <dir>', 'Where the image goes', join(CHECKOUT, 'out'))
  .option('--node <tarball>', 'An official Node tarball, in place of the pinned Node')
  .action(build)
  .parseAsync()
  .catch((error: Error) => program.error(error.message));
