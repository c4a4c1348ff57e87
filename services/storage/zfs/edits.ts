import { randomUUID } from 'node:crypto';
import { chmodSync, linkSync, lstatSync, lutimesSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Edit, Location } from '../engine.ts';

/** A volume keeps the owner's files under `files`, and what is on its way there under `staging`. */
export const FILES = 'files';
export const STAGING = 'staging';

/** The ledger has the exact mode. On disk nasd must stay able to read and replace each entry, and nothing is set-id. */
function stamp(path: string, edit: Exclude<Edit, { type: 'absent' }>): void {
  if (edit.type !== 'symlink') chmodSync(path, (edit.mode & 0o777) | (edit.type === 'file' ? 0o600 : 0o700));
  // As a string, since Node takes a negative number of seconds for the present.
  const seconds = String(edit.mtime / 1000 + 5e-7);
  lutimesSync(path, seconds, seconds);
}

/**
 * Applies a batch to a mounted volume, and returns the files and folders that must be synced to make it durable.
 * Every new file is first made ready in `staging`, a moved one as a second link, so none is lost between two names.
 */
export async function applyEdits(
  mount: string,
  edits: Edit[],
  copy: (from: Location, to: string) => Promise<void>,
): Promise<string[]> {
  const root = join(mount, FILES);
  const staging = join(mount, STAGING);
  const ready = new Map<Edit, string>();
  const ordered = edits.toSorted((a, b) => a.path.length - b.path.length);
  let steps = 0;
  const breathe = async (): Promise<void> => (++steps % 64 ? undefined : setImmediate());
  try {
    for (const edit of ordered) {
      if (edit.type !== 'file' && edit.type !== 'symlink') continue;
      const temporary = join(staging, randomUUID());
      ready.set(edit, temporary);
      if (edit.type === 'symlink') symlinkSync(edit.target, temporary);
      else if ('moved' in edit.source) linkSync(root + edit.source.moved, temporary);
      else if ('copy' in edit.source) await copy(edit.source.copy, temporary);
      else if (dirname(edit.source.staged.place) === staging) renameSync(edit.source.staged.place, temporary);
      else await copyFile(edit.source.staged.place, temporary);
      stamp(temporary, edit);
      await breathe();
    }

    // What lay beneath these went with them. Looking for it now could follow a link.
    const cleared = new Set<string>();
    const touched = new Set<string>();
    for (const edit of ordered) {
      if (edit.type === 'absent') continue;
      const path = root + edit.path;
      const existing = lstatSync(path, { throwIfNoEntry: false });
      const retyped = existing && existing.isDirectory() !== (edit.type === 'directory');
      if (retyped) await rm(path, { recursive: true });
      const temporary = ready.get(edit);
      if (temporary) renameSync(temporary, path);
      else if (!existing || retyped) mkdirSync(path);
      // Renaming a file onto another link to itself leaves both.
      if (temporary && existing) rmSync(temporary, { force: true });
      ready.delete(edit);
      if (temporary) cleared.add(edit.path);
      if (edit.type !== 'symlink') touched.add(path);
      touched.add(dirname(path));
      await breathe();
    }
    for (const { type, path } of ordered) {
      if (type !== 'absent' || ancestors(path).some((ancestor) => cleared.has(ancestor))) continue;
      await rm(root + path, { recursive: true, force: true });
      cleared.add(path);
      touched.add(dirname(root + path));
    }
    for (const edit of ordered) if (edit.type === 'directory') stamp(root + edit.path, edit);
    return [...touched];
  } finally {
    for (const temporary of ready.values()) rmSync(temporary, { force: true });
  }
}

function ancestors(path: string): string[] {
  return [...path.matchAll(/(?<=.)\//gs)].map(({ index }) => path.slice(0, index));
}
