/** What the kernel asks, as `include/uapi/linux/fuse.h` lays it out from protocol 7.23 on, on a little-endian processor. */
import { Errno } from '../errno.ts';
import { now, timeOf, type Time } from '../times.ts';

export const HEADER_BYTES = 40;

export interface Header {
  /** The reply carries it back. */
  unique: bigint;
  /** Of the inode that it is about. */
  id: number;
}

export type Request =
  | { op: 'init'; minor: number; readAhead: number; flags: number }
  | { op: 'forget'; counts: [id: number, lookups: number][] }
  | { op: 'lookup' | 'remove' | 'removexattr'; name: string }
  | { op: 'getattr'; fd?: number }
  | { op: 'setattr'; fd?: number; size?: number; mode?: number; atime?: Time; mtime?: Time }
  | { op: 'symlink'; name: string; target: string }
  | { op: 'mknod' | 'mkdir'; name: string; mode: number }
  | { op: 'create'; name: string; mode: number; flags: number }
  | { op: 'rename'; name: string; folder: number; newName: string; flags: number }
  | { op: 'open'; flags: number }
  | { op: 'read' | 'readdir'; fd: number; position: number; size: number }
  | { op: 'write'; fd: number; position: number; bytes: Buffer }
  | { op: 'flush' | 'fsync' | 'release' | 'releasedir'; fd: number }
  | { op: 'setxattr'; name: string; value: Buffer }
  | { op: 'getxattr'; name: string; size: number }
  | { op: 'listxattr'; size: number }
  | { op: 'readlink' | 'statfs' | 'opendir' | 'fsyncdir' | 'link' | 'interrupt' };

const SET = { mode: 1, size: 8, atime: 16, mtime: 32, fd: 64, atimeNow: 128, mtimeNow: 256 };

function slice(body: Buffer, at: number, length: number): Buffer {
  if (at + length > body.length) throw new Errno('EINVAL');
  return body.subarray(at, at + length);
}

function u32(body: Buffer, at: number): number {
  if (at + 4 > body.length) throw new Errno('EINVAL');
  return body.readUInt32LE(at);
}

function u64(body: Buffer, at: number): number {
  return u32(body, at) + u32(body, at + 4) * 2 ** 32;
}

/** A size or a position. One that a number cannot hold exactly is past any file. */
function offset(body: Buffer, at: number): number {
  const value = u64(body, at);
  if (!Number.isSafeInteger(value)) throw new Errno('EFBIG');
  return value;
}

function time(body: Buffer, secondsAt: number, nanosecondsAt: number): Time {
  const seconds = u32(body, secondsAt) + (u32(body, secondsAt + 4) | 0) * 2 ** 32;
  return timeOf(seconds, u32(body, nanosecondsAt));
}

function endOfText(body: Buffer, at: number): number {
  const end = body.indexOf(0, at);
  if (end < 0) throw new Errno('EINVAL');
  return end;
}

function text(body: Buffer, at: number): string {
  return body.toString('utf8', at, endOfText(body, at));
}

function secondText(body: Buffer, at: number): string {
  return text(body, endOfText(body, at) + 1);
}

function setattr(body: Buffer): Request {
  const valid = u32(body, 0);
  // Truncating moves the mtime by itself.
  const mtimeNow = valid & SET.size ? undefined : now();
  return {
    op: 'setattr',
    fd: valid & SET.fd ? u64(body, 8) : undefined,
    size: valid & SET.size ? offset(body, 16) : undefined,
    mode: valid & SET.mode ? u32(body, 68) : undefined,
    atime: valid & SET.atimeNow ? now() : valid & SET.atime ? time(body, 32, 56) : undefined,
    mtime: valid & SET.mtimeNow ? mtimeNow : valid & SET.mtime ? time(body, 40, 60) : undefined,
  };
}

