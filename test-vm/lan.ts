import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';

export const ROUTER = '192.168.77.1';

/** A private network for guests: a bridge in a namespace of its own, so that no multicast leaves it. */
export class Lan {
  readonly #namespace = `nas-${randomBytes(3).toString('hex')}`;
  readonly #stops: (() => Promise<unknown>)[] = [];

  async open(): Promise<void> {
    await execa('ip', ['netns', 'add', this.#namespace]);
    await this.#ip('link', 'add', 'lan', 'address', this.tap(0).mac, 'type', 'bridge', 'mcast_snooping', '0');
    // Until `route` it has no DHCP server, so the guests take link-local addresses too.
    await this.#ip('address', 'add', '169.254.0.1/16', 'dev', 'lan');
    for (const card of ['lo', 'lan']) await this.#ip('link', 'set', card, 'up');
    await this.#ip('route', 'add', '224.0.0.0/4', 'dev', 'lan');
  }

  /** The network card of guest number `host`. */
  tap(host: number): { name: string; mac: string } {
    return { name: `${this.#namespace}-${host}`, mac: `52:54:00:00:01:0${host}` };
  }

  /** QEMU makes the device, down, and it comes up only once it is inside the namespace. */
  async plug(host: number): Promise<void> {
    const { name } = this.tap(host);
    for (let tries = 100; tries > 0 && (await execa('ip', ['link', 'show', name], { reject: false })).failed; tries--)
      await setTimeout(200);
    await execa('ip', ['link', 'set', name, 'netns', this.#namespace]);
    await this.#ip('link', 'set', name, 'master', 'lan', 'up');
  }

  async run(...command: string[]): Promise<string> {
    return (await execa('ip', ['netns', 'exec', this.#namespace, ...command])).stdout;
  }

  /** Runs a server in it, until the result is called or the network closes. */
  start(...command: string[]): () => Promise<unknown> {
    const child = execa('ip', ['netns', 'exec', this.#namespace, ...command], { reject: false, stdio: 'inherit' });
    const stop = (): Promise<unknown> => (child.kill(), child);
    this.#stops.push(stop);
    return stop;
  }

  /**
   * Starts a home's router: DHCP, DNS for the devices' names under `lan`, and advertisements of each IPv6 prefix that the
   * bridge has an address in. It keeps `router.log` in `dir`.
   */
  async route(dir: string): Promise<() => Promise<unknown>> {
    await this.#ip('address', 'replace', `${ROUTER}/24`, 'dev', 'lan');
    // Or the bridge would take an address from each advertisement, and so never lose the prefix.
    await this.run('sysctl', 'net.ipv6.conf.lan.accept_ra=0');
    return this.start(
      '/usr/sbin/dnsmasq',
      ...['--keep-in-foreground', '--conf-file=/dev/null', '--pid-file', '--no-resolv', '--no-hosts', '--no-ping'],
      ...['--interface=lan', '--bind-dynamic', '--user=root', '--domain=lan', '--ra-param=lan,high,10'],
      ...[`--dhcp-leasefile=${join(dir, 'router.leases')}`, `--log-facility=${join(dir, 'router.log')}`],
      ...['--dhcp-range=192.168.77.100,192.168.77.150,1h', '--dhcp-range=::,constructor:lan,ra-only,1h'],
      ...['--dhcp-option=option:domain-search,fritz.box', '--dhcp-option=option6:domain-search,home.arpa'],
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.#stops.map((stop) => stop()));
    await execa('ip', ['netns', 'delete', this.#namespace]);
  }

  async #ip(...args: string[]): Promise<void> {
    await execa('ip', ['-n', this.#namespace, ...args]);
  }
}
