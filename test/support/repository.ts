/** A real restic repository in a folder, reached as the keeper reaches one. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { Restic } from '../../services/keeper/backup/restic.ts';
import { scratch } from './box.ts';

/** Where scripts/test puts one as new as the image's. */
const BIN = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'agent-nas/restic/bin');

export const quiet = () => undefined;

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

export async function newRepository() {
  const [folder, source, cache] = [scratch(), scratch(), scratch()];
  const env = { RESTIC_REPOSITORY: folder, RESTIC_PASSWORD: 'a passphrase', PATH: `${BIN}:${process.env.PATH}` };
  const restic = new Restic({ env, source, cache });
  await restic.prepare();
  return {
    folder,
    source,
    cache,
    restic,
    send: () => restic.send({ box: 'home-box', tag: 'pool' }, quiet),
    ask: async (...words) => (await execa('restic', ['--no-cache', ...words], { env })).stdout,
  };
}
