/**
 * The backups' keys, on the pool and as locked as it is:
 *
 *   POOL/agent-nas/backup-keys    places.json, the box's SSH key, and the keys of the hosts that it has met
 *   POOL/agent-nas/backup-cache   restic's cache, a folder for each backup
 *
 * Neither is ever snapshotted, so no backup carries them and no rollback touches them. They are mounted where only root
 * can go. Other programs do all the reading and writing, since a suspended pool hangs whoever touches it.
 */
import { dirname, join } from 'node:path';
import { command, start, zfsProperty } from '../command.ts';
import { mountAt, WORK } from '../mounted.ts';
import type { BackupState, NewPlace } from '../../protocol/verbs.ts';
import { zfsMounts } from '../snapshot-mounts.ts';

export type Place = Exclude<NewPlace, { kind: 'usb' }> | { kind: 'usb'; guid: string; label: string };

/** All that a box needs to go on with a backup. */
export type Entry = Pick<BackupState, 'id' | 'kind' | 'where' | 'interval'> & { place: Place };

export const SSH_KEY = 'backup_ed25519';
export const KNOWN_HOSTS = 'known_hosts';
export const KEYS = join(WORK, 'backup-keys');
export const CACHE = join(WORK, 'backup-cache');
const PLACES = 'places.json';

const keysOf = (top: string): string => `${top}/backup-keys`;
const cacheOf = (top: string): string => `${top}/backup-cache`;
/** One version of a tree, fetched from another ZFS host to be browsed. */
export const fetchedOf = (top: string): string => `${top}/backup-fetched`;

async function mountOwn(undo: AsyncDisposableStack, dataset: string, dir: string): Promise<string> {
  if (!(await zfsProperty(dataset, 'guid')))
    await command('zfs', ['create', '-o', 'mountpoint=legacy', '-o', 'com.sun:auto-snapshot=false', dataset]);
  await mountAt(undo, dir, () => command('mount', ['-t', 'zfs', '-o', 'nosuid,nodev,noexec', dataset, dir]));
  await command('chmod', ['700', dir]);
  return dir;
}

/** Makes the datasets if need be, and leaves them mounted. Idempotent. */
export async function mountVault(top: string): Promise<string> {
  for (const [dataset, dir] of [
    [keysOf(top), KEYS],
    [cacheOf(top), CACHE],
  ] as const)
    if (zfsMounts().get(dataset) !== dir) await mountOwn(new AsyncDisposableStack(), dataset, dir);
  return KEYS;
}

/** Restored datasets take the place of the box's own, so they are given its keys first. */
export async function copyVault(toTop: string): Promise<void> {
  await using undo = new AsyncDisposableStack();
  const dir = await mountOwn(undo, keysOf(toTop), join(WORK, 'restored-keys'));
  await command('cp', ['--archive', '--reflink=never', `${KEYS}/.`, dir]);
  await command('sync', ['--file-system', dir]);
}

export async function hasVault(top: string): Promise<boolean> {
  return (await zfsProperty(keysOf(top), 'guid')) !== undefined;
}

/** It works on a locked pool too. Only the keys must go: the rest is no secret, and may be in use. */
export async function destroyVault(top: string): Promise<void> {
  await command('zfs', ['destroy', '-r', keysOf(top)], ['missing']);
  for (const dataset of [cacheOf(top), fetchedOf(top)])
    await command('zfs', ['destroy', '-r', dataset], ['missing', 'busy']);
}

/** The files in the folder of the keys. */
export class Vault {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Empty if there is no such file. */
  async read(name: string): Promise<string> {
    const { failed, stdout = '', stderr = '' } = await start('dd', [`if=${join(this.#dir, name)}`, 'status=none']);
    if (failed && !stderr.includes('No such file')) throw new Error(`The backups' keys cannot be read. ${stderr}`);
    return stdout;
  }

  /** Atomic and durable. The text ends with a line feed, without which ssh refuses a key. */
  async write(name: string, text: string): Promise<void> {
    const file = join(this.#dir, name);
    await command('dd', [`of=${file}.new`, 'status=none'], [], { input: `${text.trimEnd()}\n` });
    await this.#putInPlace(file);
  }

  async entries(): Promise<Entry[]> {
    const text = await this.read(PLACES);
    return text ? (JSON.parse(text) as { backups: Entry[] }).backups : [];
  }

  save(backups: Entry[]): Promise<void> {
    return this.write(PLACES, JSON.stringify({ format: 1, backups }));
  }

  /** Makes the SSH key, unless there is one. */
  async publicKey(): Promise<string> {
    const file = join(this.#dir, SSH_KEY);
    if (!(await this.read(SSH_KEY))) {
      await command('rm', ['-f', `${file}.new`]);
      await command('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'agent-nas', '-f', `${file}.new`]);
      await command('rm', [`${file}.new.pub`]);
      await this.#putInPlace(file);
    }
    return command('ssh-keygen', ['-y', '-f', file]);
  }

  async #putInPlace(file: string): Promise<void> {
    await command('chmod', ['600', `${file}.new`]);
    await command('sync', [`${file}.new`]);
    await command('mv', [`${file}.new`, file]);
    await command('sync', [dirname(file)]);
  }
}
