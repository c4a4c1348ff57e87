import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { sha256 } from '../core/base/ids.ts';
import { entryItems } from '../gateways/http/entries.ts';
import { pack, readAhead } from './pack.ts';
import { scan } from './scan.ts';

function source() {
  const dir = scratch();
  const files = [0, 1, 2 ** 18 - 200, 2 ** 18, 2 ** 18, 2 ** 18 + 1, 900_000, 7].map((size) => randomBytes(size));
  files.forEach((bytes, at) => writeFileSync(join(dir, String(at)), bytes));
  return { dir, files, entries: [...scan(dir, '/in')].slice(1) };
}

async function packed(entries) {
  const chunks = [];
  const sink = new Writable({
    write: (chunk, _, done) => setImmediate(() => (chunks.push(Buffer.from(chunk)), done())),
  });
  const hashes = await pack(sink, entries, { advance: () => undefined });
  const arrived = [];
  for await (const { bytes } of entryItems(Readable.from(chunks), '/')) arrived.push(sha256(await buffer(bytes)));
  return { hashes, arrived };
}

test.for([false, true])('files of sizes around the buffer arrive whole (read ahead: %s)', async (isAhead) => {
  const { files, entries } = source();
  await readAhead(entries, () => !isAhead);
  const expected = files.map((bytes) => sha256(bytes));
  expect(await packed(entries)).toEqual({ hashes: expected, arrived: expected });
});

test('a file that changed or went before it was read ahead is refused when it is sent', async () => {
  const { dir, entries } = source();
  writeFileSync(join(dir, '1'), 'longer');
  rmSync(join(dir, '7'));
  await readAhead(entries, () => false);
  await expect(packed(entries)).rejects.toMatchObject({ entry: entries[1], message: expect.stringMatching(/changed/) });
  await expect(packed(entries.slice(2))).rejects.toMatchObject({ entry: entries[7] });
});
