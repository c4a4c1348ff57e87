/** How much of one run of bytes another keeps. Both are cut where their content says, so an insertion shifts nothing. */
import type { Comparison } from './comparison.ts';

const CHUNKS = 20_000;
const SMALLEST_CHUNK = 32;
const TINY_BYTES = 64;

const GEAR = Int32Array.from({ length: 256 }, (_, byte) => {
  const mixed = Math.imul(byte + 1, 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
});

/** A chunk weighs its bytes that are not zero, since databases and disk images are mostly padding. */
function eachChunk(bytes: Uint8Array, bits: number, visit: (hash: number, weight: number) => void): void {
  let [rolling, hash, weight] = [0, 0, 0];
  for (const byte of bytes) {
    if (byte === 0) continue;
    rolling = ((rolling << 1) + (GEAR[byte] ?? 0)) | 0;
    hash = Math.imul(hash ^ byte, 0x01000193);
    if (++weight < 8 || (rolling >>> (32 - bits) !== 0 && weight < 8 << bits)) continue;
    visit(hash, weight);
    hash = weight = 0;
  }
  if (weight) visit(hash, weight);
}

export function compareBytes(before: Uint8Array, after: Uint8Array): Comparison {
  const bits = Math.ceil(Math.log2(Math.max(SMALLEST_CHUNK, before.length / CHUNKS)));
  const stock = new Map<number, number>();
  let [amount, kept, now] = [0, 0, 0];
  eachChunk(after, bits, (hash, weight) => {
    stock.set(hash, (stock.get(hash) ?? 0) + 1);
    now += weight;
  });
  eachChunk(before, bits, (hash, weight) => {
    const left = stock.get(hash) ?? 0;
    if (left) stock.set(hash, left - 1);
    amount += weight;
    kept += left ? weight : 0;
  });
  const alters = Buffer.compare(before, after.subarray(0, before.length)) !== 0;
  const shares = amount && alters ? { kept: kept / amount, size: now / amount } : { kept: 1, size: 1 };
  return { alters, ...shares, amount, isTiny: before.length < TINY_BYTES };
}
