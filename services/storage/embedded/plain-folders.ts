import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Folders } from '../engine.ts';
import { each } from '../slices.ts';

/** Folders with no quota and no snapshots. */
export class PlainFolders implements Folders {
  readonly clones = false;
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  async make(volume: string): Promise<string> {
    await mkdir(join(this.#dir, volume), { recursive: true });
    return join(this.#dir, volume);
  }

  open(volume: string): Promise<string | undefined> {
    return Promise.resolve([join(this.#dir, volume)].find(existsSync));
  }

  async used(volume: string): Promise<number> {
    let bytes = 0;
    await each(await readdir(join(this.#dir, volume), { recursive: true }), async (name) => {
      // It may have been deleted since it was listed.
      bytes += 512 * ((await lstat(join(this.#dir, volume, name)).catch(() => undefined))?.blocks ?? 0);
    });
    return bytes;
  }

  limit(): Promise<void> {
    return Promise.resolve();
  }

  destroy(volume: string): Promise<void> {
    return rm(join(this.#dir, volume), { recursive: true, force: true });
  }
}
