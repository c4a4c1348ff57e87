/** Puts a `FileSystem` behind libfuse. A process must never touch its own mount synchronously. */
import { constants } from 'node:fs';
import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import type Fuse from 'fuse-napi';
import { Errno, errnoOf } from './errno.ts';
import type { FileSystem } from './filesystem.ts';
import type { Node } from './nodes.ts';
import { withServedNames } from './served-names.ts';

export interface MountOptions {
  dir: string;
  /** For a share: the files seem to be this user's, Samba and Ganesha may enter, and extended attributes work. */
  servedAs?: number;
  /** Names are shown and taken as SMB carries them. */
  forSamba?: boolean;
}

const TYPES = { file: constants.S_IFREG, directory: constants.S_IFDIR, symlink: constants.S_IFLNK };
const RENAME_NOREPLACE = 1;
/** How long the kernel may go on without asking, and so how late another's change, or a revocation, can show. */
const CACHE_SECONDS = 0.25;

type Done<Value> = (errno: number, value?: Value) => void;

export class NoFuse extends Error {}

export async function loadFuse(): Promise<typeof Fuse> {
  try {
    const { default: loaded } = await import('fuse-napi');
    await loaded.checkEnvironment();
    return loaded;
  } catch (cause) {
    throw new NoFuse((cause as Error).message.split('\n')[0], { cause });
  }
}

function operationsOf(library: typeof Fuse, fs: FileSystem, uid: number, gid: number): Fuse.OPERATIONS {
  const fail = (error: unknown): number => {
    if (error instanceof TypeError || error instanceof RangeError) console.error(error);
    return (library as unknown as Record<string, number>)[errnoOf(error)] ?? library.EIO;
  };
  const answer = <Value>(done: Done<Value>, work: Promise<Value>): void =>
    void work.then(
      (value) => done(0, value),
      (error) => done(fail(error)),
    );
  const count = (done: (result: number) => void, work: Promise<number>): void =>
    void work.then(done, (error) => done(fail(error)));
  const describe = ({ type, mode, size, mtime, ctime }: Node): Fuse.Stats => ({
    mode: TYPES[type] | mode,
    uid,
    gid,
    size,
    nlink: 1,
    blocks: Math.ceil(size / 512),
    blksize: 2 ** 17,
    atime: mtime,
    mtime,
    ctime,
  });
  const opened = (path: string) => (fd: number) => ({ fd, directIO: path.startsWith('/.nas/') });
  const refuse = (...given: unknown[]): void => (given.at(-1) as Done<never>)(library.EPERM);

  return {
    getattr: (path, done) => answer(done, fs.stat(path ?? '/').then(describe)),
    fgetattr: (path, fd, done) => answer(done, (fd ? fs.statOpen(Number(fd)) : fs.stat(path ?? '/')).then(describe)),
    readdir: (path, done) =>
      answer(
        done,
        fs.list(path ?? '/').then((names) => ['.', '..', ...names]),
      ),
    readlink: (path, done) => answer(done, fs.readLink(path)),
    statfs(_path, done) {
      const { room_bytes, quota_bytes } = fs.link.state;
      const [blocks, free] = [Math.min(quota_bytes, 2 * room_bytes + 2 ** 30), room_bytes].map((bytes) =>
        Math.floor(bytes / 4096),
      );
      done(0, {
        bsize: 4096,
        frsize: 4096,
        blocks,
        bfree: free,
        bavail: free,
        files: 2 ** 31,
        ffree: 2 ** 30,
        namemax: 255,
      });
    },
    open: (path, flags, done) => answer(done, fs.open(path, flags).then(opened(path))),
    createWithFlags: (path, mode, flags, done) => answer(done, fs.create(path, mode, flags)),
    read: (path, fd, into, length, at, done) =>
      count(done, fs.read(path ?? '', Number(fd), into.subarray(0, length), Number(at))),
    write: (_path, fd, bytes, length, at, done) =>
      count(done, fs.write(Number(fd), bytes.subarray(0, length), Number(at))),
    truncate: (path, size, done) => answer(done, fs.truncate(path ?? '', Number(size))),
    ftruncate: (path, fd, size, done) => answer(done, fs.truncate(path ?? '', Number(size), Number(fd))),
    flush: (_path, fd, done) => answer(done, fs.flush(Number(fd))),
    fsync: (_path, _dataOnly, fd, done) => answer(done, fs.fsync(Number(fd))),
    fsyncdir: (_path, _dataOnly, _fd, done) => answer(done, fs.fsync()),
    release: (_path, fd, done) => (fs.release(Number(fd)), done(0)),
    chmod: (path, mode, done) => answer(done, fs.setAttributes(path ?? '', { mode: mode & 0o7777 })),
    utimensWithTimespec(path, _atime, { seconds, nanoseconds }, done) {
      if (nanoseconds === library.UTIME_OMIT) return done(0);
      const mtime =
        nanoseconds === library.UTIME_NOW ? Date.now() : Number(seconds) * 1000 + Math.floor(nanoseconds / 1e6);
      answer(done, fs.setAttributes(path ?? '', { mtime }));
    },
    // The box keeps no owners. Failing would stop `tar` and `rsync -a` when they are run as root.
    chown: (_path, _uid, _gid, done) => done(0),
    mkdir: (path, mode, done) => answer(done, fs.makeFolder(path, mode)),
    symlink: (target, path, done) => answer(done, fs.makeLink(path, target)),
    unlink: (path, done) => answer(done, fs.remove(path)),
    rmdir: (path, done) => answer(done, fs.remove(path)),
    renameWithFlags: (from, to, flags, done) =>
      flags & ~RENAME_NOREPLACE ? done(library.EINVAL) : answer(done, fs.rename(from, to, flags === RENAME_NOREPLACE)),
    link: refuse,
    mknod: refuse,
  };
}

