/** The owner's settings of the system. The root is read-only, so they are laid out afresh in /run at each start. */
import { existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import type { Alerts } from '../alerts.ts';
import { command } from '../command.ts';
import { KeeperError, type Output, type SystemSettings } from '../../protocol/verbs.ts';
import { wiredIPv4 } from '../network/addresses.ts';
import { FixedAddress, type Kept } from '../network/fixed-address.ts';
import { RecordFile } from '../record.ts';

const GiB = 2 ** 30;
const LOCAL_TIME = '/run/agent-nas/localtime';

/** ZFS would take nearly all of it, and gives it back too slowly for a small board. */
export function cacheBytes(memory: number): number {
  return Math.floor(Math.max(memory / 4, memory - 3 * GiB));
}

/** Returns its public half. */
export async function ensureKey(file: string): Promise<string> {
  if (!existsSync(file)) await command('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'agent-nas', '-f', file]);
  return command('ssh-keygen', ['-y', '-f', file]);
}

export class Settings {
  readonly address: FixedAddress;
  readonly #state: string;
  readonly #record: RecordFile<SystemSettings & Kept>;

  constructor(state: string, alerts: Pick<Alerts, 'set'>) {
    this.#state = state;
    this.#record = new RecordFile<SystemSettings>(join(state, 'settings.json'), { zone: 'UTC', keys: [] });
    this.address = new FixedAddress(this.#record, alerts);
  }

  get localHour(): number {
    const options = { timeZone: this.#record.value.zone, hour: 'numeric', hourCycle: 'h23' } as const;
    return Number(new Date().toLocaleString('en', options));
  }

  describe(): Output<'settings'> {
    const { fixed, zone, keys } = this.#record.value;
    return { fixed, zone, keys, addresses: wiredIPv4().map(({ cidr }) => cidr) };
  }

  async apply(): Promise<void> {
    writeFileSync('/sys/module/zfs/parameters/zfs_arc_max', String(cacheBytes(totalmem())));
    this.#applyZone();
    if (this.#record.value.fixed) await this.address.apply();
    if (this.#record.value.keys.length) await this.#applyKeys();
  }

  setZone(zone: string): void {
    if (!existsSync(join('/usr/share/zoneinfo', zone)))
      throw new KeeperError('invalid', `zone: the box does not know ${zone}.`, { problem: 'bad_zone', field: 'zone' });
    this.#record.update({ zone });
    this.#applyZone();
  }

  async setKeys(keys: string[]): Promise<void> {
    this.#record.update({ keys });
    await this.#applyKeys();
  }

  #applyZone(): void {
    rmSync(LOCAL_TIME, { force: true });
    symlinkSync(join('/usr/share/zoneinfo', this.#record.value.zone), LOCAL_TIME);
  }

  async #applyKeys(): Promise<void> {
    const { keys } = this.#record.value;
    await ensureKey(join(this.#state, 'ssh_host_ed25519_key'));
    writeFileSync(join(this.#state, 'authorized_keys'), keys.map((key) => `${key}\n`).join(''), { mode: 0o600 });
    await command('systemctl', [keys.length ? 'start' : 'stop', 'nas-ssh.service']);
  }
}
