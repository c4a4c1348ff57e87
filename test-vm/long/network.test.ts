/** A box on a home's network, with a real router. Each test goes on from the one before. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, onTestFailed, test } from 'vitest';
import { MAIN } from '../../test/support/cli.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { Lan, ROUTER } from '../lan.ts';

const lan = new Lan();
afterAll(() => lan.close());
const box = guestBox();
const { owner, sh } = box;
const kept = {};
const CARD = `"$(ip -o link | awk -F': ' '/${lan.tap(1).mac}/ { print $2 }')"`;

const neighbour = (...words) => lan.start(process.execPath, join(import.meta.dirname, '../neighbour.ts'), ...words);
const routerLog = () => readFileSync(box.at('router.log'), 'utf8');
const saved = () => sh('cd /var/lib/agent-nas-keeper; cat identity.json; stat -c " %y" identity.json');
const collisions = async () => Number(await sh('journalctl -u avahi-daemon | grep -c "Host name conflict" || true'));
const inUrl = (address) => (address.includes(':') ? `[${address.replace(/^fe80:.*/, '$&%25lan')}]` : address);
const prefix = (number) => `2001:db8:${number}:`;

async function status(origin, ...options) {
  const curl = ['curl', '-gsS', '--noproxy', '*', '--max-time', '20', '-XPOST', ...options];
  return JSON.parse(await lan.run(...curl, `${origin}/v1/box/status`));
}

async function atRouter(name) {
  const ask = `const dns = new (require('dns').promises.Resolver)(); dns.setServers(['${ROUTER}']);
    dns.resolve4(process.argv[1]).then(([address]) => console.log(address))`;
  return lan.run(process.execPath, '-e', ask, name);
}

/** What mDNS gives for the one box, which must be called `name`. */
async function published(name) {
  const { boxes } = JSON.parse(await lan.run(process.execPath, MAIN, 'discover', '--json'));
  expect(boxes).toMatchObject([{ name, url: `http://${name}.local` }]);
  return boxes[0].addresses;
}

/** Waits until mDNS gives just such addresses, and each answers. */
const answersAt = (name, ...starts) =>
  eventually(async () => {
    const addresses = (await published(name)).sort();
    expect(addresses.map((address, index) => address.slice(0, starts[index]?.length))).toEqual(starts);
    for (const address of addresses) expect(await status(`http://${inUrl(address)}`)).toMatchObject({ name });
    return addresses;
  });

async function boot() {
  const [answer] = await Promise.all([box.boot([kept.system], { tap: lan.tap(1) }), lan.plug(1)]);
  return answer;
}

async function fetchAuthority(file) {
  writeFileSync(box.at(file), (await owner.call('system/certificate')).content);
  return ['--cacert', box.at(file)];
}

beforeEach(() =>
  onTestFailed(async () => {
    const look = `ip address; ip route; ip -6 route; nft list set inet filter home; cat /proc/net/arp
      journalctl -n 60 --no-pager -u avahi-daemon -u systemd-networkd`;
    console.error((await box.machine?.shell.attempt(look))?.output, routerLog().slice(-1500));
  }, 60_000),
);

test("the router learns the box's name, and the box answers to it under each search domain, and to no other", async () => {
  await lan.open();
  kept.stopRouter = await lan.route(box.at(''));
  kept.system = await box.flash();
  await boot();
  await box.claim();
  [kept.address] = await answersAt('home-box', '192.168.77.', 'fe80:');
  await eventually(async () => expect(await atRouter('home-box.lan')).toBe(kept.address));
  kept.byName = (scheme, name, ...options) =>
    status(`${scheme}://${name}`, '--connect-to', `::${kept.address}:`, ...options);
  await eventually(async () => {
    kept.authority = await fetchAuthority('first.pem');
    for (const name of ['home-box.local', 'home-box.lan', 'home-box.fritz.box'])
      for (const scheme of ['http', 'https'])
        expect(await kept.byName(scheme, name, ...kept.authority), name).toMatchObject({ name: 'home-box' });
  });
  for (const name of ['other.lan', 'home-box.example', 'www.home-box.lan'])
    expect((await kept.byName('http', name)).error.message).toContain('add this name in Settings');
});

test('IPv6 prefixes come and go, the box keeps its name, and every address that it publishes answers', async () => {
  kept.saved = await saved();
  for (let number = 1; number <= 5; number++) {
    await lan.run('ip', 'address', 'add', `${prefix(number)}:1/64`, 'dev', 'lan');
    if (number > 1) await lan.run('ip', 'address', 'del', `${prefix(number - 1)}:1/64`, 'dev', 'lan');
    [, kept.public] = await answersAt('home-box', kept.address, prefix(number));
  }
  expect(await saved()).toBe(kept.saved);
  expect(await kept.byName('http', 'home-box.home.arpa')).toMatchObject({ name: 'home-box' });
});