function rename(body: Buffer, flags: number, namesAt: number): Request {
  return { op: 'rename', folder: u64(body, 0), flags, name: text(body, namesAt), newName: secondText(body, namesAt) };
}

function forgetMany(body: Buffer): Request {
  const rows = slice(body, 8, 16 * u32(body, 0));
  const counts = Array.from({ length: rows.length / 16 }, (_, row): [number, number] => [
    u64(rows, 16 * row),
    u64(rows, 16 * row + 8),
  ]);
  return { op: 'forget', counts };
}

function setxattr(body: Buffer): Request {
  const value = Buffer.from(slice(body, endOfText(body, 8) + 1, u32(body, 0)));
  return { op: 'setxattr', name: text(body, 8), value };
}

/** By opcode. */
const DECODERS: Record<number, (body: Buffer, id: number) => Request> = {
  1: (body) => ({ op: 'lookup', name: text(body, 0) }),
  2: (body, id) => ({ op: 'forget', counts: [[id, u64(body, 0)]] }),
  3: (body) => ({ op: 'getattr', fd: u32(body, 0) & 1 ? u64(body, 8) : undefined }),
  4: setattr,
  5: () => ({ op: 'readlink' }),
  6: (body) => ({ op: 'symlink', name: text(body, 0), target: secondText(body, 0) }),
  8: (body) => ({ op: 'mknod', mode: u32(body, 0), name: text(body, 16) }),
  9: (body) => ({ op: 'mkdir', mode: u32(body, 0), name: text(body, 8) }),
  10: (body) => ({ op: 'remove', name: text(body, 0) }),
  11: (body) => ({ op: 'remove', name: text(body, 0) }),
  12: (body) => rename(body, 0, 8),
  13: () => ({ op: 'link' }),
  14: (body) => ({ op: 'open', flags: u32(body, 0) }),
  15: (body) => ({ op: 'read', fd: u64(body, 0), position: offset(body, 8), size: u32(body, 16) }),
  16: (body) => ({ op: 'write', fd: u64(body, 0), position: offset(body, 8), bytes: slice(body, 40, u32(body, 16)) }),
  17: () => ({ op: 'statfs' }),
  18: (body) => ({ op: 'release', fd: u64(body, 0) }),
  20: (body) => ({ op: 'fsync', fd: u64(body, 0) }),
  21: setxattr,
  22: (body) => ({ op: 'getxattr', size: u32(body, 0), name: text(body, 8) }),
  23: (body) => ({ op: 'listxattr', size: u32(body, 0) }),
  24: (body) => ({ op: 'removexattr', name: text(body, 0) }),
  25: (body) => ({ op: 'flush', fd: u64(body, 0) }),
  26: (body) => ({ op: 'init', minor: u32(body, 4), readAhead: u32(body, 8), flags: u32(body, 12) }),
  27: () => ({ op: 'opendir' }),
  29: (body) => ({ op: 'releasedir', fd: u64(body, 0) }),
  30: () => ({ op: 'fsyncdir' }),
  35: (body) => ({ op: 'create', flags: u32(body, 0), mode: u32(body, 4), name: text(body, 16) }),
  36: () => ({ op: 'interrupt' }),
  42: forgetMany,
  44: (body) => ({ op: 'readdir', fd: u64(body, 0), position: offset(body, 8), size: u32(body, 16) }),
  45: (body) => rename(body, u32(body, 8), 16),
};

export function headerOf(message: Buffer): Header {
  const id = u64(message, 16);
  return { unique: message.readBigUInt64LE(8), id };
}

/** Only a write's `bytes` still lie in the message. On ENOSYS the kernel does without a call, and never makes it again. */
export function requestOf(message: Buffer): Request {
  if (message.length < HEADER_BYTES) throw new Errno('EINVAL');
  const decode = DECODERS[u32(message, 4)];
  if (!decode) throw new Errno('ENOSYS');
  return decode(message.subarray(HEADER_BYTES), u64(message, 16));
}
