import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

export const CHECKOUT = join(import.meta.dirname, '../..');
export const MAIN = join(CHECKOUT, 'services/cli/main.ts');

/** The `nas` command, for one box and token. */
export function cli(url, token) {
  const run = (words, options) =>
    execa(process.execPath, [MAIN, ...words], { env: { NAS_URL: url, NAS_TOKEN: token }, reject: false, ...options });
  const nas = (...words) => run(words);
  return Object.assign(nas, {
    run,
    json: async (...words) => JSON.parse((await run([...words, '--json'], { reject: true })).stdout),
  });
}

/** Everything that a copy of a folder must keep, by relative path. */
export function fingerprint(root, folder = '') {
  const found = {};
  for (const name of readdirSync(join(root, folder))) {
    const path = join(root, folder, name);
    const stats = lstatSync(path);
    const content = stats.isFile()
      ? createHash('sha256').update(readFileSync(path)).digest('hex')
      : stats.isSymbolicLink() && readlinkSync(path);
    found[join(folder, name)] = `${stats.mode.toString(8)} ${Math.round(stats.mtimeMs)} ${content}`;
    if (stats.isDirectory()) Object.assign(found, fingerprint(root, join(folder, name)));
  }
  return found;
}
