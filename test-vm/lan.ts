import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';

/** A private network for guests: a bridge in a namespace of its own, so that no multicast leaves it. */
export class Lan {
  readonly #namespace = `nas-${randomBytes(3).toString('hex')}`;

  async open(): Promise<void> {
    await execa('ip', ['netns', 'add', this.#namespace]);
    await this.#ip('link', 'add', 'lan', 'type', 'bridge', 'mcast_snooping', '0');
    // It has no DHCP server, so the guests take link-local addresses too.
    await this.#ip('address', 'add', '169.254.0.1/16', 'dev', 'lan');
    await this.#ip('link', 'set', 'lan', 'up');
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

  async close(): Promise<void> {
    await execa('ip', ['netns', 'delete', this.#namespace]);
  }

  async #ip(...args: string[]): Promise<void> {
    await execa('ip', ['-n', this.#namespace, ...args]);
  }
}
