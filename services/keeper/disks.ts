import { command, start } from './command.ts';
import { KeeperError, OBSTACLES, type Disk } from '../protocol/verbs.ts';

export interface Device {
  name: string;
  type: string;
  size: number;
  ro: boolean;
  model: string | null;
  serial: string | null;
  fstype: string | null;
  pttype: string | null;
  label: string | null;
  partlabel: string | null;
  uuid: string | null;
  mountpoints: (string | null)[];
  children?: Device[];
}

export const BACKUP_POOL = 'nas-backup';
/** The partition that takes up the rest of the system disk. */
export const DATA_PARTITION = 'nas-data';

const SMALLEST_BYTES = 2 ** 30;
const UNUSABLE = {
  system: 'the box runs from it',
  in_use: 'it is in use',
  in_pool: "it is in the box's pool",
  read_only: 'it is read-only',
  small: 'it is smaller than 1 GiB',
};
const COLUMNS = 'NAME,TYPE,SIZE,RO,MODEL,SERIAL,FSTYPE,PTTYPE,LABEL,PARTLABEL,UUID,MOUNTPOINTS';

export function flatten(device: Device): Device[] {
  return [device, ...(device.children ?? []).flatMap(flatten)];
}

export function isSystemDisk(disk: Device): boolean {
  return flatten(disk).some(({ mountpoints }) => mountpoints.includes('/'));
}

/** The box's pool. While it runs, only the devices that it has `inUse` are kept from being erased. */
export interface ActivePool {
  guid: string | undefined;
  inUse?: (string | undefined)[];
}

function describe(disk: Device, active: ActivePool): Disk {
  const parts = flatten(disk);
  const member = parts.find(({ fstype }) => fstype === 'zfs_member');
  const pool = member?.uuid ? { name: member.label ?? '', guid: member.uuid } : undefined;
  const known = parts.flatMap(({ fstype, label }) => (fstype ? { format: fstype, label: label ?? undefined } : []));
  const volumes: Disk['volumes'] = known.length || !disk.pttype ? known : [{}];
  const contents = volumes.map(
    ({ format = 'partitions of an unknown kind', label }) =>
      `${format.replace('zfs_member', 'ZFS pool')}${label ? ` "${label}"` : ''}`,
  );
  const [model, serial] = [disk.model?.trim() ?? '', disk.serial?.trim() ?? ''];
  const applies = {
    system: isSystemDisk(disk),
    in_use: parts.some(({ mountpoints }) => mountpoints.some(Boolean)),
    in_pool: pool && pool.guid === active.guid && (active.inUse?.includes(member?.name) ?? true),
    read_only: disk.ro,
    small: disk.size < SMALLEST_BYTES,
  };
  const obstacle = OBSTACLES.find((each) => applies[each]);
  const unusable = obstacle && UNUSABLE[obstacle];
  const facts = [model, serial && `serial ${serial}`, `${(disk.size / 1e9).toFixed(1)} GB`].filter(Boolean).join(', ');
  const confirmation = `erase ${disk.name} (${facts}), which holds ${contents.join(' and ') || 'nothing that the box recognizes'}`;
  const holds = pool?.name.startsWith(BACKUP_POOL) ? { backup: pool.guid } : { pool };
  const { name, size } = disk;
  const rest = disk.partlabel === DATA_PARTITION;
  return { name, model, serial, size, contents, volumes, rest, unusable, obstacle, confirmation, ...holds };
}

/** Reads what udev has found. Nothing is mounted or written. */
export async function physicalDisks(): Promise<Device[]> {
  // A dying disk can keep udev busy for minutes, and must not hide the others.
  await start('udevadm', ['settle', '--timeout=60']);
  return devicesIn(await command('lsblk', ['--json', '--bytes', '--output', COLUMNS]));
}

export function devicesIn(printed: string): Device[] {
  const { blockdevices } = JSON.parse(printed) as { blockdevices: Device[] };
  return blockdevices.filter(
    ({ type, name, size }) => type === 'disk' && size > 0 && !/^(zd|zram|fd)\d|boot\d$/.test(name),
  );
}

export async function listDisks(active: ActivePool): Promise<Disk[]> {
  return disksAmong(await physicalDisks(), active);
}

/** The rest of the system disk counts as a disk of its own. */
export function disksAmong(devices: Device[], active: ActivePool): Disk[] {
  const disks = devices.flatMap((disk) => {
    const rest = isSystemDisk(disk) && disk.children?.find(({ partlabel }) => partlabel === DATA_PARTITION);
    if (!rest) return disk;
    return [
      { ...disk, children: disk.children?.filter((part) => part !== rest) },
      { ...rest, model: 'The rest of the system disk', pttype: null },
    ];
  });
  return disks.map((disk) => describe(disk, active));
}

/** The named disks, if each can be erased and the owner has confirmed what is on it now. */
export function confirmed(
  all: Disk[],
  names: string[],
  confirmations: string[],
  check?: (disks: Disk[]) => void,
): Disk[] {
  const disks = [...new Set(names.map((name) => name.replace(/^\/dev\//, '')))].map((name) => {
    const disk = all.find((each) => each.name === name);
    if (!disk)
      throw new KeeperError('invalid', `disks: there is no disk ${name}. List the disks.`, { problem: 'disk_gone' });
    if (disk.unusable)
      throw new KeeperError('invalid', `disks: ${name} cannot be used, because ${disk.unusable}.`, {
        problem: 'disk_unusable',
        name,
      });
    return disk;
  });
  check?.(disks);
  const confirm = disks.map(({ confirmation }) => confirmation).filter((words) => !confirmations.includes(words));
  if (confirm.length)
    throw new KeeperError('invalid', `confirm: nothing was erased. Confirm with: ${confirm.join('; ')}`, {
      problem: 'disk_changed',
      confirm,
    });
  return disks;
}

/** A check for `confirmed`. */
export function counting(what: string, fewest: number, most = fewest): (disks: Disk[]) => void {
  return ({ length }) => {
    if (length < fewest || length > most)
      throw new KeeperError('invalid', `disks: ${what} takes ${fewest === most ? fewest : `${fewest} to ${most}`}.`, {
        problem: 'disk_count',
        fewest,
        most,
        exact: fewest === most,
      });
  };
}

/** Returns their devices. Partitions go first, or their file systems would show again in new ones at the same place. */
export async function erase(disks: Disk[]): Promise<string[]> {
  const all = (await physicalDisks()).flatMap(flatten);
  const parts = all.filter(({ name }) => disks.some((disk) => disk.name === name)).flatMap(flatten);
  for (const { name } of parts.reverse()) await command('wipefs', ['--all', `/dev/${name}`]);
  await command('udevadm', ['settle']);
  return disks.map(({ name }) => `/dev/${name}`);
}
