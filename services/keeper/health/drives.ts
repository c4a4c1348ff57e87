/** The physical disks, as sysfs and udev know them. Nothing here sends a disk a command. */
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename } from 'node:path';
import type { CheckedDisk, UsbLink } from '../../protocol/health-verbs.ts';
import { flatten, isSystemDisk, physicalDisks, type Device } from '../disks.ts';

export interface Drive extends Pick<CheckedDisk, 'name' | 'model' | 'serial' | 'size' | 'connection' | 'identity'> {
  /** How people and the records know it, whatever its name is today. */
  label: string;
  /** Its own name, and those of its partitions. */
  parts: string[];
  /** How the kernel's log names its socket: 2-1.3, ata3 or nvme0. */
  port?: string;
  usb?: UsbLink;
  isSystem: boolean;
  /** A stick, or a card in a reader. */
  removable: boolean;
  /** Linux says so of every disk that does not say otherwise. */
  rotational: boolean;
  trims: boolean;
  flushed: boolean;
}

/** Empty if it is not there, as when its device has just gone. */
export function attribute(file: string): string {
  try {
    return readFileSync(file, 'utf8').replaceAll('\0', '').trim();
  } catch {
    return '';
  }
}

/** Empty if it leads nowhere. */
export function targetOf(link: string): string {
  return existsSync(link) ? realpathSync(link) : '';
}

function attachment(name: string, path: string): Pick<Drive, 'connection' | 'port' | 'usb'> {
  const [face, device, port] = /^(.*\/(\d+-[\d.]+))\/\2:[\d.]+(?=\/)/.exec(path) ?? [];
  if (face) {
    const id = `${attribute(`${device}/idVendor`)}:${attribute(`${device}/idProduct`)}`;
    const [driver, megabits] = [basename(targetOf(`${face}/driver`)), Number(attribute(`${device}/speed`))];
    return { connection: 'usb', port, usb: { id, driver, megabits } };
  }
  const ata = /\/(ata\d+)\//.exec(path)?.[1];
  if (ata) return { connection: 'sata', port: ata };
  if (name.startsWith('nvme')) return { connection: 'nvme', port: /^nvme\d+/.exec(name)?.[0] };
  return { connection: name.startsWith('mmcblk') ? 'card' : name.startsWith('sd') ? 'scsi' : 'other' };
}

export function drivesOf(devices: Device[], block = '/sys/block'): Drive[] {
  return devices.map((device) => {
    const { name, size } = device;
    const [model, serial] = [device.model?.trim() ?? '', device.serial?.trim() ?? ''];
    const path = targetOf(`${block}/${name}`);
    const attached = attachment(name, path);
    const isShared = devices.some((other) => other !== device && other.serial?.trim() === serial);
    const identity = /^0*$/.test(serial) ? 'missing' : isShared ? 'shared' : 'own';
    // The bays of one enclosure may differ only in their unit numbers.
    const place = `(${attached.port ?? name}:${/:(\d+)\/block\//.exec(path)?.[1] ?? 0})`;
    return {
      name,
      model,
      serial,
      size,
      identity,
      label: [model, serial, identity !== 'own' && place].filter(Boolean).join(' '),
      parts: flatten(device).map((part) => part.name),
      ...attached,
      isSystem: isSystemDisk(device),
      removable: attribute(`${path}/removable`) === '1',
      rotational: attribute(`${path}/queue/rotational`) === '1',
      trims: Number(attribute(`${path}/queue/discard_max_bytes`)) > 0,
      flushed: attribute(`${path}/queue/write_cache`) === 'write back',
    };
  });
}

export class Drives {
  #seen = '';
  #drives: Drive[] = [];

  /** It runs no program unless a disk or a partition has come or gone. */
  async list(): Promise<Drive[]> {
    const present = readdirSync('/sys/class/block')
      .map((name) => `${name} ${attribute(`/sys/class/block/${name}/diskseq`)}`)
      .join();
    if (present !== this.#seen) [this.#drives, this.#seen] = [drivesOf(await physicalDisks()), present];
    return this.#drives;
  }

  /** It changes whenever the disk reads or writes. SMART's commands do not count. */
  activity({ name }: Drive): string {
    const [reads, , , , writes, , , , inFlight, , , discards] = attribute(`/sys/block/${name}/stat`).split(/\s+/);
    return [reads, writes, discards, inFlight].join();
  }
}
