/** What `stat` and `statfs` show. */
import { constants } from 'node:fs';
import type { State } from './link.ts';
import type { Node } from './nodes.ts';

/** How long the kernel may go on without asking, and so how late another's change, or a revocation, can show. */
export const CACHE_SECONDS = 0.25;
export const IO_BYTES = 2 ** 17;
export const BLOCK_UNIT = 4096;

const TYPES = {
  file: constants.S_IFREG,
  directory: constants.S_IFDIR,
  symlink: constants.S_IFLNK,
  socket: constants.S_IFSOCK,
  fifo: constants.S_IFIFO,
};

export function modeOf({ type, mode }: Node): number {
  return TYPES[type] | mode;
}

/** What `mknod` may make. */
export function typeToMake(mode: number): 'file' | 'socket' | 'fifo' | undefined {
  return (['file', 'socket', 'fifo'] as const).find((type) => TYPES[type] === (mode & constants.S_IFMT));
}

export function roomIn({ room_bytes, quota_bytes }: State): Record<'blocks' | 'free' | 'files' | 'freeFiles', number> {
  return {
    blocks: Math.floor(Math.min(quota_bytes, 2 * room_bytes + 2 ** 30) / BLOCK_UNIT),
    free: Math.floor(room_bytes / BLOCK_UNIT),
    files: 2 ** 31,
    freeFiles: 2 ** 30,
  };
}
