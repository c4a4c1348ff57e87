/** Puts a `FileSystem` behind the kernel. A process must never touch its own mount synchronously. */
import type { FileSystem } from './filesystem.ts';

export interface MountOptions {
  dir: string;
  /** For a share: the files seem to be this user's, Samba and Ganesha may enter, and extended attributes work. */
  servedAs?: number;
  /** Names are shown and taken as SMB carries them. */
  forSamba?: boolean;
}

/** Resolves once it is mounted. `onGone` is called if somebody else unmounts it. */
export type MountFuse = (
  fs: FileSystem,
  options: MountOptions,
  onGone: () => void,
) => Promise<{ unmount(): Promise<void> }>;
