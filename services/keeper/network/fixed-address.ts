/**
 * An address that the owner chose. A wrong one would cut the box off, so while its router is silent the box also asks for
 * another, and has mDNS publish that.
 */
import { createSocket } from 'node:dgram';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import ipaddr from 'ipaddr.js';
import { KeeperError, type SystemSettings } from '../../protocol/verbs.ts';
import type { Alerts } from '../alerts.ts';
import { command } from '../command.ts';
import type { RecordFile } from '../record.ts';
import { wiredIPv4 } from './addresses.ts';
import { searchDomains } from './router-names.ts';

const NETWORK = '/run/systemd/network/10-fixed.network';
const DISCARD_PORT = 9;
const SILENCES_TO_DOUBT = 3;
/** A router that is starting may give out addresses a moment before it answers at its own. */
const LEASED_SILENCES_TO_ALERT = 3;

type Fixed = NonNullable<SystemSettings['fixed']>;

/** With the card that it is for, and the search domains that the router gave until then. */
export interface Kept {
  fixed?: Fixed;
  mac?: string;
  domains?: string[];
}

const isLinkLocal = (address: string): boolean => address.startsWith('169.254.');

/** For systemd-networkd. */
export function networkFile({ address, gateway, dns }: Fixed, { mac, domains = [] }: Kept, isDoubted: boolean): string {
  const servers = dns.length || isDoubted || !gateway ? dns : [gateway];
  const sections = [
    ['[Match]', `MACAddress=${mac}`],
    ['[Network]', 'LinkLocalAddressing=yes', 'UseDomains=yes', `Domains=${domains.join(' ')}`],
    [`DNS=${servers.join(' ')}`, isDoubted ? 'DHCP=ipv4' : `Gateway=${gateway ?? ''}`],
    ['[Address]', `Address=${address}`],
    // Avahi publishes a link-local address only while every other one is deprecated. This one answers all the same.
    isDoubted || !gateway ? ['PreferredLifetime=0'] : [],
    // With no router, whoever calls is on the same cable, whatever their address.
    isDoubted || !gateway ? ['[Route]', 'Destination=0.0.0.0/0', 'Scope=link', 'Metric=4096'] : [],
    ['[DHCPv4]', 'ClientIdentifier=mac', 'UseHostname=no'],
  ];
  return `${sections.flat().join('\n')}\n`;
}

/** Whether the kernel's table of neighbours, as /proc/net/arp has it, knows the address's card. */
export function isNeighbour(address: string, table: string): boolean {
  const COMPLETE = 2;
  const rows = table.split('\n').map((line) => line.split(/\s+/));
  return rows.some(([ip, , flags]) => ip === address && Number(flags) & COMPLETE);
}

/** Any packet makes the kernel look for its receiver, which a router that ignores pings cannot hide from. */
function nudge(address: string): void {
  const socket = createSocket('udp4').on('error', () => undefined);
  socket.send('', DISCARD_PORT, address, () => socket.close());
}

export class FixedAddress {
  readonly #record: Pick<RecordFile<Kept>, 'value' | 'update'>;
  readonly #alerts: Pick<Alerts, 'set'>;
  #silences = 0;
  #leasedSilences = 0;

  constructor(record: Pick<RecordFile<Kept>, 'value' | 'update'>, alerts: Pick<Alerts, 'set'>) {
    this.#record = record;
    this.#alerts = alerts;
  }

  /** Without `fixed`, back to DHCP. */
  async set(fixed: Fixed | undefined): Promise<void> {
    const mac = fixed && this.#cardFor(fixed);
    if (fixed && !mac)
      throw new KeeperError('invalid', 'The box has no network. Connect its cable first.', { problem: 'no_network' });
    this.#record.update({ fixed, mac, domains: fixed && searchDomains() });
    this.#silences = this.#leasedSilences = 0;
    this.#alerts.set('address', []);
    await this.apply();
  }

  async apply(): Promise<void> {
    const kept = this.#record.value;
    mkdirSync(dirname(NETWORK), { recursive: true });
    if (kept.fixed) writeFileSync(NETWORK, networkFile(kept.fixed, kept, this.#isDoubted));
    else rmSync(NETWORK, { force: true });
    await command('networkctl', ['reload']);
  }

  /** Call it every ten seconds, which is how long the kernel takes to give up on a neighbour. */
  async watch(): Promise<void> {
    const { fixed, mac } = this.#record.value;
    if (!fixed?.gateway) return;
    const { address, gateway } = fixed;
    const answers = isNeighbour(gateway, readFileSync('/proc/net/arp', 'utf8'));
    nudge(gateway);
    const wasDoubted = this.#isDoubted;
    const lease = wiredIPv4().find((each) => each.mac === mac && each.cidr !== address && !isLinkLocal(each.address));
    this.#silences = answers ? 0 : this.#silences + 1;
    this.#leasedSilences = answers || !lease ? 0 : this.#leasedSilences + 1;
    if (answers) this.#alerts.set('address', []);
    else if (lease && this.#leasedSilences === LEASED_SILENCES_TO_ALERT) {
      const message = `The router of the fixed address ${address} does not answer at ${gateway}, so the box has also taken ${lease.address}. Correct the fixed address, or remove it.`;
      this.#alerts.set('address', [{ kind: 'address_wrong', subject: address, message }]);
    }
    if (this.#isDoubted !== wasDoubted) await this.apply();
  }

  get #isDoubted(): boolean {
    return this.#silences >= SILENCES_TO_DOUBT;
  }

  /** The card that is on that network now, else the one that had the last fixed address, else one that has a router. */
  #cardFor({ address }: Fixed): string | undefined {
    const cards = wiredIPv4();
    const [wanted] = ipaddr.IPv4.parseCIDR(address);
    const card =
      cards.find(({ cidr }) => wanted.match(ipaddr.IPv4.parseCIDR(cidr))) ??
      cards.find(({ mac }) => mac === this.#record.value.mac) ??
      cards.find((each) => !isLinkLocal(each.address)) ??
      cards[0];
    return card?.mac;
  }
}
