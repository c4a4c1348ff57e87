/** One run of a backup: sending what has changed, and then the proof, if that is due. */
import { hash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { zfsProperty } from '../command.ts';
import { topOf, type Datasets } from '../datasets.ts';
import { problemIn, type Report } from '../jobs.ts';
import { WORK } from '../mounted.ts';
import { KeeperError, type BackupProof } from '../../protocol/verbs.ts';
import { readBlocks } from './blocks.ts';
import { copyOf, sendBackup } from './full.ts';
import { mainsOf, mountMains, treeOf, type Main } from './mains.ts';
import type { Backup } from './register.ts';
import { Restic, TREES } from './restic.ts';
import { compareSample, drawSample, filesIn, type Reader } from './sample.ts';
import { isProofDue, isReadBackDue } from './schedule.ts';
import { verifyDisk } from './usb.ts';
import { ZfsHost, type Side } from './zfs-host.ts';

export interface Run {
  backup: Backup;
  target: Side | Restic;
  datasets: Datasets;
  box: string;
  startedAt: number;
  report: Report;
}

/** Gives what there is to note. A proof that fails is noted, and not thrown: the backup itself was made. */
export async function runBackup(run: Run, mustProve: boolean): Promise<Partial<Backup>> {
  const { backup, target, datasets, startedAt } = run;
  await using undo = new AsyncDisposableStack();
  datasets.beingCopied = true;
  undo.defer(() => void (datasets.beingCopied = false));
  const mains = await mainsOf(datasets);
  const { sent, hasChanged } =
    target instanceof Restic ? await sendFiles(run, target, mains) : await sendDatasets(run, target, mains);
  const isDue = mustProve || isProofDue(backup, startedAt, hasChanged);
  const proved = isDue ? await prove({ ...run, backup: { ...backup, sent } }, mains) : {};
  // A scrub takes hours, and needs none of the box's snapshots.
  await undo.disposeAsync();
  if (backup.kind === 'usb') {
    run.report({ stage: 'verifying', message: 'Verifying' });
    await verifyDisk(target as Side, backup.problem?.problem === 'backup_pulled');
  }
  return { sent, ...proved };
}

type Sending = Pick<Backup, 'sent'> & { hasChanged: boolean };

/** If no tree has changed, and the repository still has the last version, the pool is neither read nor written. */
async function sendFiles({ backup, datasets, box, report }: Run, restic: Restic, mains: Main[]): Promise<Sending> {
  const state = hash('sha256', JSON.stringify([datasets.id, mains]));
  const { sent, failure } = backup;
  if (!failure && sent?.state === state && (await restic.has(sent.version))) return { sent, hasChanged: false };
  await using undo = new AsyncDisposableStack();
  await mountMains(undo, mains, TREES, (volume) => treeOf(datasets.pool, volume));
  return { sent: { state, version: await restic.send({ box, tag: datasets.id }, report) }, hasChanged: true };
}

async function sendDatasets(
  { backup: { id, failure }, datasets, box, report }: Run,
  side: Side,
  mains: Main[],
): Promise<Sending> {
  return { hasChanged: await sendBackup(datasets.pool, side, { id, box, mains, isWhole: !failure }, report) };
}

/** After a failure the same sample is drawn again, so that luck cannot clear the alert. */
async function prove(run: Run, mains: Main[]): Promise<Partial<Backup>> {
  const { backup, target, startedAt: at, report } = run;
  const seed = backup.disproof?.seed ?? randomBytes(8).toString('hex');
  try {
    const proof = { at, ...(await compare(run, mains, seed)) };
    if (!(target instanceof Restic) || !isReadBackDue(backup, at)) return { proof, disproof: undefined };
    report({ stage: 'reading_back', message: 'Reading back a tenth of the backup' });
    const turns = backup.readBack?.turns ?? 0;
    if (!(await target.readBack(turns)))
      throw new KeeperError('unavailable', 'Some of its data is damaged or missing.', { problem: 'proof_damaged' });
    return { proof, disproof: undefined, readBack: { at, turns: turns + 1 } };
  } catch (error) {
    const problem = problemIn(error as Error);
    if (problem.problem === 'backup_pulled') throw error;
    return { disproof: { at, seed, failure: (error as Error).message, problem } };
  }
}

async function compare(run: Run, mains: Main[], seed: string): Promise<Omit<BackupProof, 'at'>> {
  const { backup, target, datasets, report } = run;
  await using undo = new AsyncDisposableStack();
  const own = (volume: string): string => treeOf(datasets.pool, volume);
  const pieces = await drawSample(await mountMains(undo, mains, TREES, own), seed);
  const asFiles = async (top: string): Promise<Omit<BackupProof, 'at'>> => ({
    ...(await compareSample(pieces, { original: filesIn(TREES), copy: filesIn(top) }, report)),
    as: 'files',
  });
  if (target instanceof Restic) return await asFiles(await target.uncached.mount(undo, backup.sent?.version ?? ''));

  const copied = (volume: string): string => copyOf(target, volume).dataset;
  const isEncrypted = (await zfsProperty(topOf(datasets.pool), 'encryption')) !== 'off';
  if (backup.kind === 'usb' && !isEncrypted)
    return await asFiles(await mountMains(undo, mains, join(WORK, 'copies'), copied));
  const guids = new Map<string, string | undefined>();
  for (const { volume, head } of mains) guids.set(volume, await zfsProperty(own(volume) + head, 'guid'));
  const blocksOn =
    (host: ZfsHost, datasetOf: (volume: string) => string): Reader =>
    (piece) => {
      const { volume = '', head = '' } = mains.find(({ tree }) => piece.path.startsWith(`${tree}/`)) ?? {};
      return readBlocks(host, { name: datasetOf(volume) + head, guid: guids.get(volume) ?? '', isEncrypted }, piece);
    };
  const readers = { original: blocksOn(new ZfsHost(), own), copy: blocksOn(target.host, copied) };
  return { ...(await compareSample(pieces, readers, report)), as: 'blocks' };
}
