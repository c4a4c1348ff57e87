/** What find, lsblk, rauc and restic print, in which a file's name, a disk's label, a bundle or a repository has a say. */
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entriesAt, entryIn, locate } from '../../../services/keeper/backup/folders.ts';
import { versionsIn } from '../../../services/keeper/backup/restic.ts';
import { command } from '../../../services/keeper/command.ts';
import { confirmed, devicesIn, disksAmong } from '../../../services/keeper/disks.ts';
import { rewrittenAmong, timesIn } from '../../../services/keeper/strays.ts';
import { causeIn, refusal, shareIn } from '../../../services/keeper/system/updates.ts';
import { KeeperError } from '../../../services/protocol/verbs.ts';
import { scratch } from '../../support/box.ts';
import { fuzzEach, KiB } from './mangling.ts';

const TIMES = '1700000000.1230000000 1700000009.0000000010';
const isDate = (time) => !Number.isNaN(new Date(time).getTime());

/** lsblk writes sound JSON, and `text` stands wherever a disk chooses the words. */
function lsblk(text) {
  const device = (name, rest) => ({
    name,
    type: rest.children ? 'disk' : 'part',
    size: 2 ** 40,
    ro: false,
    ...Object.fromEntries(['model', 'serial', 'label', 'partlabel', 'uuid'].map((column) => [column, text || null])),
    fstype: null,
    pttype: 'gpt',
    mountpoints: [null],
    ...rest,
  });
  const disk = (name, part) => device(name, { children: [device(`${name}1`, part)] });
  const blockdevices = [
    disk('sda', { fstype: 'erofs', partlabel: 'nas-a', mountpoints: ['/'] }),
    disk('sdb', { fstype: 'zfs_member', uuid: '7' }),
    disk('sdc', { fstype: 'exfat', mountpoints: [`/media/${text}`] }),
    disk('sdd', { fstype: 'ntfs' }),
    disk('zram0', {}),
  ];
  return JSON.stringify({ blockdevices });
}

fuzzEach({
  "find's times of a volume's files": {
    samples: [`${TIMES} docs/a b.txt\0-2.7500000000 0.0000000000 1.5 2.5\n\0`],
    parse: (listed) => timesIn(listed)[0],
  },
  "no name in a volume hides a file from find's reader, or passes for another": {
    samples: [`docs/${TIMES} a\n`],
    parse(text) {
      const paths = [text.replaceAll('\0', '') || 'a', 'next'];
      const found = timesIn(paths.map((path) => `${TIMES} ${path}\0`).join(''));
      expect(found.map(({ path }) => path)).toEqual(paths);
      return found;
    },
  },
  "find's entry of a backup has one name, a size and a date": {
    samples: ['f/12/1700000000.1230000000/a b\n.txt', 'd/4096/-2.7500000000/é', 'l/1/99999999999999.0000000000/l'],
    parse(line) {
      const entry = entryIn(line);
      if (!entry) return undefined;
      expect(`${entry.type} ${entry.size} ${entry.name}`).toMatch(/^(file|directory|symlink) \d+ [^/]+$/);
      expect(isDate(entry.mtime)).toBe(true);
      return entry;
    },
  },
  'no label in lsblk lets a disk in use be erased, or hides a free one': {
    samples: ['My "Photos" \\x20', 'nas-data', 'nas-backup', '7'],
    size: 4 * KiB,
    parse(text) {
      const disks = disksAmong(devicesIn(lsblk(text)), { guid: '7' });
      expect(disks.map(({ obstacle }) => obstacle)).toEqual(['system', 'in_pool', 'in_use', undefined]);
      const words = disks.map(({ confirmation }) => confirmation);
      expect(() => confirmed(disks, ['sdd'], words.slice(0, -1))).toThrow('nothing was erased');
      return confirmed(disks, ['sdd'], words);
    },
  },
  "rauc's progress is a share": {
    samples: [' 40% Copying image to rootfs.1', '100% Installing done.'],
    parse(line) {
      const share = shareIn(line);
      expect(share === undefined || (share >= 0 && share <= 1)).toBe(true);
      return share;
    },
  },
  "rauc's refusal is short, and names a problem": {
    samples: ["  0% Installing\nLastError: Compatible mismatch: Expected 'a' but bundle manifest has 'b'\nfailed\n"],
    parse(output) {
      const errors = [causeIn(output, ''), causeIn('', output)].map(refusal);
      for (const { message } of errors) expect(message).toMatch(/^The update was refused, because .{10,1200}$/s);
      return errors;
    },
  },
  "restic's versions have plain ids, dates and a box, and the newest is first": {
    samples: [
      '[{"time":"2025-03-30T02:00:00.123456789+01:00","paths":["/a"],"hostname":"home-box","short_id":"9f2c1de0"},' +
        '{"time":"2025-03-31T18:00:00Z","tags":["b"],"short_id":"00aa11bb"}]',
      '[]',
    ],
    refusal: KeeperError,
    parse(listed) {
      const versions = versionsIn(listed);
      for (const [at, { id, time, box }] of versions.entries()) {
        expect(id).toMatch(/^[\da-f]{8}$/);
        expect([typeof box, isDate(time), time <= (versions[at - 1] ?? { time }).time]).toEqual(['string', true, true]);
      }
      return versions;
    },
  },
});

test('a file from outside is listed for saving by the bytes of its name, whatever they and its date are', async () => {
  const bytes = (text) => Buffer.from(text, 'latin1');
  const snapshot = scratch();
  writeFileSync(Buffer.concat([Buffer.from(snapshot), bytes('/a\xf1o')]), '');
  const [written, old] = ['1700000009.0000500000', '-1900000000.0000500000'];
  const listed = [`${written} ${written} a\xf1o`, `${written} ${written} new`, `${old} ${written} caf\xe9`];
  const list = await rewrittenAmong(bytes(`${listed.join('\0')}\0`), async () => snapshot);
  expect(list).toEqual(bytes('a\xf1o\0caf\xe9\0'));
});

test('the real find gives odd names, and a time before 1970, as they are', async () => {
  const dir = scratch();
  const names = [' a ', '-b', 'c\n', 'd\u2028\\n', `${TIMES} e`];
  for (const name of names) {
    writeFileSync(join(dir, name), 'x');
    utimesSync(join(dir, name), new Date(-1250), new Date(-1250));
  }
  const entries = await entriesAt(dir);
  const own = timesIn(await command('find', [dir, '-type', 'f', '-printf', '%T@ %C@ %P\\0']));
  expect(new Set(entries)).toEqual(new Set(names.map((name) => ({ name, type: 'file', size: 1, mtime: -1250 }))));
  expect(new Map(own.map(({ path, mtimeNs }) => [path, mtimeNs]))).toEqual(
    new Map(names.map((name) => [name, -1_250_000_000n])),
  );
  for (const name of names) expect(await locate(dir, `/${name}`)).toEqual({ local: join(dir, name), type: 'file' });
});
