/** The box's own code as an npm package, so that the command on a laptop matches the box that it came from. */
import { readdir, readFile } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import tar from 'tar-stream';
import { NasError } from '../../core/base/errors.ts';

export const PACKAGE_ROUTE = '/agent-nas.tgz';

const ROOT = join(import.meta.dirname, '../../..');

async function filesUnder(folder: string): Promise<string[]> {
  const entries = await readdir(join(ROOT, folder), { recursive: true, withFileTypes: true }).catch(
    (cause: unknown) => {
      const message = `This box has no ${folder}/ folder to make the package from. Start it with scripts/start.`;
      throw new NasError('not_found', message, {}, { cause });
    },
  );
  return entries
    .filter((entry) => entry.isFile() && !entry.name.startsWith('.'))
    .map(({ parentPath, name }) => join(parentPath, name).slice(ROOT.length + 1))
    .sort();
}

export async function packageTarball(): Promise<Buffer> {
  const manifest = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8')) as object;
  const pack = tar.pack();
  const add = (name: string, content: Buffer | string): void => {
    const mode = name.startsWith(`bin${sep}`) ? 0o755 : 0o644;
    pack.entry({ name: `package/${name.replaceAll(sep, '/')}`, mode }, content);
  };
  // The scripts need a checkout, and npm would run `prepare`.
  add('package.json', JSON.stringify({ ...manifest, scripts: undefined, devDependencies: undefined }, null, 2));
  for (const name of ['LICENSE', ...(await filesUnder('bin')), ...(await filesUnder('dist'))]) {
    add(name, await readFile(join(ROOT, name)));
  }
  pack.finalize();
  return promisify(gzip)(await buffer(pack as AsyncIterable<Uint8Array>));
}
