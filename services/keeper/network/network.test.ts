import { expect, test } from 'vitest';
import { homePrefixes } from './addresses.ts';
import { isNeighbour, networkFile } from './fixed-address.ts';
import { searchDomains } from './router-names.ts';

test("the firewall's neighbours are the /64s that the box is on, each once", () => {
  const addresses = ['2001:db8:1:2:aaaa::1', '2001:db8:1:2::7', '2001:db8::1'].map((address) => ({
    address,
    family: 'IPv6',
  }));
  const others = [
    { address: '::1', family: 'IPv6', internal: true },
    { address: '192.0.2.1', family: 'IPv4' },
  ];
  expect(homePrefixes([...addresses, ...others])).toEqual(['2001:db8:1:2::/64', '2001:db8::/64']);
});

test("of a router's search domains, only well-formed names count", () => {
  const file = '# search commented.example\nnameserver 192.0.2.1\nsearch Fritz.Box. lan lan local . a,b *.x 10.0.0.1\n';
  expect(searchDomains(file)).toEqual(['fritz.box', 'lan']);
  expect(searchDomains('search .\n')).toEqual([]);
  expect(searchDomains('')).toEqual([]);
});

test('a router counts as there only once its card is known', () => {
  const table = `IP address       HW type     Flags       HW address            Mask     Device
192.0.2.1        0x1         0x0         00:00:00:00:00:00     *        eth0
192.0.2.10       0x1         0x2         52:54:00:00:00:01     *        eth0
`;
  expect(['192.0.2.1', '192.0.2.10', '192.0.2.2'].map((each) => isNeighbour(each, table))).toEqual([
    false,
    true,
    false,
  ]);
});

test('a fixed address stays while its router is silent, and the box then also asks for another', () => {
  const fixed = { address: '192.0.2.20/24', gateway: '192.0.2.1', dns: [] };
  const [sure, doubted] = [false, true].map((each) => networkFile(fixed, { mac: 'm', domains: ['lan'] }, each));
  for (const file of [sure, doubted]) expect(file).toMatch(/^Domains=lan$[^]*^Address=192\.0\.2\.20\/24$/m);
  expect(sure).toContain('DNS=192.0.2.1\nGateway=192.0.2.1\n');
  expect(sure).not.toMatch(/DHCP=|PreferredLifetime/);
  expect(doubted).toMatch(/^DHCP=ipv4$[^]*^PreferredLifetime=0$/m);
  expect(doubted).not.toContain('=192.0.2.1\n');
});
