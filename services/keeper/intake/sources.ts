/** What the box can import from by itself. Each is mounted read-only, and is never written. */
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { command, rowsOf, zfsProperty, zfsRows } from '../command.ts';
import { flatten, isSystemDisk, physicalDisks, type Device } from '../disks.ts';
import { mountAt, WORK } from '../mounted.ts';
import { POOL_OPTIONS } from '../members/zpool.ts';
import { KeeperError, type Output, type Source } from '../../protocol/verbs.ts';

const READ_ONLY = 'ro,nosuid,nodev,noexec';
const MODES = 'fmask=133,dmask=022';
/** By file system. A journal is not replayed, since that writes. */
const OPTIONS: Record<string, string> = {
  exfat: MODES,
  vfat: `${MODES},utf8`,
  ntfs: MODES,
  hfsplus: 'nls=utf8',
  ext2: '',
  ext3: 'noload',
  ext4: 'noload',
  xfs: 'norecovery',
  btrfs: 'rescue=nologreplay',
};
const OWN = /^[^/]+\/agent-nas(-restoring|-backup)?(\/|$)/;

async function volumes(): Promise<Device[]> {
  return (await physicalDisks()).flatMap((disk) =>
    isSystemDisk(disk) ? [] : flatten(disk).map((part) => ({ ...part, model: disk.model })),
  );
}

export async function listSources(): Promise<Output<'sources'>> {
  const disks = (await volumes()).filter(({ fstype }) => Object.hasOwn(OPTIONS, fstype ?? ''));
  const datasets = (await zfsRows('list', ['-t', 'filesystem', '-o', 'name,referenced'])).filter(
    ([name = '']) => name.includes('/') && !OWN.test(name),
  );
  return [
    ...disks.map(({ name, label, model, fstype, size }) => ({
      ...({ kind: 'disk', name, size } as const),
      description: [label, model?.trim(), fstype].filter(Boolean).join(', '),
    })),
    ...datasets.map(([name = '', size]) => ({ kind: 'dataset', name, description: name, size: Number(size) }) as const),
  ];
}

async function mountDisk(undo: AsyncDisposableStack, name: string, dir: string): Promise<void> {
  const all = await volumes();
  const named = all.filter((each) => [each.name, `/dev/${each.name}`, each.label].includes(name));
  const readable = named.flatMap(flatten).filter(({ fstype }) => Object.hasOwn(OPTIONS, fstype ?? ''));
  const [volume] = readable;
  if (!volume?.fstype || readable.length > 1) {
    const problem = volume
      ? `${name} holds ${readable.map((each) => each.name).join(' and ')}. Name one`
      : `${name} is no disk that the box can read`;
    throw new KeeperError('invalid', `disk: ${problem}. List the sources.`, {
      problem: 'source_unreadable',
      field: 'disk',
    });
  }
  const { fstype } = volume;
  const device = `/dev/${volume.name}`;
  await command('blockdev', ['--setro', device]);
  undo.defer(async () => void (await command('blockdev', ['--setrw', device], ['unavailable'])));
  await mountAt(undo, dir, () =>
    command('mount', ['-t', fstype, '-o', `${READ_ONLY},${OPTIONS[fstype]}`, device, dir]),
  );
}

/** Its pool may be on disks that are attached, and not imported. */
async function mountDataset(undo: AsyncDisposableStack, name: string, dir: string): Promise<void> {
  const [pool = ''] = name.split('/');
  if (OWN.test(name))
    throw new KeeperError('invalid', "dataset: that is one of the box's own.", {
      problem: 'source_own',
      field: 'dataset',
    });
  if (
    !rowsOf(await command('zpool', ['list', '-H', '-o', 'name']))
      .flat()
      .includes(pool)
  ) {
    await command('zpool', ['import', '-f', '-N', '-o', 'readonly=on', ...POOL_OPTIONS, pool]);
    undo.defer(async () => void (await command('zpool', ['export', pool])));
  }
  if ((await zfsProperty(name, 'mounted')) === 'yes') {
    // ZFS will not mount it a second time with other options.
    const target = await command('findmnt', ['--first-only', '--noheadings', '--output=TARGET', '--source', name]);
    return void (await mountAt(undo, dir, () => command('mount', ['--bind', '-o', READ_ONLY, target, dir])));
  }
  const options = (await zfsProperty(name, 'mountpoint')) === 'legacy' ? READ_ONLY : `${READ_ONLY},zfsutil`;
  await mountAt(undo, dir, () => command('mount', ['-t', 'zfs', '-o', options, name, dir]));
}

/** Gives the folder's path, which lasts until `undo` is disposed. */
export async function openSource(undo: AsyncDisposableStack, source: Source, folder: string): Promise<string> {
  const dir = join(WORK, 'source');
  if (source.kind === 'disk') await mountDisk(undo, source.name, dir);
  else if (source.kind === 'dataset') await mountDataset(undo, source.name, dir);
  else {
    const { share, user, secret = '' } = source;
    const options = [READ_ONLY, 'iocharset=utf8,file_mode=0644,dir_mode=0755', user ? `username=${user}` : 'guest'];
    await mountAt(undo, dir, () =>
      command('mount.cifs', [share, dir, '-o', options.join(',')], [], { env: { PASSWD: secret } }),
    );
  }
  const path = await realpath(join(dir, folder)).catch(() => '');
  if (!`${path}/`.startsWith(`${dir}/`))
    throw new KeeperError('invalid', `folder: there is no ${folder} there.`, {
      problem: 'path_missing',
      field: 'folder',
      path: folder,
    });
  return path;
}
