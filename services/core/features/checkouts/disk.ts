import { lstatSync, mkdirSync, writeFileSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { sync } from '../../../storage/files.ts';
import { isLitter } from '../../base/paths.ts';
import { seenIn, type Row, type Seen } from './inventory.ts';

/**
 * Beside the shared `files`: what is on its way in, what has just been replaced, the witnesses of unread files, and the
 * bases that main does not have.
 */
const ROOMS = ['incoming', 'retired', 'unread', 'bases'] as const;
/** Past this many, one sync of the file system is quicker than one of each. */
const MOST_SYNCS = 32;

export type Found = Seen & Pick<Row, 'type'>;

/** Only a missing file is absent. Any other failure must not read as a deletion. */
export function statOf(file: string): Stats | undefined {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A checkout's volume. Paths are as `Inventory` gives them. */
export class Disk {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
  }

  file(path: string): string {
    return join(this.dir, 'files') + path;
  }

  room(room: (typeof ROOMS)[number], name = ''): string {
    return join(this.dir, room, name);
  }

  /** Litter stays in the share, and links and devices are never followed or taken. */
  find(path: string): Found | undefined {
    const stats = statOf(this.file(path));
    if (stats?.isDirectory()) return { ...seenIn(stats), type: 'directory' };
    return stats?.isFile() && !isLitter(path.slice(path.lastIndexOf('/') + 1))
      ? { ...seenIn(stats), type: 'file' }
      : undefined;
  }

  bears(marker: string): boolean {
    return statOf(join(this.dir, marker)) !== undefined && this.find('') !== undefined;
  }

  async prepare(marker: string): Promise<void> {
    for (const folder of [this.file(''), ...ROOMS.map((room) => this.room(room))])
      mkdirSync(folder, { recursive: true });
    writeFileSync(join(this.dir, marker), 'Agent NAS keeps the folder "files" in step only while this file is here.\n');
    await this.flush([join(this.dir, marker)]);
  }

  /**
   * Makes these files, and their names, outlast a power cut. That must come before the ledger says that they are there,
   * or their loss would read as the person's doing.
   */
  async flush(files: string[]): Promise<void> {
    const all = new Set([...files, ...files.map((file) => dirname(file))]);
    if (all.size > MOST_SYNCS) await execa('sync', ['--file-system', this.dir]);
    else for (const file of all) if (statOf(file)) await sync(file).catch(unlessGone);
  }
}

export function unlessGone(error: unknown): undefined {
  if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
  throw error;
}
