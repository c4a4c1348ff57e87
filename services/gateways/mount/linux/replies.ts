/** What the kernel is answered, laid out as in `include/uapi/linux/fuse.h`. */
import type { Node } from '../nodes.ts';
import { BLOCK_UNIT, CACHE_SECONDS, IO_BYTES, modeOf, type roomIn } from '../stats.ts';
import { atimeOf, mtimeOf, timespecOf, type Time } from '../times.ts';

export const MOST_BYTES = 2 ** 20;
export const OPENED = { directIo: 1, noFlush: 32 };

const PROTOCOL = { major: 7, minor: 31 };
const CACHE_NANOSECONDS = CACHE_SECONDS * 1e9;
const ENTRY_BYTES = 128;
const MOST_IN_BACKGROUND = 16;
const FEATURES = Object.values({
  asyncRead: 1 << 0,
  atomicTruncate: 1 << 3,
  exportSupport: 1 << 4,
  bigWrites: 1 << 5,
  // Each read checks that the file's attributes are fresh, which is what ends reading from the page cache with the lease.
  autoInvalidateData: 1 << 12,
  readdirPlus: 1 << 13,
  asyncDirectIo: 1 << 15,
  parallelFolders: 1 << 18,
  maxPages: 1 << 22,
}).reduce((all, flag) => all | flag);

/** A node as the kernel is to see it. */
export interface Inode {
  node: Node;
  id: number;
  generation: number;
  uid: number;
  gid: number;
}

function zeros(length: number): Buffer {
  return Buffer.allocUnsafe(length).fill(0);
}

function put64(into: Buffer, at: number, value: number): void {
  into.writeUInt32LE(value >>> 0, at);
  into.writeInt32LE(Math.floor(value / 2 ** 32), at + 4);
}

function putTime(into: Buffer, at: number, index: number, time: Time): void {
  const { seconds, nanoseconds } = timespecOf(time);
  put64(into, at + 24 + 8 * index, seconds);
  into.writeUInt32LE(nanoseconds, at + 48 + 4 * index);
}

function putAttributes(into: Buffer, at: number, { node, id, uid, gid }: Inode): void {
  put64(into, at, id);
  put64(into, at + 8, node.size);
  put64(into, at + 16, Math.ceil(node.size / 512));
  putTime(into, at, 0, atimeOf(node));
  putTime(into, at, 1, mtimeOf(node));
  putTime(into, at, 2, { ms: node.ctime, nanos: 0 });
  into.writeUInt32LE(modeOf(node), at + 60);
  // One link tells `find` that a folder's count of links says nothing of its subfolders.
  into.writeUInt32LE(node.orphan ? 0 : 1, at + 64);
  into.writeUInt32LE(uid, at + 68);
  into.writeUInt32LE(gid, at + 72);
  into.writeUInt32LE(IO_BYTES, at + 80);
}

function putEntry(into: Buffer, inode: Inode): Buffer {
  put64(into, 0, inode.id);
  put64(into, 8, inode.generation);
  into.writeUInt32LE(CACHE_NANOSECONDS, 32);
  into.writeUInt32LE(CACHE_NANOSECONDS, 36);
  putAttributes(into, 40, inode);
  return into;
}

export function header(unique: bigint, errno: number, bodyBytes: number): Buffer {
  const bytes = Buffer.allocUnsafe(16);
  bytes.writeUInt32LE(16 + bodyBytes, 0);
  bytes.writeInt32LE(-errno, 4);
  bytes.writeBigUInt64LE(unique, 8);
  return bytes;
}

export function init(readAhead: number, offered: number): Buffer {
  const bytes = zeros(64);
  [PROTOCOL.major, PROTOCOL.minor, readAhead, offered & FEATURES].forEach((value, at) =>
    bytes.writeUInt32LE(value, 4 * at),
  );
  bytes.writeUInt16LE(MOST_IN_BACKGROUND, 16);
  bytes.writeUInt16LE(MOST_IN_BACKGROUND * 0.75, 18);
  bytes.writeUInt32LE(MOST_BYTES, 20);
  // Times are to the nanosecond.
  bytes.writeUInt32LE(1, 24);
  bytes.writeUInt16LE(MOST_BYTES / 4096, 28);
  return bytes;
}

export function entry(inode: Inode): Buffer {
  return putEntry(zeros(ENTRY_BYTES), inode);
}

export function attributes(inode: Inode): Buffer {
  const bytes = zeros(104);
  bytes.writeUInt32LE(CACHE_NANOSECONDS, 8);
  putAttributes(bytes, 16, inode);
  return bytes;
}

export function opened(fd: number, flags: number): Buffer {
  const bytes = zeros(16);
  put64(bytes, 0, fd);
  bytes.writeUInt32LE(flags, 8);
  return bytes;
}

/** Of a write, or of an extended attribute. */
export function size(count: number): Buffer {
  const bytes = zeros(8);
  bytes.writeUInt32LE(count);
  return bytes;
}

export function room({ blocks, free, files, freeFiles }: ReturnType<typeof roomIn>): Buffer {
  const bytes = zeros(80);
  [blocks, free, free, files, freeFiles].forEach((value, at) => put64(bytes, 8 * at, value));
  [BLOCK_UNIT, 255, BLOCK_UNIT].forEach((value, at) => bytes.writeUInt32LE(value, 40 + 4 * at));
  return bytes;
}

/** One name of a listing, which goes on at `next`. Without `withAttributes` the kernel looks it up when it needs to. */
export function listed(name: string, inode: Inode, next: number, withAttributes: boolean): Buffer {
  const length = Buffer.byteLength(name);
  const bytes = zeros(ENTRY_BYTES + 24 + 8 * Math.ceil(length / 8));
  if (withAttributes) putEntry(bytes, inode);
  put64(bytes, ENTRY_BYTES, inode.id);
  put64(bytes, ENTRY_BYTES + 8, next);
  bytes.writeUInt32LE(length, ENTRY_BYTES + 16);
  bytes.writeUInt32LE(modeOf(inode.node) >> 12, ENTRY_BYTES + 20);
  bytes.write(name, ENTRY_BYTES + 24);
  return bytes;
}
