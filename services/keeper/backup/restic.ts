/** Main's current files, in an encrypted restic repository. Each tree is a folder at the top of a snapshot. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { command, outputOf, problemFrom, start, type Child } from '../command.ts';
import { topOf, type Datasets } from '../datasets.ts';
import { runImport, type Importer } from '../intake/import.ts';
import type { Report } from '../jobs.ts';
import { mountAt, WORK } from '../mounted.ts';
import { KeeperError, type Door, type Output, type Stage } from '../../protocol/verbs.ts';

const TREES = join(WORK, 'trees');
const NO_REPOSITORY = 10;
const KEEP = ['--keep-last=3', '--keep-daily=14', '--keep-weekly=8', '--keep-monthly=12'];

export class Restic {
  readonly #env: Record<string, string>;
  readonly #options: string[];

  /** `env` names the repository, and holds its secrets. */
  constructor(env: Record<string, string>, options: string[] = []) {
    this.#env = { ...env, RESTIC_CACHE_DIR: '/var/cache/agent-nas-keeper/restic', RESTIC_PROGRESS_FPS: '0.5' };
    this.#options = options;
  }

  /** Makes the repository, unless it is there. */
  async prepare(): Promise<void> {
    const probe = this.#start(['cat', 'config']);
    // Whatever the cause, it would go on trying for a quarter of an hour.
    let cause: string | undefined;
    createInterface(probe.stderr).on('line', (line) => {
      cause ??= /retrying after \S+ (.+)/.exec(line)?.[1];
      if (cause) probe.kill();
    });
    const patience = globalThis.setTimeout(() => probe.kill(), 90_000);
    const result = await probe.finally(() => clearTimeout(patience));
    if (cause) throw new KeeperError('unavailable', cause, problemFrom(cause));
    if (result.exitCode === NO_REPOSITORY) await this.#run('init');
    else outputOf(result);
  }

  /** Newest first. */
  async versions(): Promise<Required<Output<'backupVersions'>[number]>[]> {
    const all = JSON.parse(await this.#run('snapshots', '--json', '--no-lock', `--path=${TREES}`)) as {
      short_id: string;
      time: string;
      hostname: string;
    }[];
    return all
      .map(({ short_id, time, hostname }) => ({ id: short_id, time: Date.parse(time), box: hostname }))
      .sort((a, b) => b.time - a.time);
  }

  async send(datasets: Datasets, box: string, report: Report): Promise<void> {
    await using undo = new AsyncDisposableStack();
    const names = await datasets.treeNames();
    await mountAt(undo, TREES, (dir) => command('mount', ['-t', 'tmpfs', '-o', 'mode=700', 'trees', dir]));
    for (const { volume, fork, snapshots } of await datasets.inventory()) {
      if (fork || snapshots.length === 0) continue;
      const name = names.get(volume) ?? volume;
      const head = `${topOf(datasets.pool)}/trees/${volume}@${snapshots.at(-1)}`;
      const whole = await mountAt(undo, join(WORK, volume), (dir) =>
        command('mount', ['-t', 'zfs', '-o', 'ro', head, dir]),
      );
      await mountAt(undo, join(TREES, name), (dir) => command('mount', ['--bind', join(whole, 'files'), dir]));
    }
    await this.#run('unlock');
    // The tag keeps one pool's snapshots from pushing out those of another.
    const own = `--tag=${datasets.id}`;
    const child = this.#start(['backup', '--json', `--host=${box}`, own, '--group-by=tags', TREES], true);
    createInterface(child.stdout).on('line', (line) => {
      const share = /"percent_done":([\d.e-]+)/.exec(line)?.[1];
      if (share) report({ stage: 'sending', message: 'Sending the files' }, Number(share));
    });
    outputOf(await child);
    report({ stage: 'pruning', message: 'Dropping old versions' });
    await this.#run('forget', own, '--group-by=tags', '--prune', ...KEEP);
    report({ stage: 'verifying', message: 'Verifying' });
    await this.#run('check', '--with-cache', '--read-data-subset=5%');
  }

  /** The files arrive by merge, straight from the repository, so they need no room twice. */
  async restore(version: string | undefined, importer: Importer, door: Door, report: Report): Promise<Stage> {
    const found = (await this.versions()).find(({ id }) => !version || version.startsWith(id));
    if (!found) throw new KeeperError('missing', 'The backup has no such version.', { problem: 'version_gone' });
    await using undo = new AsyncDisposableStack();
    const dir = await mountAt(undo, join(WORK, 'restic'), async (at) => {
      const child = this.#start(['mount', '--no-lock', '--owner-root', at]);
      undo.defer(async () => void (child.kill('SIGINT'), await child));
      while (!(await readdir(at)).includes('ids')) {
        const ended = await Promise.race([child, setTimeout(500)]);
        if (ended) throw new Error(outputOf(ended));
      }
    });
    const top = join(dir, 'ids', found.id, TREES);
    const outcomes = [];
    let [imported, unchanged] = [0, 0];
    for (const tree of await readdir(top)) {
      const order = { door, folder: join(top, tree), tree, into: '/', makeTree: true };
      const outcome = await runImport(importer, order, report);
      outcomes.push(`${tree}: ${outcome.message}`);
      imported += outcome.imported;
      unchanged += outcome.unchanged;
    }
    return { stage: 'imported', imported, unchanged, message: outcomes.join(' ') };
  }

  #start(args: string[], streaming?: true): Child {
    return start('restic', [...this.#options, ...args], { env: this.#env, streaming });
  }

  async #run(...args: string[]): Promise<string> {
    return outputOf(await this.#start(args));
  }
}
