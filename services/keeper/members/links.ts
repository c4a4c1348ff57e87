/**
 * A pool knows each of its disks as /dev/disk/by-id/zfs-GUID-part1, after the guid that ZFS wrote on it. udev's names there do
 * not do: many USB enclosures give all their bays one serial number, or name the bay and not the disk, and a suspended
 * pool cannot be told a new name.
 *
 * The keeper makes these links, each to one *attachment* of its disk, in /dev/disk/by-diskseq. The kernel never reuses
 * that number, so a link leads nowhere once its disk has left, and neither zed nor a scrub can open what comes back, or
 * takes its place, before the keeper has read its label.
 */
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const BY_ID = '/dev/disk/by-id';
const BY_ATTACHMENT = '/dev/disk/by-diskseq';

/** Without the suffix, `zpool status` cannot find a disk that it partitioned itself, and prints nothing of it. */
export const linkOf = (guid: string): string => `${BY_ID}/zfs-${guid}-part1`;
export const isLinked = (guid: string): boolean => existsSync(linkOf(guid));
export const unlink = (guid: string): void => rmSync(linkOf(guid), { force: true });

/** The kernel's name for the device that a path leads to, such as sdb1. */
export function deviceAt(path: string): string | undefined {
  try {
    return basename(realpathSync(path));
  } catch {
    return undefined;
  }
}

/** It changes whenever a disk or a partition comes or goes, and reading it wakes no disk. */
export const attachments = (): string[] => readdirSync(BY_ATTACHMENT).map((name) => join(BY_ATTACHMENT, name));

export function attachmentOf(device: string | undefined): string | undefined {
  return device && attachments().find((path) => deviceAt(path) === device);
}

export function link(guid: string, attachment: string): void {
  const draft = `${BY_ID}/.zfs-${guid}`;
  mkdirSync(BY_ID, { recursive: true });
  rmSync(draft, { force: true });
  symlinkSync(attachment, draft);
  renameSync(draft, linkOf(guid));
}