/** Samba's macOS support needs these. They live in the mount's memory, and never reach the branch. */
function attributeOperations(library: typeof Fuse, fs: FileSystem): Fuse.CommonOperations {
  const on = <Value>(
    path: string,
    done: Done<Value>,
    work: (attributes: Map<string, Buffer>) => Value | undefined,
  ): void =>
    void fs
      .stat(path)
      .then((node) => work((node.attributes ??= new Map<string, Buffer>())))
      .then(
        (value) => (value === undefined ? done(library.ENODATA) : done(0, value)),
        (error) => done((library as unknown as Record<string, number>)[errnoOf(error)] ?? library.EIO),
      );
  return {
    // Ganesha fails every stat of a file system that calls ACLs unsupported, so they are merely absent.
    getxattr: (path, name, _position, done) =>
      name.startsWith('user.') ? on(path, done, (all) => all.get(name)) : done(library.ENODATA),
    listxattr: (path, done) => on(path, done, (all) => [...all.keys()]),
    removexattr: (path, name, done) => on(path, done, (all) => all.delete(name) || undefined),
    setxattr: (path, name, value, _position, _flags, done) =>
      on(path, done, (all) => {
        if (!name.startsWith('user.')) throw new Errno('ENOTSUP');
        if (all.size >= 64 && !all.has(name)) throw new Errno('ENOSPC');
        return all.set(name, value);
      }),
  };
}

/**
 * However this process ends, the mount goes if it no longer opens. libfuse's `auto_unmount` leaves it in place if it looks
 * while the process is still dying, and in some releases whenever the user is not root.
 */
function unmountAfterExit(dir: string): void {
  const script = 'read -r _; true <"$1" || fusermount3 -uz "$1"';
  spawn('/bin/sh', ['-c', script, 'sh', resolve(dir)], {
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  }).unref();
}

/** Resolves once it is mounted. `onGone` is called if somebody else unmounts it. */
export async function mountFuse(
  library: typeof Fuse,
  fs: FileSystem,
  { dir, servedAs, forSamba }: MountOptions,
  onGone: () => void,
): Promise<{ unmount(): Promise<void> }> {
  const [uid, gid] = [servedAs ?? process.getuid?.() ?? 0, servedAs ?? process.getgid?.() ?? 0];
  const operations = { ...operationsOf(library, fs, uid, gid), ...(servedAs && attributeOperations(library, fs)) };
  if (forSamba) Object.assign(operations, withServedNames(operations, fs.tree));
  // The library wants user_allow_other in /etc/fuse.conf even from root, to whom libfuse does not apply it.
  if (servedAs)
    Object.assign(library, { checkEnvironment: (_options: unknown, done: (error: null) => void) => done(null) });
  const fuse = new library(
    dir,
    { ...operations, destroy: (done) => (onGone(), done(0)) },
    {
      fsname: 'agent-nas',
      subtype: 'nas',
      defaultPermissions: true,
      force: true,
      maxConcurrency: 16,
      entryTimeout: CACHE_SECONDS,
      attrTimeout: CACHE_SECONDS,
      // Every wait in the file system has its own limit, and a large file may take long to deliver.
      timeout: false,
      ...(servedAs && { allowOther: true, noforget: true }),
    },
  );
  if (!servedAs && process.platform === 'linux') unmountAfterExit(dir);
  await promisify(fuse.mount.bind(fuse))();
  return {
    unmount() {
      // The library takes any unmounting that it did not wait for as a fault, and warns of it.
      process.removeAllListeners('warning');
      return promisify(library.unmount.bind(library))(dir);
    },
  };
}
