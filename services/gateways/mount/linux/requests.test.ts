import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Errno } from '../errno.ts';
import { timespecOf } from '../times.ts';
import { HEADER_BYTES, requestOf } from './requests.ts';

const [SETATTR, WRITE] = [4, 16];
const options = { seed: 9, numRuns: process.env.NAS_LONG ? 200_000 : 5000 };

function message(opcode: number, body: Uint8Array): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(HEADER_BYTES), body]);
  bytes.writeUInt32LE(bytes.length, 0);
  bytes.writeUInt32LE(opcode, 4);
  return bytes;
}

function outcomeOf(bytes: Buffer): Record<string, unknown> {
  try {
    return requestOf(bytes);
  } catch (error) {
    expect(error).toBeInstanceOf(Errno);
    return { refused: (error as Errno).code };
  }
}

test('a mangled request is refused with an errno, or holds nothing from beyond its end', () => {
  const word = fc.oneof(fc.constant(0), fc.nat(40), fc.constant(2 ** 32 - 1), fc.noBias(fc.nat(2 ** 32 - 1)));
  const kinds = new Set<unknown>();
  const words = fc.array(word, { maxLength: 30, size: 'max' });
  const property = fc.property(fc.noBias(fc.nat(55)), words, fc.nat(50), (opcode, values, cut) => {
    const whole = message(opcode, new Uint8Array(Uint32Array.from(values).buffer));
    const bytes = whole.subarray(0, Math.max(0, whole.length - cut));
    const outcome = outcomeOf(bytes);
    kinds.add(outcome.op ?? outcome.refused);
    // The buffer that it is read into still holds the rest of an earlier request.
    const amongOthers = outcomeOf(Buffer.concat([bytes, Buffer.alloc(64, 'secret\0')]).subarray(0, bytes.length));
    expect({ ...amongOthers, atime: 0, mtime: 0 }).toEqual({ ...outcome, atime: 0, mtime: 0 });
    for (const value of [outcome.position, outcome.size]) expect(Number.isSafeInteger(value ?? 0)).toBe(true);
    for (const value of [outcome.name, outcome.newName, outcome.target]) expect(value ?? '').not.toContain('\0');
  });
  fc.assert(property, options);
  expect([...kinds]).toEqual(expect.arrayContaining(['setattr', 'write', 'rename', 'EINVAL', 'EFBIG', 'ENOSYS']));
});

test('a write that announces more than it carries is refused', () => {
  const body = Buffer.alloc(43);
  body.writeUInt32LE(4, 16);
  expect(outcomeOf(message(WRITE, body))).toEqual({ refused: 'EINVAL' });
});

test('a time comes back as it was given, before 1970 too', () => {
  const property = fc.property(fc.integer({ min: -7e12, max: 7e12 }), fc.nat(999_999_999), (seconds, nanoseconds) => {
    const body = Buffer.alloc(88);
    body.writeUInt32LE(32, 0);
    body.writeBigInt64LE(BigInt(seconds), 40);
    body.writeUInt32LE(nanoseconds, 60);
    const request = requestOf(message(SETATTR, body));
    expect(request.op === 'setattr' && request.mtime && timespecOf(request.mtime)).toEqual({ seconds, nanoseconds });
  });
  fc.assert(property, { ...options, numRuns: 1000 });
});
