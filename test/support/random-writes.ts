/** Does the same seeded work to two files, and fails if they ever read differently: random-writes.ts SEED STEPS ONE TWO */
import assert from 'node:assert/strict';
import { closeSync, fstatSync, fsyncSync, ftruncateSync, openSync, readSync, renameSync, writeSync } from 'node:fs';
import * as fc from 'fast-check';

const MIB = 2 ** 20;
const [seed, numRuns, ...given] = process.argv.slice(2);
const fraction = fc.noBias(fc.integer({ min: 0, max: 1e6 })).map((n) => n / 1e6);
const steps = await fc.sample(fc.tuple(fraction, fraction, fraction), { seed: Number(seed), numRuns: Number(numRuns) });
const files = given.map((path) => ({ path, fd: openSync(path, 'r+') }));

function bytesAt({ fd }, position, length) {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, readSync(fd, bytes, 0, length, position));
}

for (const [number, [kind, where, much]] of steps.entries()) {
  const { size } = fstatSync(files[1].fd);
  const position = Math.floor(where * size);
  const bytes = Buffer.alloc(Math.ceil(much ** 6 * 600_000) + 1, `${number} `);
  const read = files.map((file) => {
    if (kind < 0.3) writeSync(file.fd, bytes, 0, bytes.length, position);
    else if (kind < 0.38)
      writeSync(file.fd, bytes, 0, bytes.length, size + (where < 0.5 ? 0 : Math.floor(where * MIB)));
    else if (kind < 0.45) ftruncateSync(file.fd, Math.floor(where < 0.15 ? much * MIB : (3 + 4 * much) * MIB));
    else if (kind < 0.55) fsyncSync(file.fd);
    else if (kind < 0.62) file.fd = (closeSync(file.fd), openSync(file.path, 'r+'));
    else if (kind < 0.65) renameSync(file.path, (file.path = file.path.replace(/~?$/, (end) => (end ? '' : '~'))));
    // Another opening drops the kernel's cache, so that the mount is asked.
    else if (kind < 0.75) closeSync(openSync(file.path, 'r'));
    return Buffer.concat([
      bytesAt(file, Math.max(0, position - 9000), bytes.length + 18_000),
      bytesAt(file, Math.max(0, size - 1), 9),
    ]);
  });
  assert.ok(read[0].equals(read[1]), `step ${number}`);
  assert.equal(fstatSync(files[0].fd).size, fstatSync(files[1].fd).size, `step ${number}`);
}
for (const [at, { path, fd }] of files.entries()) {
  closeSync(fd);
  renameSync(path, given[at]);
}
