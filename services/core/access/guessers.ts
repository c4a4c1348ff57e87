import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import type { Guesser } from '../../protocol/verbs.ts';

const PREFIX_BITS = 64;

/** As a person would write it: without a zone, and IPv4 as itself though it came to an IPv6 socket. */
export function plainAddress(address: string): string {
  const [bare = ''] = address.split('%');
  return ipaddr.isValid(bare) ? ipaddr.process(bare).toString() : '';
}

function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((each) => each?.map(({ address }) => address) ?? []);
}

/**
 * One IPv6 customer has a whole prefix to choose from, so that counts as one. The box's own prefixes do not: the whole
 * household shares them, and one device there would keep the others out.
 */
export function strangerAt(address: string, own = ownAddresses): Guesser {
  if (!ipaddr.IPv6.isValid(address)) return { id: address, isKnown: false };
  const parsed = ipaddr.IPv6.parse(address);
  const isNeighbour = own().some((each) => each.includes(':') && parsed.match(ipaddr.parse(each), PREFIX_BITS));
  const id = isNeighbour ? address : ipaddr.IPv6.networkAddressFromCIDR(`${address}/${PREFIX_BITS}`).toString();
  return { id, isKnown: false };
}
