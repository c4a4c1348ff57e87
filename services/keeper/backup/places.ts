/** Where a backup can be, and how each kind of place is reached. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { poolStatus } from '../care/pool-status.ts';
import { command } from '../command.ts';
import { BACKUP_POOL, confirmed, erase } from '../disks.ts';
import { importedName, makePool, POOL_OPTIONS } from '../pool.ts';
import { KeeperError, type Disk, type NewPlace } from '../../protocol/verbs.ts';
import { Restic } from './restic.ts';
import { ZfsHost, type Side } from './zfs-host.ts';

export type Place = Exclude<NewPlace, { kind: 'usb' }> | { kind: 'usb'; guid: string; label: string };

/** A disk that is pulled out gives errors, rather than holding every writer. */
const REMOVABLE = ['-o', 'failmode=continue'];

export const backupKey = (state: string): string => join(state, 'backup_ed25519');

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

function sshTo({ login, port }: { login: string; port: number }, state: string): string[] {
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
    `UserKnownHostsFile=${join(state, 'known_hosts')}`,
  ];
  return ['-i', backupKey(state), '-p', String(port), ...options.flatMap((each) => ['-o', each]), login];
}

/** A USB pool is imported until `undo` is disposed, so that at other times its disk can be pulled out. */
export async function reach(
  undo: AsyncDisposableStack,
  place: Place,
  state: string,
  disks: () => Promise<Disk[]>,
): Promise<Side | Restic> {
  if (place.kind === 'zfs') return { host: new ZfsHost(sshTo(place, state)), dataset: place.dataset };
  if (place.kind === 'sftp') {
    const env = { RESTIC_REPOSITORY: `sftp:${place.login}:${place.folder}`, RESTIC_PASSWORD: place.passphrase };
    return new Restic(env, ['-o', `sftp.command=ssh ${sshTo(place, state).join(' ')} -s sftp`]);
  }
  if (place.kind === 's3') {
    const keys = { AWS_ACCESS_KEY_ID: place.keyId, AWS_SECRET_ACCESS_KEY: place.secretKey };
    return new Restic({ RESTIC_REPOSITORY: `s3:${place.url}`, RESTIC_PASSWORD: place.passphrase, ...keys });
  }
  if (!(await disks()).some(({ backup }) => backup === place.guid))
    throw new KeeperError('unavailable', 'Its disk is not plugged in.', { problem: 'backup_unplugged' });
  if (!(await importedName(place.guid)))
    await command('zpool', ['import', '-f', '-N', ...POOL_OPTIONS, ...REMOVABLE, place.guid]);
  const dataset = (await importedName(place.guid)) ?? '';
  undo.defer(async () => void (await command('zpool', ['export', dataset])));
  return { host: new ZfsHost(), dataset };
}

const SCRUB_EVERY_MS = 30 * 86_400_000;

/** Reads a USB pool back, whole, if that was last done over a month ago. */
export async function verifyPool(name: string): Promise<void> {
  const { scan } = await poolStatus(name);
  if (scan?.running) await command('zpool', ['wait', '-t', 'scrub', name]);
  else if (Date.now() - (scan?.endedAt ?? 0) > SCRUB_EVERY_MS) await command('zpool', ['scrub', '-w', name]);
  if ((await poolStatus(name)).damaged)
    throw new KeeperError('unavailable', 'Its disk holds damaged data. Back up to another.', {
      problem: 'backup_damaged',
    });
}
