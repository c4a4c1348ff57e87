/** The keeper's calls to systemd and Avahi. */
import { Message, systemBus } from '@jellybrick/dbus-next';

const AVAHI = 'org.freedesktop.Avahi';
const AVAHI_RUNNING = 2;
const GROUP_COLLISION = 3;
const ANY = -1;

const SERVICES = [
  { type: '_http._tcp', port: 80, path: '/' },
  { type: '_https._tcp', port: 443, path: '/' },
  { type: '_mcp._tcp', port: 80, path: '/mcp' },
];

const SMB = { type: '_smb._tcp', port: 445, path: '/' };

export class Bus {
  readonly #bus = systemBus();
  /** Our service records, and whom and what they were published for. */
  #published: { group: string; daemon: string; name: string; withSmb: boolean } | undefined;
  #requested: { daemon: string; name: string } | undefined;

  async power(action: 'reboot' | 'poweroff'): Promise<void> {
    const manager = [
      'org.freedesktop.systemd1',
      '/org/freedesktop/systemd1',
      'org.freedesktop.systemd1.Manager',
    ] as const;
    await this.#call(...manager, 'StartUnit', 'ss', `${action}.target`, 'replace-irreversibly');
  }

  /**
   * One step toward answering as `wanted`, with the services published; call it until it gives a name, and then now and
   * again, since Avahi may restart. If another host has the name, Avahi picks the next, and that is the one returned.
   */
  async announce(wanted: string, withSmb: boolean): Promise<string | undefined> {
    const server = <Result>(member: string, signature = '', ...body: unknown[]): Promise<Result> =>
      this.#call(AVAHI, '/', `${AVAHI}.Server`, member, signature, ...body);
    const entries = <Result>(group: string, member: string, signature = '', ...body: unknown[]): Promise<Result> =>
      this.#call(AVAHI, group, `${AVAHI}.EntryGroup`, member, signature, ...body);
    const state = await server<number>('GetState');
    const name = await server<string>('GetHostName');
    const daemon = await this.#call<string>(
      'org.freedesktop.DBus',
      '/org/freedesktop/DBus',
      'org.freedesktop.DBus',
      'GetNameOwner',
      's',
      AVAHI,
    );
    if (this.#published?.daemon !== daemon) this.#published = undefined;

    const asked = this.#requested?.daemon === daemon && this.#requested.name === wanted;
    if (name !== wanted && !asked) {
      await server('SetHostName', 's', wanted);
      this.#requested = { daemon, name: wanted };
      return undefined;
    }
    if (state !== AVAHI_RUNNING) return undefined;
    this.#requested = { daemon, name };
    if (
      this.#published?.name === name &&
      this.#published.withSmb === withSmb &&
      (await entries(this.#published.group, 'GetState')) !== GROUP_COLLISION
    )
      return name;

    if (this.#published) await entries(this.#published.group, 'Free');
    const group = await server<string>('EntryGroupNew');
    this.#published = { group, daemon, name, withSmb };
    for (const { type, port, path } of withSmb ? [...SERVICES, SMB] : SERVICES) {
      const text = [`path=${path}`, 'product=agent-nas'].map((pair) => Buffer.from(pair));
      await entries(group, 'AddService', 'iiussssqaay', ANY, ANY, 0, name, type, '', '', port, text);
    }
    await entries(group, 'Commit');
    return name;
  }

  async #call<Result>(
    destination: string,
    path: string,
    on: string,
    member: string,
    signature: string,
    ...body: unknown[]
  ): Promise<Result> {
    const reply = await this.#bus.call(new Message({ destination, path, interface: on, member, signature, body }));
    return reply?.body[0] as Result;
  }
}
