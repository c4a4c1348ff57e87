import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { IHasher } from 'hash-wasm';
import { notImplemented } from './errors.ts';

export interface Hasher {
  update(chunk: Uint8Array): unknown;
  digest(): Buffer;
}

export const CHECKSUM = 'x-amz-checksum-';

async function fromWasm(create: (library: typeof import('hash-wasm')) => Promise<IHasher>): Promise<Hasher> {
  const hasher = await create(await import('hash-wasm'));
  return { update: (chunk) => hasher.update(chunk), digest: () => Buffer.from(hasher.digest('binary')) };
}

const ALGORITHMS: Record<string, () => Hasher | Promise<Hasher>> = {
  crc32() {
    let value = 0;
    return {
      update: (chunk) => (value = crc32(chunk, value)),
      digest: () => Buffer.from(value.toString(16).padStart(8, '0'), 'hex'),
    };
  },
  crc32c: () => fromWasm(({ createCRC32 }) => createCRC32(0x82f63b78)),
  crc64nvme: () => fromWasm(({ createCRC64 }) => createCRC64('9a6c9329ac4bc9b5')),
  xxhash64: () => fromWasm(({ createXXHash64 }) => createXXHash64()),
  xxhash3: () => fromWasm(({ createXXHash3 }) => createXXHash3()),
  xxhash128: () => fromWasm(({ createXXHash128 }) => createXXHash128()),
  ...Object.fromEntries(['md5', 'sha1', 'sha256', 'sha512'].map((name) => [name, () => createHash(name)])),
};

/** The headers that hold a checksum, and not a setting about one. */
export function isChecksum(header: string): boolean {
  return header.startsWith(CHECKSUM) && !/-(algorithm|type|mode)$/.test(header);
}

export async function hasherFor(header: string): Promise<Hasher> {
  const name = header.slice(CHECKSUM.length);
  if (!isChecksum(header) || !Object.hasOwn(ALGORITHMS, name)) throw notImplemented(`the checksum ${header}`);
  return (ALGORITHMS[name] as () => Hasher | Promise<Hasher>)();
}
