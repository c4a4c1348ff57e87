/**
 * The datasets that Samba serves directly:
 *
 *   POOL/agent-nas/shares/cID   a person's checkout, whose snapshots are its Previous Versions
 *   POOL/agent-nas/shares/mID   a person's Time Machine backups
 */
import { chown } from 'node:fs/promises';
import { join } from 'node:path';
import { KeeperError, type Input } from '../protocol/verbs.ts';
import { command, zfsProperty, zfsRows } from './command.ts';
import { zfsMounts } from './snapshot-mounts.ts';

/** Of a snapshot's name, for `shadow_copy2`. */
export const VERSION_FORMAT = 'GMT-%Y.%m.%d-%H.%M.%S';

function versionName(second: number): string {
  const [day = '', time = ''] = new Date(second * 1000).toISOString().slice(0, 19).split('T');
  return `GMT-${day.replaceAll('-', '.')}-${time.replaceAll(':', '.')}`;
}

export class ServedDatasets {
  readonly #top: string;
  readonly #placement: { root: string; uid: number; gid: number };

  constructor(top: string, placement: { root: string; uid: number; gid: number }) {
    this.#top = top;
    this.#placement = placement;
  }

  /** Blocks are cloned only between datasets that have one key, so a checkout is a clone of its tree. Idempotent. */
  async make({ volume, origin }: Input<'makeFolder'>): Promise<void> {
    // Access times tell whether a person has read a new version.
    const words = origin
      ? ['clone', '-o', 'atime=on', '-o', 'relatime=on', `${this.#top}/trees/${origin.volume}@${origin.snapshot}`]
      : ['create'];
    await command('zfs', [...words, this.#name(volume)], ['exists']);
    await chown(await this.mount({ volume }), this.#placement.uid, this.#placement.gid);
  }

  async mount({ volume }: Input<'mountFolder'>): Promise<string> {
    const name = this.#name(volume);
    if (!zfsMounts().has(name)) {
      if (!(await zfsProperty(name, 'guid'))) throw new KeeperError('missing', 'The pool has no such folder.');
      await command('zfs', ['mount', name], ['exists']);
    }
    return join(this.#placement.root, 'shares', volume);
  }

  async limit({ volume, quota }: Input<'limitFolder'>): Promise<void> {
    await command('zfs', ['set', `refquota=${quota ?? 'none'}`, this.#name(volume)]);
  }

  async destroy({ volume }: Input<'destroyFolder'>): Promise<void> {
    await command('zfs', ['destroy', '-r', this.#name(volume)], ['missing']);
  }

  async versions({ volume }: Input<'versions'>): Promise<number[]> {
    const rows = await zfsRows('list', ['-t', 'snapshot', '-s', 'name', '-o', 'name', this.#name(volume)]);
    return rows.flatMap(([name = '']) => {
      const [, day, time] = /@GMT-([\d.]{10})-([\d.]{8})$/.exec(name) ?? [];
      return day && time ? Date.parse(`${day.replaceAll('.', '-')}T${time.replaceAll('.', ':')}Z`) / 1000 : [];
    });
  }

  async keepVersion({ volume, second }: Input<'keepVersion'>): Promise<void> {
    await command('zfs', ['snapshot', `${this.#name(volume)}@${versionName(second)}`], ['exists']);
  }

  async dropVersion({ volume, second }: Input<'dropVersion'>): Promise<void> {
    await command('zfs', ['destroy', `${this.#name(volume)}@${versionName(second)}`], ['missing']);
  }

  #name(volume: string): string {
    return `${this.#top}/shares/${volume}`;
  }
}
