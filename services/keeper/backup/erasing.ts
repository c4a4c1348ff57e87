/** Getting rid of the keys that an earlier release kept on the system disk. */
import { readdirSync, readFileSync, realpathSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { command, start } from '../command.ts';

const STATE_PARTITION = '/dev/agent-nas/nas-state';
const SPARE_MIB = 128;

/** Overwrites the files where they lie. */
export async function shred(dir: string, names: RegExp): Promise<void> {
  const files = readdirSync(dir).flatMap((name) => (names.test(name) ? join(dir, name) : []));
  if (files.length) await command('shred', ['--iterations=1', '--remove', ...files]);
}

/**
 * Each save of the record left its last copy in a free block, and many sticks and cards ignore TRIM. So every free block
 * is written over. The partition is full only for an instant: some room is cleaned first, and given back as soon as the
 * rest has been claimed. Run again after a power cut, it starts afresh.
 */
export async function overwriteFreeSpace(dir: string): Promise<void> {
  const [spare, rest] = [join(dir, 'zeros-spare'), join(dir, 'zeros')];
  const zeros = (file: string, bytes: number): Promise<string> =>
    command(
      'dd',
      ['if=/dev/zero', `of=${file}`, 'bs=4M', `count=${bytes}B`, 'oflag=direct', 'conv=notrunc,fsync', 'status=none'],
      ['no_space'],
    );
  // ext4 would keep its last blocks back, and those are the scattered ones that small files have left.
  const reserve = `/sys/fs/ext4/${basename(realpathSync(STATE_PARTITION))}/reserved_clusters`;
  const reserved = readFileSync(reserve, 'utf8');
  try {
    await zeros(spare, SPARE_MIB * 2 ** 20);
    await command('sync', ['--file-system', dir]);
    const { blocks, bsize } = statfsSync(dir);
    writeFileSync(reserve, '0');
    await command('fallocate', ['--length', String(blocks * bsize), rest], ['no_space']);
    await command('rm', [spare]);
    writeFileSync(reserve, reserved);
    await zeros(rest, statSync(rest).size);
  } finally {
    await command('rm', ['-f', spare, rest]);
    writeFileSync(reserve, reserved);
  }
  await command('sync', ['--file-system', dir]);
  // It fails on a disk that has no TRIM.
  await start('fstrim', ['/var']);
}
