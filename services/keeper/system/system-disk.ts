/** The disk that the box runs from: the room that is left on it, and copying it to another. */
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { command } from '../command.ts';
import { DATA_PARTITION, erase, isSystemDisk, physicalDisks, type Device } from '../disks.ts';
import type { Report } from '../jobs.ts';
import { mountAt, WORK } from '../mounted.ts';
import { KeeperError, type Disk, type Stage } from '../../protocol/verbs.ts';
import { bootedSlot, CARD_ONLY, partition } from './boot-choice.ts';

const GiB = 2 ** 30;
const SMALLEST_REST = 8 * GiB;
/** As far as systemd-repart grows it. A reflashed disk thus has its data partition at the same place. */
const STATE_BYTES = 4 * GiB;
const TYPES: Record<string, string> = { 'nas-boot': 'ef00', 'nas-state': '8310' };
const STATE = ['machine-id', 'lib/agent-nas', 'lib/agent-nas-keeper'];

async function systemDisk(): Promise<Required<Device>> {
  const disk = (await physicalDisks()).find(isSystemDisk);
  if (!disk) throw new KeeperError('unavailable', 'The system disk was not found.', { problem: 'disk_gone' });
  return { children: [], ...disk };
}

/** Only the partition table is written, so a pool that was there before the disk was reflashed shows again. */
export async function partitionTheRest(): Promise<void> {
  const { name, size, children } = await systemDisk();
  if (children.reduce((free, part) => free - part.size, size) < SMALLEST_REST) return;
  if (children.some(({ partlabel }) => partlabel === DATA_PARTITION)) return;
  const number = children.length + 1;
  const flags = [`--largest-new=${number}`, `--typecode=${number}:bf01`, `--change-name=${number}:${DATA_PARTITION}`];
  await command('sgdisk', ['--move-second-header', ...flags, `/dev/${name}`]);
  await command('partx', ['--update', `/dev/${name}`]);
}

export const cardOnly = existsSync(CARD_ONLY);

export function requireMovable(): void {
  if (cardOnly)
    throw new KeeperError('invalid', 'This board starts only from its memory card, so the system must stay there.', {
      problem: 'system_card_only',
    });
}

export function requireRoomForSystem([disk, ...others]: Disk[]): void {
  if (!disk || others.length || !existsSync(`/sys/block/${disk.name}`))
    throw new KeeperError('invalid', 'disks: the system takes one whole disk.', { problem: 'system_disk' });
  if (disk.size < 7 * GiB)
    throw new KeeperError('invalid', 'disks: the system needs a disk of 8 GB or more.', { problem: 'system_disk' });
}

/** With the owner, name and settings that it has now. The boot partition comes last, so half a copy does not start. */
export async function copySystem(disk: Disk, report: Report): Promise<Stage> {
  const parts = (await systemDisk()).children.filter(({ partlabel }) => partlabel !== DATA_PARTITION);
  const [device = ''] = await erase([disk]);
  const table = parts.flatMap(({ partlabel, size }, index) => [
    `--new=${index + 1}:0:+${(partlabel === 'nas-state' ? STATE_BYTES : size) / 1024}K`,
    `--typecode=${index + 1}:${TYPES[partlabel ?? ''] ?? '8300'}`,
    `--change-name=${index + 1}:${partlabel}`,
  ]);
  await command('sgdisk', ['--clear', ...table, device]);
  const made = (await physicalDisks()).find(({ name }) => name === disk.name)?.children;
  const target = (label: string): string => `/dev/${made?.find(({ partlabel }) => partlabel === `nas-${label}`)?.name}`;

  report({ stage: 'copying_settings', message: 'Copying the settings' }, 0.05);
  await command('mkfs.ext4', ['-qF', '-L', 'nas-state', target('state')]);
  {
    await using undo = new AsyncDisposableStack();
    const dir = await mountAt(undo, join(WORK, 'state'), (at) => command('mount', [target('state'), at]));
    for (const path of STATE) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      await command('cp', ['-a', join('/var', path), join(dir, path)]);
    }
  }
  const slot = bootedSlot();
  for (const [name, share] of [
    [`root-${slot}`, 0.1],
    [`kernel-${slot}`, 0.8],
    ['boot', 0.95],
  ] as const) {
    report({ stage: 'copying_system', message: 'Copying the system' }, share);
    await command('dd', [
      `if=${partition(name)}`,
      `of=${target(name)}`,
      'bs=4M',
      'iflag=direct',
      'oflag=direct',
      'conv=fsync,nocreat',
    ]);
  }
  const message = `The system is on ${disk.name}. Shut the box down, take the stick out, and start it again.`;
  return { stage: 'system_copied', message };
}
