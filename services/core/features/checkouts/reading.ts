import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { digest, readQuietly } from '../../../storage/files.ts';
import { HEAD_BYTES } from '../../formats/kinds.ts';
import { unlessGone } from './disk.ts';
import { isUnchanged, type Row } from './inventory.ts';
import type { Site } from './site.ts';

/** A file's times advance in the kernel's ticks. A write in the tick of the last one leaves no sign. */
const TICK_MS = 20;

/** What `read` makes of a file that stays as its row has it all the while. One that does not is looked at again. */
export async function steadily<Result>(
  { inventory, disk, watcher }: Site,
  row: Row,
  read: (file: string) => Promise<Result>,
): Promise<Result | undefined> {
  const path = inventory.pathOf(row);
  if (path === undefined || row.parent === null) return undefined;
  if (Math.abs(Date.now() - row.ctime) < TICK_MS) await setTimeout(TICK_MS);
  const result = isUnchanged(row, disk.find(path)) ? await read(disk.file(path)).catch(unlessGone) : undefined;
  if (result !== undefined && isUnchanged(row, disk.find(path))) return result;
  watcher.hint(row.parent, row.name);
  return undefined;
}

/** Whether the row has its hash now. */
export async function hashOf(site: Site, row: Row): Promise<boolean> {
  const found = row.hash ? undefined : await steadily(site, row, async (file) => digest(await readQuietly(file)));
  if (found) site.inventory.update(row, { hash: found.hash });
  return row.hash !== null;
}

export function headOf(site: Site, row: Row): Promise<Buffer | undefined> {
  return steadily(site, row, async (file) => buffer(await readQuietly(file, { start: 0, end: HEAD_BYTES - 1 })));
}
