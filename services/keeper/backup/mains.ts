/** Each tree's main as it is now, and as a folder. */
import { join } from 'node:path';
import { command } from '../command.ts';
import { topOf, type Datasets } from '../datasets.ts';
import { mountAt } from '../mounted.ts';
import { folderAt } from './folders.ts';

export interface Main {
  tree: string;
  volume: string;
  /** With its @. */
  head: string;
}

export const treeOf = (pool: string, volume: string): string => `${topOf(pool)}/trees/${volume}`;

export async function mainsOf(datasets: Datasets): Promise<Main[]> {
  const names = await datasets.treeNames();
  return (await datasets.inventory()).flatMap(({ volume, fork, snapshots }) =>
    fork || snapshots.length === 0 ? [] : { tree: names.get(volume) ?? volume, volume, head: `@${snapshots.at(-1)}` },
  );
}

/** Gives the folder of a tree's files in one snapshot, which lasts until `undo` is disposed. */
export async function mountFiles(undo: AsyncDisposableStack, snapshot: string, dir: string): Promise<string> {
  await mountAt(undo, dir, () => command('mount', ['-t', 'zfs', '-o', 'ro,nosuid,nodev,noexec', snapshot, dir]));
  return folderAt(dir, 'files');
}

/** Shows each as a folder of `dir`. `datasetOf` says where a volume is. */
export async function mountMains(
  undo: AsyncDisposableStack,
  mains: Main[],
  dir: string,
  datasetOf: (volume: string) => string,
): Promise<string> {
  await mountAt(undo, dir, () => command('mount', ['-t', 'tmpfs', '-o', 'mode=700', 'trees', dir]));
  for (const { tree, volume, head } of mains) {
    const files = await mountFiles(undo, datasetOf(volume) + head, `${dir}-${volume}`);
    await mountAt(undo, join(dir, tree), (at) => command('mount', ['--bind', files, at]));
  }
  return dir;
}
