/**
 * A short test of the pool: write, sync, read back from the disks and compare. It has a dataset of its own, beside the
 * product's, and only child processes touch it, so a pool that hangs holds up nothing but this test.
 */
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { PoolTest } from '../../protocol/health-verbs.ts';
import { command, outputOf, start, zfsProperty, zfsRows } from '../command.ts';

const MiB = 2 ** 20;
const [FEWEST_BLOCKS, MOST_BLOCKS] = [16, 256];
const WRITING_MS = 10_000;
const ROOM_NEEDED = 1024 * MiB;
const PATIENCE_MS = 5 * 60_000;
const MARK = 'agent-nas:scratch';
const MOUNT = '/run/agent-nas-check';
const FILE = `${MOUNT}/test`;
const PROPERTIES = [
  `${MARK}=on`,
  'mountpoint=legacy',
  `quota=${2 * MOST_BLOCKS}M`,
  'compression=off',
  'dedup=off',
  'primarycache=metadata',
  'secondarycache=none',
  // Or the sync would write it all twice.
  'logbias=throughput',
];

const scratchOf = (pool: string): string => `${pool}/agent-nas-check`;

/** Also after a power cut. A dataset of that name that the test did not make is left alone. */
export async function removeScratch(pool: string): Promise<void> {
  const [mark] = await zfsRows('get', ['-s', 'local', '-o', 'value', MARK, scratchOf(pool)], ['missing']);
  if (mark?.[0] !== 'on') return;
  await start('umount', [MOUNT]);
  await command('zfs', ['destroy', scratchOf(pool)]);
}

interface Pass {
  bytes: number;
  sum: number;
  rate: number;
}

async function timed(work: (count: (chunk: Buffer) => Buffer) => Promise<unknown>): Promise<Pass> {
  const began = performance.now();
  let [bytes, sum] = [0, 0];
  await work((chunk) => (([bytes, sum] = [bytes + chunk.length, crc32(chunk, sum)]), chunk));
  return { bytes, sum, rate: Math.round((bytes * 1000) / (performance.now() - began)) };
}

async function write(count: (chunk: Buffer) => Buffer): Promise<void> {
  const [noise, until] = [randomBytes(MiB), performance.now() + WRITING_MS];
  function* blocks(): Generator<Buffer> {
    // Each is turned by another amount, so a block in the wrong place shows.
    for (let at = 0; at < MOST_BLOCKS && (at < FEWEST_BLOCKS || performance.now() < until); at++)
      yield* [count(noise.subarray(at + 1)), count(noise.subarray(0, at + 1))];
  }
  const dd = start('dd', [`of=${FILE}`, 'bs=1M', 'iflag=fullblock', 'conv=fsync'], { streaming: true });
  const [result] = await Promise.all([dd, dd.stdin && pipeline(blocks, dd.stdin)]);
  outputOf(result);
}

async function read(count: (chunk: Buffer) => Buffer): Promise<void> {
  const dd = start('dd', [`if=${FILE}`, 'bs=1M', 'iflag=direct'], { streaming: true });
  for await (const chunk of dd.stdout) count(chunk as Buffer);
  outputOf(await dd);
}

async function writeAndRead(pool: string): Promise<PoolTest> {
  const scratch = scratchOf(pool);
  await removeScratch(pool);
  if (!(Number(await zfsProperty(pool, 'available')) >= ROOM_NEEDED)) return { outcome: 'no_space' };
  mkdirSync(MOUNT, { recursive: true, mode: 0o700 });
  try {
    await command('zfs', ['create', ...PROPERTIES.flatMap((each) => ['-o', each]), scratch]);
    await command('mount', ['-t', 'zfs', scratch, MOUNT]);
    const written = await timed(write);
    // This drops what ZFS still holds of the file.
    await command('umount', [MOUNT]);
    await command('mount', ['-t', 'zfs', scratch, MOUNT]);
    const { bytes, sum, rate } = await timed(read);
    if (bytes !== written.bytes || sum !== written.sum) return { outcome: 'differs' };
    return { outcome: 'passed', bytes, writeRate: written.rate, readRate: rate };
  } finally {
    await removeScratch(pool);
  }
}

export class PoolTester {
  /** One that is stuck still cleans up when the pool returns, and no other starts until then. */
  #running: Promise<PoolTest> | undefined;

  async test(pool: string): Promise<PoolTest> {
    this.#running ??= writeAndRead(pool)
      .catch((error: Error): PoolTest => (console.error(error.message), { outcome: 'error' }))
      .finally(() => (this.#running = undefined));
    return Promise.race([this.#running, setTimeout(PATIENCE_MS, { outcome: 'stuck' } as const, { ref: false })]);
  }
}
