import { networkInterfaces, type NetworkInterfaceInfo } from 'node:os';
import ipaddr from 'ipaddr.js';

export type Address = NetworkInterfaceInfo & { card: string };

/** Of every card that has a cable in it, and of the loopback. */
export function ownAddresses(): Address[] {
  return Object.entries(networkInterfaces()).flatMap(([card, each = []]) => each.map((one) => ({ ...one, card })));
}

export function wiredIPv4(): (Address & { cidr: string })[] {
  return ownAddresses().flatMap(({ cidr, ...one }) =>
    !one.internal && one.family === 'IPv4' && cidr ? { ...one, cidr } : [],
  );
}

/**
 * The IPv6 networks that the box is on. Each is a /64 whatever its address says: one from DHCPv6 says /128, and nothing
 * that a router advertises should open the box to more than one network.
 */
export function homePrefixes(addresses: Pick<Address, 'address' | 'family' | 'internal'>[]): string[] {
  const prefixes = addresses
    .filter(({ family, internal }) => family === 'IPv6' && !internal)
    .map(({ address }) => `${ipaddr.IPv6.networkAddressFromCIDR(`${address}/64`).toString()}/64`);
  return [...new Set(prefixes)].sort();
}
