/** Main's current files, in an encrypted restic repository. Each tree is a folder at the top of a snapshot. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { outputOf, problemFrom, start, type Child } from '../command.ts';
import type { Report } from '../jobs.ts';
import { mountAt, WORK } from '../mounted.ts';
import { KeeperError, type BackupVersion } from '../../protocol/verbs.ts';
import { folderAt } from './folders.ts';

export const TREES = join(WORK, 'trees');
/** A check reads back one of this many parts. */
export const PARTS = 10;
const NO_REPOSITORY = 10;
const KEEP = ['--keep-last=3', '--keep-daily=14', '--keep-weekly=8', '--keep-monthly=12'];
/** Each mount of a snapshot is a new device, and with its id restic would store every folder anew. */
const ENV = { RESTIC_FEATURES: 'device-id-for-hardlinks', RESTIC_PROGRESS_FPS: '0.5' };

interface Settings {
  /** It names the repository, and holds its secrets. */
  env: Record<string, string>;
  options?: string[];
  cache?: string;
  /** The folder that is backed up. */
  source?: string;
}

/** From a line of `restic backup --json`. */
export function progressIn(line: string): { share?: number; version?: string } {
  const share = Number(/"percent_done":([\d.e-]+)/.exec(line)?.[1]);
  const version = /^\{"message_type":"summary".*"snapshot_id":"(\w+)"/.exec(line)?.[1];
  return { share: share >= 0 ? Math.min(share, 1) : undefined, version };
}

/** Whoever holds the repository's key chose the time and the host, and restic leaves out a host that is empty. */
const snapshots = z.array(
  z.object({
    short_id: z.string().regex(/^[\da-f]{8}$/),
    time: z.string().transform(Date.parse).pipe(z.number()),
    hostname: z.string().default(''),
  }),
);

/** From `restic snapshots --json`, newest first. */
export function versionsIn(listed: string): BackupVersion[] {
  try {
    return snapshots
      .parse(JSON.parse(listed))
      .map(({ short_id, time, hostname }) => ({ id: short_id, time, box: hostname }))
      .sort((a, b) => b.time - a.time);
  } catch {
    throw new KeeperError('unavailable', "restic's list of versions cannot be read.", { problem: 'backup_unreadable' });
  }
}

export class Restic {
  readonly #settings: Settings;
  readonly #source: string;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#source = settings.source ?? TREES;
  }

  /** It reads everything from the repository, as a new box would, and writes nothing to the pool. */
  get uncached(): Restic {
    return new Restic({ ...this.#settings, cache: undefined });
  }

  /** Makes the repository, unless it is there. */
  async prepare(): Promise<void> {
    const result = await this.#impatiently('cat', 'config');
    if (result.exitCode === NO_REPOSITORY) await this.#run('init');
    else outputOf(result);
  }

  /** Newest first. */
  async versions(): Promise<BackupVersion[]> {
    const listed = outputOf(await this.#impatiently('snapshots', '--json', '--no-lock', `--path=${this.#source}`));
    return versionsIn(listed);
  }

  async has(version: string): Promise<boolean> {
    return (await this.uncached.#run('list', 'snapshots', '--no-lock')).includes(version);
  }

  /** The tag keeps one pool's snapshots from pushing out those of another. Gives the version that it made. */
  async send({ box, tag }: { box: string; tag: string }, report: Report): Promise<string> {
    await this.#run('unlock');
    const own = [`--tag=${tag}`, '--group-by=tags'];
    const child = this.#start(['backup', '--json', `--host=${box}`, ...own, this.#source], true);
    let version = '';
    createInterface(child.stdout).on('line', (line) => {
      const said = progressIn(line);
      if (said.share !== undefined) report({ stage: 'sending', message: 'Sending the files' }, said.share);
      version = said.version ?? version;
    });
    outputOf(await child);
    if (!version) throw new Error('restic did not say which snapshot it made.');
    report({ stage: 'pruning', message: 'Dropping old versions' });
    await this.#run('forget', ...own, '--prune', ...KEEP);
    report({ stage: 'verifying', message: 'Verifying' });
    await this.#run('check', '--with-cache');
    return version;
  }

  /** Reads the part whose turn it is, and gives whether that was sound. A pack's name says which part it is in. */
  async readBack(turn: number): Promise<boolean> {
    await this.#run('unlock');
    const result = await this.#start(['check', '--with-cache', `--read-data-subset=${(turn % PARTS) + 1}/${PARTS}`]);
    if (result.stderr?.includes('repository contains errors')) return false;
    outputOf(result);
    return true;
  }

  /** Gives the folder of the version's trees, which lasts until `undo` is disposed. Files are fetched as they are read. */
  async mount(undo: AsyncDisposableStack, version: string, dir = join(WORK, 'restic')): Promise<string> {
    await mountAt(undo, dir, async () => {
      const child = this.#start(['mount', '--no-lock', '--owner-root', dir]);
      undo.defer(async () => void (child.kill('SIGINT'), await child));
      while (!readFileSync('/proc/self/mounts', 'utf8').includes(` ${dir} fuse`)) {
        const ended = await Promise.race([child, setTimeout(200)]);
        if (ended) throw new Error(outputOf(ended));
      }
    });
    return folderAt(join(dir, 'ids', version.slice(0, 8)), this.#source);
  }

  /** Whatever the cause, restic would go on trying for a quarter of an hour. */
  async #impatiently(...args: string[]): Promise<Awaited<Child>> {
    const child = this.#start(args);
    let cause: string | undefined;
    createInterface(child.stderr).on('line', (line) => {
      cause ??= /retrying after \S+ (.+)/.exec(line)?.[1];
      if (cause) child.kill();
    });
    const patience = globalThis.setTimeout(() => child.kill(), 90_000);
    const result = await child.finally(() => clearTimeout(patience));
    if (cause) throw new KeeperError('unavailable', cause, problemFrom(cause));
    return result;
  }

  #start(args: string[], streaming?: true): Child {
    const { env, options = [], cache } = this.#settings;
    const caching = cache ? `--cache-dir=${cache}` : '--no-cache';
    return start('restic', [...options, caching, ...args], { env: { ...env, ...ENV }, streaming });
  }

  async #run(...args: string[]): Promise<string> {
    return outputOf(await this.#start(args));
  }
}
