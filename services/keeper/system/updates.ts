/**
 * RAUC verifies a bundle and writes it to the idle slot, which then gets one start, on trial. It is kept when nasd has
 * opened the ledger. Until then nasd takes no write, so going back to the ledger's snapshot loses nothing.
 */
import { createWriteStream, existsSync, lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import type { Alerts } from '../alerts.ts';
import { command, start, zfsProperty } from '../command.ts';
import { topOf } from '../datasets.ts';
import type { Report } from '../jobs.ts';
import { mountAt, WORK } from '../mounted.ts';
import type { Pool } from '../pool.ts';
import type { Problem } from '../../protocol/problems.ts';
import { KeeperError, MOST_BUNDLE_BYTES, UPLOADED_BUNDLE, type Output, type Stage } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import { bootedSlot, choose, partition, type Slot } from './boot-choice.ts';

interface Trial {
  slot: Slot;
  version: string;
  /** Then an update that cannot open the pool is not healthy. */
  hadPool: boolean;
}

const TIMER = 'nas-trial.timer';
const REFUSALS: [RegExp, string, Problem][] = [
  [/compatible mismatch/i, 'it is for another board', { problem: 'update_board' }],
  [
    /certificate verify|self.signed|unable to get local issuer/i,
    "it is not signed with this box's key",
    { problem: 'update_foreign' },
  ],
  [
    /signature size|signature data is no valid|invalid bundle format|squashfs/i,
    'it is not a whole, signed bundle',
    { problem: 'update_incomplete' },
  ],
  [/signature|input\/output|verity|mount/i, 'it is damaged', { problem: 'update_damaged' }],
];

/** From what RAUC printed. */
export function refusal(said: string): KeeperError {
  const [, reason = 'it could not be installed', problem = { problem: 'update_failed' }] =
    REFUSALS.find(([pattern]) => pattern.test(said)) ?? [];
  const message = `The update was refused, because ${reason}. The box is unchanged. (${said})`;
  return new KeeperError('invalid', message, { ...problem, output: said });
}

/** From a line of `rauc install`. */
export function shareIn(line: string): number | undefined {
  const percent = /^ *(\d+)% /.exec(line)?.[1];
  return percent ? Math.min(Number(percent) / 100, 1) : undefined;
}

/** Why `rauc install` failed. It quotes the bundle, which anybody may have made. */
export function causeIn(stderr: string, stdout: string): string {
  return /LastError: (.*)/.exec(`${stderr}\n${stdout}`)?.[1]?.slice(0, 1000) ?? stderr.trim().slice(-500);
}

const ledgerSnapshot = (pool: string): string => `${topOf(pool)}/ledger@trial`;

async function setBootChoice(slot: Slot, trial?: Slot): Promise<void> {
  await using undo = new AsyncDisposableStack();
  const dir = await mountAt(undo, join(WORK, 'boot'), (at) => command('mount', ['-t', 'vfat', partition('boot'), at]));
  choose(join(dir, 'nas.env'), slot, trial);
}

export async function download(url: string, file: string, report: Report): Promise<void> {
  const response = await fetch(url).catch((error: Error) => {
    const output = (error.cause as Error | undefined)?.message ?? error.message;
    throw new KeeperError('unavailable', `The update's address does not answer (${output}).`, {
      problem: 'address_unanswered',
      output,
    });
  });
  const { body, status, headers } = response;
  if (!response.ok || !body)
    throw new KeeperError('unavailable', `The update's address answered ${status}.`, {
      problem: 'address_unanswered',
      output: `HTTP ${status}`,
    });
  const size = Number(headers.get('content-length'));
  await pipeline(
    async function* () {
      let done = 0;
      for await (const chunk of body as AsyncIterable<Uint8Array>) {
        if (Math.max(size, (done += chunk.length)) > MOST_BUNDLE_BYTES)
          throw new KeeperError('invalid', 'That is too large to be an update.', {
            problem: 'update_too_large',
            limit_bytes: MOST_BUNDLE_BYTES,
          });
        report({ stage: 'downloading', message: 'Downloading' }, size ? done / size : undefined);
        yield chunk;
      }
    },
    createWriteStream(file, { mode: 0o600 }),
  );
}

export class Updates {
  readonly #record: RecordFile<Pick<Output<'updates'>, 'url' | 'last'> & { trial?: Trial }>;
  readonly #pool: Pool;
  readonly #alerts: Alerts;
  readonly #slot = bootedSlot();
  readonly #bundle: string;
  /** While it exists, the timer restarts the box, whatever state the keeper is in. */
  readonly #marker: string;

  constructor(state: string, pool: Pool, alerts: Alerts) {
    this.#record = new RecordFile(join(state, 'updates.json'), {});
    [this.#pool, this.#alerts] = [pool, alerts];
    [this.#bundle, this.#marker] = [join(state, 'update.raucb'), join(state, 'on-trial')];
    rmSync(this.#bundle, { force: true });
    pool.preparations.push((name) => this.#prepare(name));
    const { trial } = this.#record.value;
    if (trial && !this.onTrial) this.#conclude(trial, false);
    if (!trial) rmSync(this.#marker, { force: true });
  }

  get onTrial(): boolean {
    return this.#record.value.trial?.slot === this.#slot;
  }

  describe(): Output<'updates'> {
    const { url, last } = this.#record.value;
    const board = /^compatible=agent-nas-(.+)$/m.exec(readFileSync('/etc/rauc/system.conf', 'utf8'))?.[1] ?? '';
    return { board, slot: this.#slot, url, last };
  }

  setUrl(url: string | undefined): void {
    this.#record.update({ url });
  }

  /** Checks that there is something to install, and gives the job that does it. The caller then restarts the box. */
  installer(from: 'upload' | 'url', url = this.#record.value.url): (report: Report) => Promise<Stage> {
    if (this.#record.value.trial)
      throw new KeeperError('exists', 'An update is installed, and the box has yet to start with it.', {
        problem: 'update_installed',
      });
    if (from === 'url' && !url)
      throw new KeeperError('invalid', 'No address for updates is set. Set one, or upload a bundle.', {
        problem: 'update_missing',
      });
    if (from === 'upload' && !existsSync(UPLOADED_BUNDLE))
      throw new KeeperError('invalid', 'No bundle has been uploaded.', { problem: 'update_missing' });
    return async (report) => {
      try {
        if (from === 'url') await download(url ?? '', this.#bundle, report);
        else renameSync(UPLOADED_BUNDLE, this.#bundle);
        if (!lstatSync(this.#bundle).isFile()) throw new Error('The bundle is not a file.');
        return await this.#install(report);
      } finally {
        rmSync(this.#bundle, { force: true });
      }
    };
  }

  /** nasd's migration of the ledger is making headway, so the trial's time starts again. */
  async extendTrial(): Promise<void> {
    if (this.onTrial) await command('systemctl', ['try-restart', '--no-block', TIMER]);
  }

  /** nasd is up, and has opened the ledger if it could. */
  async keep(hasLedger = false): Promise<void> {
    const { trial } = this.#record.value;
    const { state, holdup, isStarting } = this.#pool;
    if (!trial || !this.onTrial) return;
    if (isStarting && !hasLedger) return;
    // Late disks are no fault of the update, and that wait has an end.
    if (holdup?.reason === 'waiting') return this.extendTrial();
    // The owner may take days to unlock it, or to decide.
    if (state === 'locked' || holdup) return void (await command('systemctl', ['stop', TIMER]));
    // The pool may have come since nasd looked.
    if (!hasLedger && (trial.hadPool || state === 'online')) return;
    await setBootChoice(this.#slot);
    if (state === 'online') await command('zfs', ['destroy', ledgerSnapshot(this.#pool.name)], ['missing']);
    this.#conclude(trial, true);
  }

  async #install(report: Report): Promise<Stage> {
    const rauc = start('rauc', ['install', this.#bundle]);
    createInterface(rauc.stdout).on('line', (line) => {
      const share = shareIn(line);
      if (share !== undefined) report({ stage: 'installing', message: 'Installing' }, share);
    });
    const { failed, stderr = '', stdout = '' } = await rauc;
    if (failed) throw refusal(causeIn(stderr, stdout));
    const { version } = JSON.parse(await command('rauc', ['info', '--output-format=json', this.#bundle])) as Trial;
    const slot = this.#slot === 'a' ? 'b' : 'a';
    this.#record.update({ trial: { slot, version, hadPool: !['none', 'missing'].includes(this.#pool.state) } });
    writeFileSync(this.#marker, '', { flush: true });
    await setBootChoice(this.#slot, slot);
    return { stage: 'updated', version, message: `Version ${version} is installed. The box is restarting.` };
  }

  async #prepare(pool: string): Promise<void> {
    const snapshot = ledgerSnapshot(pool);
    if (this.onTrial) {
      await command('zfs', ['snapshot', snapshot], ['exists', 'missing']);
      await command('systemctl', ['start', '--no-block', TIMER]);
    } else if (await zfsProperty(snapshot, 'guid')) {
      await command('zfs', ['rollback', '-r', snapshot]);
      await command('zfs', ['destroy', snapshot]);
    }
  }

  #conclude({ version }: Trial, kept: boolean): void {
    const message = `Version ${version} did not start properly, so the box went back to the one before. Nothing was lost.`;
    this.#alerts.set('update', kept ? [] : [{ kind: 'update_undone', subject: version, message }]);
    this.#record.update({ trial: undefined, last: { version, kept, at: Date.now() } });
    rmSync(this.#marker, { force: true });
  }
}
