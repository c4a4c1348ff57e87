/** A mount through libfuse, which names everything by its path. */
import { basename, dirname } from 'node:path/posix';
import { promisify } from 'node:util';
import Fuse from 'fuse-napi';
import { Errno, errnoOf } from './errno.ts';
import type { FileSystem } from './filesystem.ts';
import type { MountFuse } from './adapter.ts';
import type { Node } from './nodes.ts';
import { BLOCK_UNIT, CACHE_SECONDS, IO_BYTES, modeOf, roomIn, typeToMake } from './stats.ts';
import { atimeOf, mtimeOf, now, timeOf, timespecOf, type Time } from './times.ts';

const RENAME_NOREPLACE = 1;
/** libfuse gives this name to a file that is unlinked while it is open. */
const UNLINKED = /^\.fuse_hidden[\da-f]{16}$/;

type Done<Value> = (errno: number, value?: Value) => void;

function fail(error: unknown): number {
  if (error instanceof TypeError || error instanceof RangeError) console.error(error);
  return (Fuse as unknown as Record<string, number>)[errnoOf(error)] ?? Fuse.EIO;
}

function answer<Value>(done: Done<Value>, work: Promise<Value>): void {
  work.then(
    (value) => done(0, value),
    (error) => done(fail(error)),
  );
}

function finish(done: (errno: number) => void, work: Promise<unknown>): void {
  work.then(
    () => done(0),
    (error) => done(fail(error)),
  );
}

function count(done: (result: number) => void, work: Promise<number>): void {
  work.then(done, (error) => done(fail(error)));
}

function describe(node: Node): Fuse.Stats {
  return {
    mode: modeOf(node),
    uid: process.getuid?.() ?? 0,
    gid: process.getgid?.() ?? 0,
    size: node.size,
    nlink: 1,
    blocks: Math.ceil(node.size / 512),
    blksize: IO_BYTES,
    atime: timespecOf(atimeOf(node)),
    mtime: timespecOf(mtimeOf(node)),
    ctime: node.ctime,
  };
}

function given({ seconds, nanoseconds }: Fuse.Timespec): Time | undefined {
  if (nanoseconds === Fuse.UTIME_OMIT) return undefined;
  return nanoseconds === Fuse.UTIME_NOW ? now() : timeOf(Number(seconds), nanoseconds);
}

