import pMap from 'p-map';
import { childOf } from '#lib/format.ts';
import type { Item } from './items.ts';

const OPEN_AT_ONCE = 32;

/** A reader gives 100 entries at a time, and then none. */
async function childrenOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const more = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (more.length === 0) return children;
    children.push(...more);
  }
}

async function itemsAt(entry: FileSystemEntry | File, folder: string, signal: AbortSignal): Promise<Item[]> {
  signal.throwIfAborted();
  const path = childOf(folder, entry.name);
  if (entry instanceof File) return [{ path, file: entry, status: 'unchecked' }];
  const opening = entry.isDirectory
    ? childrenOf(entry as FileSystemDirectoryEntry)
    : new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
  const opened = await opening.catch(() => undefined);
  if (!opened) return [{ path, status: 'skipped', reason: 'unreadable' }];
  if (opened instanceof File) return [{ path, file: opened, status: 'unchecked' }];
  const inside = await pMap(opened, (child) => itemsAt(child, path, signal), { concurrency: OPEN_AT_ONCE });
  return [{ path, status: 'unchecked' }, ...inside.flat()];
}

/** What another page or program drags has no entry on a disk, and is only a file. */
export function entriesOf({ items }: DataTransfer): (FileSystemEntry | File)[] {
  return [...items].flatMap((item) => item.webkitGetAsEntry() ?? item.getAsFile() ?? []);
}

/** Each folder comes before what it holds. */
export async function itemsOf(
  entries: (FileSystemEntry | File)[],
  folder: string,
  signal: AbortSignal,
): Promise<Item[]> {
  return (await pMap(entries, (entry) => itemsAt(entry, folder, signal), { concurrency: OPEN_AT_ONCE })).flat();
}
