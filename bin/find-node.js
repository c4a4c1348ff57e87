// Finds a Node that can run Agent NAS. This runs before there is one, so it keeps to Node 18 and has no dependencies.
// It never writes to stdout, which belongs to the command (`nas mcp`, `--json`).
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

/**
 * @typedef {{ version: string, build: string, sha256: string }} CondaPin
 * @typedef {{ package: string, version: string, integrity: string }} NpmPin
 * @typedef {{ conda: Record<string, CondaPin>, npm: Record<string, NpmPin> }} Pins
 * @typedef {{ name: string, tool: string, fetch: (folder: string) => void }} Source
 */

const MAJOR = 24;
const PLATFORM = `${process.platform}-${process.arch}`;
const WINDOWS = process.platform === 'win32';
const EXECUTABLE = path.join('bin', WINDOWS ? 'node.exe' : 'node');
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

/** The path of a Node 24 or later: the running one, or else a pinned one in the user's cache, fetched if need be. */
export function findNode() {
  if (parseInt(process.versions.node, 10) >= MAJOR) return process.execPath;

  const cache = cacheFolder();
  const sources = pinnedSources();
  const cached = sources.map(({ name }) => path.join(cache, name, EXECUTABLE)).find((node) => fs.existsSync(node));
  if (cached) return cached;

  say(`this is Node ${process.versions.node}, and Agent NAS needs Node ${MAJOR} or later.`);
  for (const source of sources.filter(({ tool }) => isOnPath(tool))) {
    say(`fetching ${source.name} with ${source.tool} into ${cache} (once).`);
    try {
      return install(source, cache);
    } catch (error) {
      say(messageOf(error));
    }
  }
  throw new Error(`could not fetch Node ${MAJOR} for ${PLATFORM}. Install it, put it on PATH, and try again.`);
}

/** @param {string} message */
export function say(message) {
  process.stderr.write(`nas: ${message}\n`);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

function cacheFolder() {
  const configured = process.env.XDG_CACHE_HOME;
  // The XDG specification says to ignore a relative path.
  return path.join(
    configured && path.isAbsolute(configured) ? configured : path.join(homedir(), '.cache'),
    'agent-nas',
  );
}

/** Best first: the npm packages are a third party's repackaging. */
function pinnedSources() {
  const pins = /** @type {Pins} */ (readJson(new URL('node-pins.json', import.meta.url)));
  const conda = pins.conda[PLATFORM];
  const npm = pins.npm[PLATFORM];
  /** @type {Source[]} */
  const sources = [];
  if (conda) {
    const name = `node-${conda.version}-${PLATFORM}-conda`;
    sources.push({ name, tool: 'micromamba', fetch: (folder) => fetchFromConda(conda, folder) });
  }
  if (npm) {
    const name = `node-${npm.version}-${PLATFORM}-npm`;
    sources.push({ name, tool: 'npm', fetch: (folder) => fetchFromNpm(npm, folder) });
  }
  return sources;
}

/**
 * Each attempt fills a folder of its own, and a link publishes it once it is checked, so nobody sees half a Node.
 * A rename would not do: a conda environment has its own path written into its files.
 * @param {Source} source
 * @param {string} cache
 */
function install(source, cache) {
  const link = path.join(cache, source.name);
  const node = path.join(link, EXECUTABLE);
  fs.mkdirSync(cache, { recursive: true });
  removeAbandonedAttempts(link);

  const attempt = fs.mkdtempSync(`${link}.`);
  const folder = path.join(attempt, 'node');
  try {
    source.fetch(folder);
    run(path.join(folder, EXECUTABLE), ['--version'], attempt);
    publish(folder, link);
  } finally {
    if (!isPublished(attempt, link)) fs.rmSync(attempt, { recursive: true, force: true });
  }
  return node;
}

/**
 * @param {string} folder
 * @param {string} link
 */
function publish(folder, link) {
  const usable = () => fs.existsSync(path.join(link, EXECUTABLE));
  // A cache cleaner may have taken the files and left the link.
  if (fs.lstatSync(link, { throwIfNoEntry: false }) && !usable()) fs.rmSync(link, { recursive: true, force: true });
  try {
    fs.symlinkSync(folder, link, 'junction');
  } catch (error) {
    // A concurrent fetch that finished first is as good as this one.
    if (!usable()) throw error;
  }
}

/**
 * @param {string} attempt
 * @param {string} link
 */
function isPublished(attempt, link) {
  return fs.existsSync(link) && path.basename(path.dirname(fs.realpathSync(link))) === path.basename(attempt);
}

/** @param {string} link */
function removeAbandonedAttempts(link) {
  for (const name of fs.readdirSync(path.dirname(link))) {
    const attempt = path.join(path.dirname(link), name);
    if (!attempt.startsWith(`${link}.`) || isPublished(attempt, link)) continue;
    const stat = fs.statSync(attempt, { throwIfNoEntry: false });
    if (stat && Date.now() - stat.mtimeMs > ABANDONED_AFTER_MS) fs.rmSync(attempt, { recursive: true, force: true });
  }
}

/**
 * @param {CondaPin} pin
 * @param {string} folder
 */
function fetchFromConda(pin, folder) {
  const spec = `nodejs=${pin.version}=${pin.build}`;
  const args = ['create', '--yes', '--quiet', '--prefix', folder, '-c', 'conda-forge', '--override-channels', spec];
  run('micromamba', args, path.dirname(folder));
  const record = path.join(folder, 'conda-meta', `nodejs-${pin.version}-${pin.build}.json`);
  checkHash(spec, /** @type {{ sha256?: string }} */ (readJson(record)).sha256, pin.sha256);
}

/**
 * @param {NpmPin} pin
 * @param {string} folder
 */
function fetchFromNpm(pin, folder) {
  const spec = `${pin.package}@${pin.version}`;
  const tarball = `${pin.package}-${pin.version}.tgz`;
  fs.mkdirSync(folder);
  run('npm', ['pack', '--ignore-scripts', '--loglevel=error', spec], folder);
  const bytes = fs.readFileSync(path.join(folder, tarball));
  checkHash(spec, `sha512-${createHash('sha512').update(bytes).digest('base64')}`, pin.integrity);
  run('tar', ['-xzf', tarball, '--no-same-owner', '--strip-components=1', 'package/bin'], folder);
  fs.rmSync(path.join(folder, tarball));
}

/**
 * @param {string} what
 * @param {string | undefined} actual
 * @param {string} pinned
 */
function checkHash(what, actual, pinned) {
  if (actual !== pinned) throw new Error(`refused ${what}: its hash is ${actual}, not the pinned ${pinned}.`);
}

/** @param {string} tool */
function isOnPath(tool) {
  return (process.env.PATH ?? '').split(path.delimiter).some((folder) => fs.existsSync(path.join(folder, tool)));
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {string} cwd
 */
function run(command, args, cwd) {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = WINDOWS && command === 'npm';
  const result = spawnSync(command, args, { cwd, shell, stdio: ['ignore', 'ignore', 'inherit'] });
  if (result.status === 0) return;
  throw new Error(`${command} failed (${result.error?.message ?? result.signal ?? `exit code ${result.status}`}).`);
}

/**
 * @param {string | URL} file
 * @returns {unknown}
 */
export function readJson(file) {
  return JSON.parse(fs.readFileSync(file, 'utf8'));
}