function operationsOf(fs: FileSystem): Fuse.OPERATIONS {
  const unlinked = new Map<string, Node>();
  const find = async (path: string | null): Promise<Node> => {
    if (!path || path === '/') return fs.stat(fs.tree.root);
    const node = unlinked.get(basename(path)) ?? (await at(path, (folder, name) => fs.lookUp(folder, name)));
    if (!node) throw new Errno('ENOENT');
    return node;
  };
  const on = <Value>(path: string | null, work: (node: Node) => Promise<Value>): Promise<Value> =>
    find(path).then(work);
  const at = <Value>(path: string, work: (folder: Node, name: string) => Promise<Value>): Promise<Value> =>
    on(dirname(path), (folder) => work(folder, basename(path)));
  const remove = (path: string): Promise<Node> => at(path, (folder, name) => fs.remove(folder, name));
  const rename = async (from: string, to: string, noReplace: boolean): Promise<void> => {
    if (UNLINKED.test(basename(to))) return void unlinked.set(basename(to), await remove(from));
    await fs.rename(await find(dirname(from)), basename(from), await find(dirname(to)), basename(to), noReplace);
  };
  const list = async (folder: Node): Promise<string[]> => {
    const children = await fs.children(folder);
    return ['.', '..', ...children.values().map(({ name }) => name)];
  };

  return {
    getattr: (path, done) => answer(done, find(path).then(describe)),
    fgetattr: (path, fd, done) => answer(done, (fd ? fs.statOpen(Number(fd)) : find(path)).then(describe)),
    readdir: (path, done) => answer(done, on(path, list)),
    readlink: (path, done) =>
      answer(
        done,
        on(path, (node) => fs.readLink(node)),
      ),
    statfs(_path, done) {
      const { blocks, free, files, freeFiles } = roomIn(fs.link.state);
      const [bsize, frsize] = [BLOCK_UNIT, BLOCK_UNIT];
      done(0, { bsize, frsize, blocks, bfree: free, bavail: free, files, ffree: freeFiles, namemax: 255 });
    },
    open: (path, flags, done) =>
      answer(
        done,
        on(path, async (node) => ({ fd: await fs.open(node, flags), directIO: node === fs.pending })),
      ),
    createWithFlags: (path, mode, flags, done) =>
      answer(
        done,
        at(path, async (folder, name) => (await fs.create(folder, name, mode, flags)).fd),
      ),
    read: (_path, fd, into, length, position, done) =>
      count(done, fs.read(Number(fd), into.subarray(0, length), Number(position))),
    write: (_path, fd, bytes, length, position, done) =>
      count(done, fs.write(Number(fd), bytes.subarray(0, length), Number(position))),
    truncate: (path, size, done) =>
      finish(
        done,
        on(path, (node) => fs.truncate(node, Number(size))),
      ),
    ftruncate: (_path, fd, size, done) =>
      finish(
        done,
        fs.statOpen(Number(fd)).then((node) => fs.truncate(node, Number(size), Number(fd))),
      ),
    flush: (_path, fd, done) => finish(done, fs.flush(Number(fd))),
    fsync: (_path, _dataOnly, fd, done) => finish(done, fs.fsync(Number(fd))),
    fsyncdir: (_path, _dataOnly, _fd, done) => finish(done, fs.fsync()),
    release: (_path, fd, done) => (fs.release(Number(fd)), done(0)),
    chmod: (path, mode, done) =>
      finish(
        done,
        on(path, (node) => fs.setAttributes(node, { mode })),
      ),
    utimensWithTimespec: (path, atime, mtime, done) =>
      finish(
        done,
        on(path, (node) => fs.setAttributes(node, { atime: given(atime), mtime: given(mtime) })),
      ),
    // The box keeps no owners. Failing would stop `tar` and `rsync -a` when they are run as root.
    chown: (_path, _uid, _gid, done) => done(0),
    mkdir: (path, mode, done) =>
      finish(
        done,
        at(path, (folder, name) => fs.makeFolder(folder, name, mode)),
      ),
    symlink: (target, path, done) =>
      finish(
        done,
        at(path, (folder, name) => fs.makeLink(folder, name, target)),
      ),
    unlink: (path, done) => (unlinked.delete(basename(path)) ? done(0) : finish(done, remove(path))),
    rmdir: (path, done) => finish(done, remove(path)),
    renameWithFlags: (from, to, flags, done) =>
      flags & ~RENAME_NOREPLACE ? done(Fuse.EINVAL) : finish(done, rename(from, to, flags === RENAME_NOREPLACE)),
    link: (_from, _to, done) => done(Fuse.EPERM),
    mknod(path, mode, _device, done) {
      const type = typeToMake(mode);
      if (!type) return done(Fuse.EPERM);
      finish(
        done,
        at(path, (folder, name) => fs.makeNode(folder, name, type, mode)),
      );
    },
  };
}

const mount: MountFuse = async (fs, { dir }, onGone) => {
  const fuse = new Fuse(
    dir,
    { ...operationsOf(fs), destroy: (done) => (onGone(), done(0)) },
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
    },
  );
  await promisify(fuse.mount.bind(fuse))();
  return {
    unmount() {
      // The library takes any unmounting that it did not wait for as a fault, and warns of it.
      process.removeAllListeners('warning');
      return promisify(Fuse.unmount.bind(Fuse))(dir);
    },
  };
};

export async function load(): Promise<MountFuse> {
  await Fuse.checkEnvironment();
  return mount;
}
