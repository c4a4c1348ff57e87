/** Real changes: this repository's commits, and successive releases of npm packages with their documentation. */
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import tar from 'tar-stream';

export interface State {
  name: string;
  files: Map<string, Buffer>;
}

/** The thresholds were set on the first list and this repository. The second was not looked at for that. */
export const PACKAGES = {
  tuned:
    `body-parser chalk commander cookie cors cross-spawn debug dotenv execa express fastify-plugin form-data got helmet
    ignore ini js-yaml micromatch mime-types minimist morgan ms nanoid ora p-map picomatch pino-pretty qs semver tmp which ws
    yargs-parser`.split(/\s+/),
  unseen:
    `bytes chokidar compression content-disposition deepmerge escape-string-regexp eventemitter3 fast-glob follow-redirects
    fs-extra graceful-fs http-errors jsonwebtoken koa multer mustache nodemon on-finished p-limit pump raw-body send serve-static
    supertest`.split(/\s+/),
};
const RELEASES = 21;
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'agent-nas/replay');

async function filesIn(archive: Buffer, skipped: number): Promise<State['files']> {
  const files: State['files'] = new Map();
  const entries = tar.extract();
  entries.end(archive);
  for await (const entry of entries) {
    const bytes = await buffer(entry as never);
    const { type, name } = entry.header;
    // The box stores none of the Finder's files.
    if (type === 'file' && !name.endsWith('.DS_Store')) files.set(name.split('/').slice(skipped).join('/'), bytes);
  }
  return files;
}

export async function* commits(): AsyncGenerator<State> {
  const cwd = join(import.meta.dirname, '../..');
  const { stdout } = await execa('git', ['log', '--reverse', '--first-parent', '--format=%h'], { cwd, lines: true });
  for (const name of stdout) {
    const archive = await execa('git', ['archive', name], { cwd, encoding: 'buffer' });
    yield { name, files: await filesIn(Buffer.from(archive.stdout), 0) };
  }
}

/** Its latest, oldest first. One that came out after a higher one is a backport, which that one did not follow. */
export async function* releases(name: string): AsyncGenerator<State> {
  const { stdout } = await execa('npm', ['view', name, 'versions', 'time', '--json']);
  const listed = JSON.parse(stdout) as { versions: string[]; time: Record<string, string> };
  const dateOf = (version: string): number => Date.parse(listed.time[version] ?? '');
  const all = listed.versions.filter((version) => /^[\d.]+$/.test(version));
  const versions = all
    .filter((version, at) => !all.slice(at + 1).some((higher) => dateOf(higher) < dateOf(version)))
    .slice(-RELEASES);
  const fileOf = (version: string): string => join(CACHE, `${name}-${version}.tgz`);
  const missing = versions.filter((version) => !existsSync(fileOf(version))).map((version) => `${name}@${version}`);
  mkdirSync(CACHE, { recursive: true });
  if (missing.length) await execa('npm', ['pack', '--ignore-scripts', '--loglevel=error', ...missing], { cwd: CACHE });
  for (const version of versions)
    yield { name: `${name}@${version}`, files: await filesIn(gunzipSync(readFileSync(fileOf(version))), 1) };
}
