/** The owner's settings of the system. The root is read-only, so they are laid out afresh in /run at each start. */
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { networkInterfaces, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { command } from '../command.ts';
import { KeeperError, type Output, type SystemSettings } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';

const GiB = 2 ** 30;
const NETWORK = '/run/systemd/network/10-fixed.network';
const LOCAL_TIME = '/run/agent-nas/localtime';

/** ZFS would take nearly all of it, and gives it back too slowly for a small board. */
export function cacheBytes(memory: number): number {
  return Math.floor(Math.max(memory / 4, memory - 3 * GiB));
}

function wired(): { card: string; mac: string; cidr: string }[] {
  return Object.entries(networkInterfaces()).flatMap(([card, addresses = []]) =>
    addresses.flatMap(({ internal, family, cidr, mac }) =>
      !internal && family === 'IPv4' && cidr ? { card, mac, cidr } : [],
    ),
  );
}

/** Returns its public half. */
export async function ensureKey(file: string): Promise<string> {
  if (!existsSync(file)) await command('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'agent-nas', '-f', file]);
  return command('ssh-keygen', ['-y', '-f', file]);
}

export class Settings {
  readonly #state: string;
  readonly #record: RecordFile<SystemSettings & { mac?: string }>;

  constructor(state: string) {
    this.#state = state;
    this.#record = new RecordFile<SystemSettings>(join(state, 'settings.json'), { zone: 'UTC', keys: [] });
  }

  get localHour(): number {
    const options = { timeZone: this.#record.value.zone, hour: 'numeric', hourCycle: 'h23' } as const;
    return Number(new Date().toLocaleString('en', options));
  }

  describe(): Output<'settings'> {
    const { fixed, zone, keys } = this.#record.value;
    return { fixed, zone, keys, addresses: wired().map(({ cidr }) => cidr) };
  }

  async apply(): Promise<void> {
    writeFileSync('/sys/module/zfs/parameters/zfs_arc_max', String(cacheBytes(totalmem())));
    this.#applyZone();
    if (this.#record.value.fixed) await this.#applyAddress();
    if (this.#record.value.keys.length) await this.#applyKeys();
  }

  /** It goes to the card that has an address from the router now. Without `fixed`, back to DHCP. */
  async setAddress(fixed: SystemSettings['fixed']): Promise<void> {
    const card = wired().find(({ cidr }) => !cidr.startsWith('169.254.')) ?? wired()[0];
    if (fixed && !card)
      throw new KeeperError('invalid', 'The box has no network. Connect its cable first.', { problem: 'no_network' });
    this.#record.update({ fixed, mac: card?.mac });
    await this.#applyAddress();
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

  async #applyAddress(): Promise<void> {
    const { fixed, mac } = this.#record.value;
    mkdirSync(dirname(NETWORK), { recursive: true });
    if (fixed) {
      const { address, gateway = '', dns } = fixed;
      // The link-local address stays, so that a box with a wrong address can still be found by mDNS.
      const lines = ['[Match]', `MACAddress=${mac}`, '[Network]', 'LinkLocalAddressing=yes', `Address=${address}`];
      writeFileSync(NETWORK, [...lines, `Gateway=${gateway}`, `DNS=${dns.join(' ') || gateway}`, ''].join('\n'));
    } else rmSync(NETWORK, { force: true });
    await command('networkctl', ['reload']);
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
