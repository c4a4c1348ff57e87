/** Where a backup can be, and how each kind of place is reached. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { BACKUP_POOL, confirmed, erase } from '../disks.ts';
import { makePool } from '../pool.ts';
import type { Disk, NewPlace } from '../../protocol/verbs.ts';
import { Restic } from './restic.ts';
import { reachDisk, REMOVABLE, type DiskUse } from './usb.ts';
import { CACHE, KEYS, KNOWN_HOSTS, SSH_KEY, type Place } from './vault.ts';
import { ZfsHost, type Side } from './zfs-host.ts';

/** A disk that holds a backup is taken as it is. Any other is erased, once that is confirmed. */
export async function preparePlace(place: NewPlace, disks: () => Promise<Disk[]>): Promise<Place> {
  if (place.kind !== 'usb') return place;
  const all = await disks();
  const disk = all.find(({ name }) => [name, `/dev/${name}`].includes(place.disk));
  const label = `${disk?.model} ${disk?.serial}`.trim();
  if (disk?.backup && !place.confirmations.includes(disk.confirmation))
    return { kind: 'usb', guid: disk.backup, label };
  const devices = await erase(confirmed(all, [place.disk], place.confirmations));
  return {
    kind: 'usb',
    label,
    guid: await makePool(`${BACKUP_POOL}-${randomBytes(3).toString('hex')}`, devices, REMOVABLE),
  };
}

export function whereOf(place: Place): string {
  if (place.kind === 'usb') return place.label;
  if (place.kind !== 's3') return `${place.login}:${place.kind === 'zfs' ? place.dataset : place.folder}`;
  const { host, pathname } = new URL(place.url);
  return host + pathname;
}

function sshTo({ login, port }: { login: string; port: number }): string[] {
  const options = [
    'BatchMode=yes',
    'IdentitiesOnly=yes',
    'ConnectTimeout=30',
    'ServerAliveInterval=30',
    'LogLevel=ERROR',
    // A run is dozens of commands, which share one connection.
    'ControlMaster=auto',
    'ControlPersist=20',
    'ControlPath=/run/agent-nas-ssh-%C',
    'StrictHostKeyChecking=accept-new',
    `UserKnownHostsFile=${join(KEYS, KNOWN_HOSTS)}`,
  ];
  return ['-i', join(KEYS, SSH_KEY), '-p', String(port), ...options.flatMap((each) => ['-o', each]), login];
}

/** A disk stays attached until `undo` is disposed. Without the `id` of a backup, restic keeps no cache. */
export async function reach(
  undo: AsyncDisposableStack,
  place: Place,
  { id, ...use }: { id?: string } & DiskUse,
): Promise<Side | Restic> {
  if (place.kind === 'usb') return reachDisk(undo, place.guid, use);
  if (place.kind === 'zfs') return { host: new ZfsHost(sshTo(place)), dataset: place.dataset };
  const cache = id && join(CACHE, id);
  if (place.kind === 'sftp') {
    const env = { RESTIC_REPOSITORY: `sftp:${place.login}:${place.folder}`, RESTIC_PASSWORD: place.passphrase };
    return new Restic({ env, cache, options: ['-o', `sftp.command=ssh ${sshTo(place).join(' ')} -s sftp`] });
  }
  const keys = { AWS_ACCESS_KEY_ID: place.keyId, AWS_SECRET_ACCESS_KEY: place.secretKey };
  return new Restic({
    env: { RESTIC_REPOSITORY: `s3:${place.url}`, RESTIC_PASSWORD: place.passphrase, ...keys },
    cache,
  });
}
