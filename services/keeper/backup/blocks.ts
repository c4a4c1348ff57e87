/**
 * Reading one stretch of one file from a ZFS snapshot that cannot be mounted, being on another host or encrypted. A
 * resume token tells `zfs send` at which object and offset to start, and a file's object is its inode. The stream is
 * what a restore would receive, and it is raw if the snapshot is encrypted, so no key is needed on either side.
 */
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import type { Piece, Reading } from './sample.ts';
import type { ZfsHost } from './zfs-host.ts';

/** OpenZFS's dmu_replay_record_t, in include/sys/zfs_ioctl.h. */
const HEADER_BYTES = 312;
const [BEGIN, OBJECT, WRITE, END, SPILL] = [0, 1, 3, 5, 7];
const MOST_PAYLOAD_BYTES = 2 ** 24;

const padded = (length: number): number => Math.ceil(length / 8) * 8;

/** An nvpair, in the native encoding. `true` is a flag. */
function pairOf([name, value]: [string, string | bigint | true]): Buffer {
  const [type, size] = value === true ? [1, 0] : typeof value === 'bigint' ? [8, 8] : [9, value.length + 1];
  const valueAt = padded(16 + name.length + 1);
  const pair = Buffer.alloc(valueAt + padded(size));
  pair.writeInt32LE(pair.length, 0);
  pair.writeInt16LE(name.length + 1, 4);
  pair.writeInt32LE(Number(value !== true), 8);
  pair.writeInt32LE(type, 12);
  pair.write(name, 16);
  if (typeof value === 'bigint') pair.writeBigUInt64LE(value, valueAt);
  else if (value !== true) pair.write(value, valueAt);
  return pair;
}

export interface Snapshot {
  name: string;
  guid: string;
  isEncrypted: boolean;
}

/** As `zfs receive -s` would leave it: version, checksum, length, and a compressed nvlist. */
export function tokenFor({ name, guid, isEncrypted }: Snapshot, { inode, offset }: Piece): string {
  const fields: Record<string, string | bigint | true> = {
    object: BigInt(inode),
    offset: BigInt(offset),
    bytes: 0n,
    toguid: BigInt(guid),
    toname: name,
    largeblockok: true,
    // Plain blocks are compared uncompressed, since another pool may store them otherwise.
    ...(isEncrypted && { compressok: true, rawok: true }),
  };
  const header = Buffer.from([0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
  const packed = Buffer.concat([header, ...Object.entries(fields).map(pairOf), Buffer.alloc(4)]);
  const compressed = deflateSync(packed);
  let sum = 0;
  for (let at = 0; at + 4 <= compressed.length; at += 4) sum += compressed.readUInt32LE(at);
  return `1-${sum.toString(16)}-${packed.length.toString(16)}-${compressed.toString('hex')}`;
}

const numberAt = (header: Buffer, at: number): number => Number(header.readBigUInt64LE(at));

function payloadBytes(header: Buffer): number {
  const type = header.readUInt32LE(0);
  if (type === BEGIN) return header.readUInt32LE(4);
  if (type === OBJECT) return header.readUInt32LE(36) || padded(header.readUInt32LE(28));
  if (type === WRITE) return numberAt(header, header[50] ? 96 : 32);
  return type === SPILL ? numberAt(header, 40) || numberAt(header, 16) : 0;
}

/** A hash of the piece's blocks, each with its place and with what it takes to decrypt it. */
export async function digestStream(stream: AsyncIterable<Buffer>, { inode, offset, length }: Piece): Promise<Reading> {
  const digest = createHash('sha256');
  let [pending, bytes] = [Buffer.alloc(0), 0];
  for await (const chunk of stream) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= HEADER_BYTES) {
      const [type, size] = [pending.readUInt32LE(0), HEADER_BYTES + payloadBytes(pending)];
      const [object, at] = [numberAt(pending, 8), numberAt(pending, 24)];
      if (type === END || (type === WRITE && (object > inode || (object === inode && at >= offset + length))))
        return { digest: digest.digest('hex'), bytes };
      if (size > HEADER_BYTES + MOST_PAYLOAD_BYTES) return undefined;
      if (pending.length < size) break;
      if (type === WRITE && object === inode && at >= offset) {
        digest.update(pending.subarray(24, 40)).update(pending.subarray(104, 140));
        digest.update(pending.subarray(HEADER_BYTES, size));
        bytes += size - HEADER_BYTES;
      }
      pending = pending.subarray(size);
    }
  }
  return undefined;
}

export async function readBlocks(host: ZfsHost, snapshot: Snapshot, piece: Piece): Promise<Reading> {
  const child = host.start(['send', '-t', tokenFor(snapshot, piece)], true);
  // Leaving the stream closes it, which ends the sender.
  const reading = await host.unlessLost(digestStream(child.stdout, piece));
  child.kill();
  await host.unlessLost(child);
  return reading;
}
