import { command } from './command.ts';
import type { Disk } from './protocol.ts';

interface Device {
  name: string;
  type: string;
  size: number;
  ro: boolean;
  model: string | null;
  serial: string | null;
  fstype: string | null;
  pttype: string | null;
  label: string | null;
  uuid: string | null;
  mountpoints: (string | null)[];
  children?: Device[];
}

const SMALLEST_BYTES = 2 ** 30;

function flatten(device: Device): Device[] {
  return [device, ...(device.children ?? []).flatMap(flatten)];
}

function describe(disk: Device, activePool: string | undefined): Disk {
  const parts = flatten(disk);
  const member = parts.find(({ fstype }) => fstype === 'zfs_member');
  const pool = member?.uuid ? { name: member.label ?? '', guid: member.uuid } : undefined;
  const known = parts.flatMap(({ fstype, label }) =>
    fstype ? `${fstype.replace('zfs_member', 'ZFS pool')}${label ? ` "${label}"` : ''}` : [],
  );
  const contents = known.length || !disk.pttype ? known : ['partitions of an unknown kind'];
  const [model, serial] = [disk.model?.trim() ?? '', disk.serial?.trim() ?? ''];
  const unusable = [
    parts.some(({ mountpoints }) => mountpoints.some(Boolean)) && 'the box runs from it',
    pool && pool.guid === activePool && "it is in the box's pool",
    disk.ro && 'it is read-only',
    disk.size < SMALLEST_BYTES && 'it is smaller than 1 GiB',
  ].find((reason) => typeof reason === 'string');
  const facts = [model, serial && `serial ${serial}`, `${(disk.size / 1e9).toFixed(1)} GB`].filter(Boolean).join(', ');
  const confirmation = `erase ${disk.name} (${facts}), which holds ${contents.join(' and ') || 'nothing that the box recognizes'}`;
  return { name: disk.name, model, serial, size: disk.size, contents, unusable, confirmation, pool };
}

/** Reads what udev has found. Nothing is mounted or written. */
export async function listDisks(activePool: string | undefined): Promise<Disk[]> {
  await command('udevadm', ['settle']);
  const columns = 'NAME,TYPE,SIZE,RO,MODEL,SERIAL,FSTYPE,PTTYPE,LABEL,UUID,MOUNTPOINTS';
  const { blockdevices } = JSON.parse(await command('lsblk', ['--json', '--bytes', '--output', columns])) as {
    blockdevices: Device[];
  };
  const isPhysical = ({ type, name, size }: Device): boolean =>
    type === 'disk' && size > 0 && !/^(zd|zram|fd)\d|boot\d$/.test(name);
  return blockdevices.filter(isPhysical).map((disk) => describe(disk, activePool));
}