test('the authority from before still serves for what it knew, and a fresh one for the new address too', async () => {
  await eventually(async () => status(`https://[${kept.public}]`, ...(await fetchAuthority('second.pem'))));
  await status(`https://${kept.address}`, ...kept.authority);
  await kept.byName('https', 'home-box.lan', ...kept.authority);
});

test("a caller from outside the home's prefixes is refused", async () => {
  const outside = '2001:db8:ffff::1';
  await lan.run('ip', 'address', 'add', `${outside}/128`, 'dev', 'lo');
  const from = (source) => status(`http://[${kept.public}]`, '--interface', source);
  expect(await from(`${prefix(5)}:1`)).toMatchObject({ name: 'home-box' });
  // The reset reaches the caller, so it is the firewall that refuses, and not a missing route.
  await expect(from(outside)).rejects.toMatchObject({ exitCode: 7 });
});

test('with a router that echoes, addresses come and go until Avahi collides with itself, and the name comes back', async () => {
  const before = await collisions();
  const stopReflector = neighbour('reflector');
  await eventually(async () => {
    await sh(`card=${CARD}; for n in $(seq 99 -1 90); do
      ip address add ${prefix(5)}:ff$n/64 dev $card nodad; sleep 0.6; ip address del ${prefix(5)}:ff$n/64 dev $card; done`);
    expect(await collisions()).toBeGreaterThan(before + 2);
  });
  await stopReflector();
  await answersAt('home-box', kept.address, kept.public);
  expect([await saved(), await box.alerts()]).toEqual([kept.saved, []]);
});

test('a wrong fixed address is rescued: on a bare cable by the link-local one, and else by the router', async () => {
  const fix = (address, gateway) => owner.call('operator/system/address', { address, gateway, password });
  await fix('192.168.77.20/24', ROUTER);
  await answersAt('home-box', '192.168.77.20', kept.public);
  expect(await status('http://home-box.lan', '--connect-to', '::192.168.77.20:')).toMatchObject({ name: 'home-box' });

  await kept.stopRouter();
  await fix('192.168.2.20/24', '192.168.2.1');
  await eventually(async () => {
    const linkLocal = (await published('home-box')).find((address) => address.startsWith('169.254.'));
    expect(await status(`http://${linkLocal}`)).toMatchObject({ name: 'home-box' });
  });
  await lan.route(box.at(''));
  await answersAt('home-box', '192.168.77.1', kept.public);
  await eventually(async () => expect(await box.alerts()).toEqual(['address_wrong']));
  await fix();
  expect(await box.alerts()).toEqual([]);
});

test('a rename reaches the router and mDNS', async () => {
  await owner.call('operator/system/rename', { name: 'Attic' });
  [kept.address] = await answersAt('attic', '192.168.77.1', kept.public);
  await eventually(async () => expect(await atRouter('attic.lan')).toBe(kept.address));
  await eventually(async () => expect(await kept.byName('http', 'attic.lan')).toMatchObject({ name: 'attic' }));
  expect((await kept.byName('http', 'home-box.lan')).error.code).toBe('forbidden');
  await owner.call('operator/names/add', { name: 'https://NAS.example.org/', password });
});

test('another host that answers for the name makes the box take a new one, and tell its owner', async () => {
  const stopRival = neighbour('host', 'attic');
  await eventually(async () => expect(await box.alerts()).toEqual(['name_changed']), 600_000);
  await answersAt('attic-2', kept.address, kept.public);
  await eventually(async () => expect(await atRouter('attic-2.lan')).toBe(kept.address));
  const refused = await owner.fails('operator/system/rename', { name: 'attic' }, 'already_exists');
  expect(refused.details.problem).toBe('box_name_taken');
  await stopRival();
});

test('after a power cut it has the new name and the added one, and its first request to the router carries the name', async () => {
  await box.machine.cutPower();
  const before = routerLog().length;
  expect(await boot()).toMatchObject({ name: 'attic-2' });
  await answersAt('attic-2', kept.address, kept.public);
  expect(/DHCPACK.*/.exec(routerLog().slice(before))[0]).toMatch(/ attic-2$/);
  expect(await kept.byName('http', 'nas.example.org')).toMatchObject({ name: 'attic-2' });
});
