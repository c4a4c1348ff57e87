/** One tree in one version of a backup, as a folder that can be browsed and imported from. */
import { join } from 'node:path';
import { poolStatus } from '../care/pool-status.ts';
import { command, zfsProperty } from '../command.ts';
import { topOf, type Datasets } from '../datasets.ts';
import { keyFrom, loadKey } from '../encryption.ts';
import type { Report } from '../jobs.ts';
import { WORK } from '../mounted.ts';
import { KeeperError, type BackupVersion } from '../../protocol/verbs.ts';
import { entriesAt, folderAt } from './folders.ts';
import { copyOf, readManifest, requirePassphrase, type Manifest } from './full.ts';
import { mountFiles, treeOf } from './mains.ts';
import { Restic } from './restic.ts';
import { fetchedOf } from './vault.ts';
import { copyDataset, ZfsHost, type Side } from './zfs-host.ts';

/** By default the newest version, and the tree `home` or else the first. */
export interface Wanted {
  version?: string;
  tree?: string;
  passphrase?: string;
}

export interface View {
  version: BackupVersion;
  /** Newest first. */
  versions: BackupVersion[];
  tree: string;
  trees: string[];
  /** Undefined if the version must be fetched first, which takes `fetchBytes`. */
  top?: string;
  fetchBytes?: number;
  isFetched?: boolean;
}

const here = new ZfsHost();
const VIEW = join(WORK, 'view');
/** A fetch leaves the pool this much. */
const SPARE_BYTES = 2 ** 29;

export function pickVersion(versions: BackupVersion[], wanted: string | undefined): BackupVersion {
  const found = versions.find(({ id }) => !wanted || wanted.startsWith(id) || id.startsWith(wanted));
  if (found) return found;
  if (!wanted) throw new KeeperError('missing', 'There is no finished backup there.', { problem: 'backup_empty' });
  throw new KeeperError('missing', 'The backup has no such version.', { problem: 'version_gone' });
}

export function pickTree(trees: string[], wanted: string | undefined): string {
  const found = trees.find((tree) => tree === (wanted ?? 'home')) ?? (wanted ? undefined : trees[0]);
  if (found) return found;
  throw new KeeperError('missing', `from_tree: the backup has no such tree. It has: ${trees.join(', ')}.`, {
    problem: 'backup_lacks',
    path: wanted ?? 'home',
  });
}

export async function viewFiles(
  undo: AsyncDisposableStack,
  restic: Restic,
  wanted: Wanted,
  at?: string,
): Promise<View> {
  const versions = await restic.versions();
  const version = pickVersion(versions, wanted.version);
  const all = await restic.mount(undo, version.id, at);
  const trees = (await entriesAt(all)).flatMap(({ name, type }) => (type === 'directory' ? name : []));
  const tree = pickTree(trees, wanted.tree);
  return { version, versions, tree, trees, top: await folderAt(all, tree) };
}

interface Found {
  view: View;
  manifest: Manifest;
  volume: string;
  guid: string;
}

/** A full backup does not name its trees, so those of other storage go by their volumes' ids. */
async function findSnapshot(side: Side, datasets: Datasets, wanted: Wanted): Promise<Found> {
  const manifest = await readManifest(side);
  if (!manifest) throw new KeeperError('missing', 'There is no finished backup there.', { problem: 'backup_empty' });
  const names = await datasets.treeNames();
  const volumes = Object.keys(manifest.heads).filter((part) => !['top', 'ledger'].includes(part));
  const trees = volumes.map((volume) => names.get(volume) ?? volume);
  const tree = pickTree(trees, wanted.tree);
  const volume = volumes[trees.indexOf(tree)] ?? '';
  const points = (await side.host.dated(copyOf(side, volume).dataset)).filter(({ name }) =>
    /^@[\da-f]{16}$/.test(name),
  );
  const versions = points.map(({ name, time }) => ({ id: name.slice(1), time, box: manifest.box })).reverse();
  const version = pickVersion(versions, wanted.version);
  const guid = points.find(({ name }) => name === `@${version.id}`)?.guid ?? '';
  return { view: { version, versions, tree, trees }, manifest, volume, guid };
}

/**
 * A disk is mounted where it is. Another host can only send a tree whole, so there the box's own snapshot stands in if it
 * is the very same one and the pool is undamaged. Any other must have been fetched.
 */
export async function viewDatasets(
  undo: AsyncDisposableStack,
  side: Side,
  { datasets, isDisk }: { datasets: Datasets; isDisk: boolean },
  wanted: Wanted,
): Promise<View> {
  const { view, manifest, volume, guid } = await findSnapshot(side, datasets, wanted);
  const at = `@${view.version.id}`;
  const [copy, own] = [copyOf(side, volume).dataset, treeOf(datasets.pool, volume)];
  const fetched = fetchedOf(topOf(datasets.pool));
  const holds = async (dataset: string): Promise<boolean> => (await zfsProperty(dataset + at, 'guid')) === guid;
  const unlocked = async (dataset: string): Promise<string> => {
    const { wrappedKey } = manifest;
    if (wrappedKey) await loadKey(dataset, await keyFrom(requirePassphrase(wanted.passphrase), wrappedKey));
    return mountFiles(undo, dataset + at, VIEW);
  };
  if (isDisk) return { ...view, top: await unlocked(copy) };
  if (await holds(fetched)) return { ...view, top: await unlocked(fetched), isFetched: true };
  if ((await holds(own)) && !(await poolStatus(datasets.pool)).damaged) {
    datasets.beingCopied = true;
    undo.defer(() => void (datasets.beingCopied = false));
    return { ...view, top: await mountFiles(undo, own + at, VIEW) };
  }
  return { ...view, fetchBytes: Number(await side.host.property(copy + at, 'referenced')) };
}

export async function dropFetched(pool: string): Promise<void> {
  await command('zfs', ['destroy', '-r', fetchedOf(topOf(pool))], ['missing']);
}

/** Copies the version to the pool, in place of any other. Run again, it resumes. */
export async function fetchVersion(side: Side, datasets: Datasets, wanted: Wanted, report: Report): Promise<void> {
  const { view, manifest, volume, guid } = await findSnapshot(side, datasets, wanted);
  const [from, last] = [copyOf(side, volume), `@${view.version.id}`];
  const to = { host: here, dataset: fetchedOf(topOf(datasets.pool)) };
  if ((await zfsProperty(to.dataset + last, 'guid')) === guid) return;
  const token = await zfsProperty(to.dataset, 'receive_resume_token');
  const begun = token ? (await side.host.start(['send', '-nP', '-t', token])).stdout : '';
  if (!begun?.includes(from.dataset + last)) await dropFetched(datasets.pool);
  const bytes = Number(await side.host.property(from.dataset + last, 'referenced'));
  const held = Number((await zfsProperty(to.dataset, 'used')) ?? 0);
  const free_bytes = Math.max(0, Number(await zfsProperty(topOf(datasets.pool), 'available')) + held - SPARE_BYTES);
  if (bytes > free_bytes)
    throw new KeeperError('no_space', 'The pool has no room for that version. Free some, and try again.', {
      problem: 'backup_no_room',
      bytes,
      free_bytes,
    });
  await copyDataset(from, to, { last, onlyLast: true, form: manifest.wrappedKey ? '-w' : '-Lc' }, (share) =>
    report({ stage: 'fetching_part', part: 1, parts: 1, message: 'Fetching the version' }, share),
  );
}
