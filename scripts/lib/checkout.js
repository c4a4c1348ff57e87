// Keeps a checkout's node_modules/ and dist/ in step with its sources. Like the launcher, it must run on an old Node.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { readJson, say } from '../../bin/find-node.js';
import { withLock } from './lock.js';

/** @typedef {{ packages: Record<string, { version?: string, optional?: boolean }> }} Lockfile */

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const DIST = path.join(ROOT, 'dist');
const SCRATCH = path.join(ROOT, '.cache');
const LOCK = path.join(SCRATCH, 'checkout.lock');
const TSC = 'node_modules/typescript/bin/tsc';
const VITE = 'node_modules/vite/bin/vite.js';
const STAMP = '.fingerprint';

/**
 * Installs and builds whatever is missing or stale.
 * @param {string} node
 */
export async function refresh(node) {
  if (isInstalled() && isBuilt()) return;
  await withLock(LOCK, () => {
    if (!isInstalled()) install(node);
    if (!isBuilt()) build(node);
  });
}

/** Builds without installing, for when npm itself is the caller. */
export async function rebuild() {
  await withLock(LOCK, () => build(process.execPath));
}

/** Goes by npm's own record, written last in an install, so that an `npm install` by hand counts too. */
function isInstalled() {
  const record = path.join(ROOT, 'node_modules', '.package-lock.json');
  if (!fs.existsSync(record)) return false;
  const installed = /** @type {Lockfile} */ (readJson(record)).packages;
  const wanted = /** @type {Lockfile} */ (readJson(path.join(ROOT, 'package-lock.json'))).packages;
  return Object.entries(wanted).every(
    ([name, { version, optional }]) =>
      name === '' || (installed[name] ? installed[name].version === version : optional),
  );
}

/** @param {string} node */
function install(node) {
  say('installing dependencies.');
  // The native modules come prebuilt. With scripts on, npm would start node-gyp anyway, which wants Python and make.
  run(node, 'npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
}

function isBuilt() {
  const stamp = path.join(DIST, STAMP);
  return fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === fingerprint();
}

/**
 * Builds beside dist/ and swaps, so that a failed build changes nothing and a removed source leaves nothing behind.
 * @param {string} node
 */
function build(node) {
  say('building.');
  const next = path.join(SCRATCH, 'dist-next');
  const previous = path.join(SCRATCH, 'dist-previous');
  for (const folder of [next, previous]) fs.rmSync(folder, { recursive: true, force: true });

  // Taken first: a file that is edited during the build must leave the result stale.
  const sources = fingerprint();
  run(node, node, [TSC, '--project', 'tsconfig.build.json', '--outDir', next]);
  const ui = { cwd: path.join(ROOT, 'ui'), env: { NAS_UI_OUT: path.join(next, 'ui') }, quiet: true };
  run(node, node, [path.join(ROOT, VITE), 'build', '--logLevel', 'error'], ui);
  const bundle = ['--config', 'scripts/lib/bundle.vite.js', '--outDir', path.join(next, 'bundle')];
  run(node, node, [VITE, 'build', '--logLevel', 'error', ...bundle]);
  fs.writeFileSync(path.join(next, STAMP), sources);

  if (fs.existsSync(DIST)) fs.renameSync(DIST, previous);
  fs.renameSync(next, DIST);
  fs.rmSync(previous, { recursive: true, force: true });
}

function fingerprint() {
  const hash = createHash('sha256');
  const settings = [
    'package-lock.json',
    'tsconfig.json',
    'tsconfig.build.json',
    'ui/vite.config.js',
    'scripts/lib/bundle.vite.js',
  ];
  for (const file of [...settings, ...['services', 'ui/src', 'ui/static'].flatMap(sourcesUnder)]) {
    const { size, mtimeMs } = fs.statSync(path.join(ROOT, file));
    hash.update(`${file} ${size} ${mtimeMs}\n`);
  }
  return hash.digest('hex');
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
function sourcesUnder(folder) {
  return fs
    .readdirSync(path.join(ROOT, folder), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && !name.endsWith('.test.ts'))
    .flatMap((entry) => (entry.isDirectory() ? sourcesUnder(`${folder}/${entry.name}`) : `${folder}/${entry.name}`));
}

/**
 * Runs a command with the given Node first on PATH, and its output on stderr. If it is `quiet`, only its errors show.
 * @param {string} node
 * @param {string} command
 * @param {string[]} args
 * @param {{ cwd?: string, env?: Record<string, string>, quiet?: boolean }} [where]
 */
function run(node, command, args, { cwd = ROOT, env: extra, quiet } = {}) {
  const env = { ...process.env, ...extra, PATH: `${path.dirname(node)}${path.delimiter}${process.env.PATH}` };
  const { status, error } = spawnSync(command, args, { cwd, env, stdio: ['ignore', quiet ? 'ignore' : 2, 2] });
  if (status !== 0) throw new Error(`\`${command} ${args.join(' ')}\` failed${error ? `: ${error.message}` : '.'}`);
}
