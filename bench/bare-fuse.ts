/** Mounts a file system that keeps names and sizes and drops every byte: the most that any mount on fuse-napi can reach. */
import { constants } from 'node:fs';
import { basename, dirname } from 'node:path';
import Fuse from 'fuse-napi';

const entries = new Map([['/', { mode: constants.S_IFDIR | 0o755, size: 0, names: ['.', '..'] }]]);
const times = { atime: 0, mtime: 0, ctime: 0 };
const succeed = (...given: unknown[]): void => (given.at(-1) as (errno: number) => void)(0);

function add(path: string, mode: number): void {
  entries.set(path, { mode, size: 0, names: ['.', '..'] });
  entries.get(dirname(path))?.names.push(basename(path));
}

const operations: Fuse.OPERATIONS = {
  getattr(path, done) {
    const entry = entries.get(path ?? '/');
    return entry
      ? done(0, { mode: entry.mode, size: entry.size, uid: 0, gid: 0, nlink: 1, ...times })
      : done(Fuse.ENOENT);
  },
  readdir: (path, done) => done(0, entries.get(path ?? '/')?.names),
  mkdir: (path, mode, done) => (add(path, constants.S_IFDIR | mode), done(0)),
  create: (path, mode, done) => (add(path, constants.S_IFREG | mode), done(0, 1)),
  open: (_path, _flags, done) => done(0, 1),
  read: (path, _fd, _into, length, at, done) =>
    done(Math.max(0, Math.min(length, (entries.get(path ?? '')?.size ?? 0) - Number(at)))),
  write(path, _fd, _bytes, length, at, done) {
    const entry = entries.get(path ?? '');
    if (entry) entry.size = Math.max(entry.size, Number(at) + length);
    done(length);
  },
  flush: succeed,
  release: succeed,
  fsync: succeed,
  chmod: succeed,
  utimensWithTimespec: succeed,
  truncate: succeed,
};

const settings = { defaultPermissions: true, autoUnmount: true, entryTimeout: 0.25, attrTimeout: 0.25 };
new Fuse(process.argv[2] ?? '', operations, settings).mount((error) => {
  if (error) throw error;
});
// The library does not keep the process alive.
setInterval(() => undefined, 60_000);
