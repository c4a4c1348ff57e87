/** The keeper's calls to systemd and Avahi. */
import { isDeepStrictEqual } from 'node:util';
import { Message, systemBus } from '@jellybrick/dbus-next';

const AVAHI = 'org.freedesktop.Avahi';
const AVAHI_RUNNING = 2;
const GROUP_COLLISION = 3;
const ANY = -1;

/** What people's shares add. */
export interface Announced {
  smb: boolean;
  timeMachines: string[];
}

interface Service {
  type: string;
  port: number;
  text: string[];
}

function servicesFor({ smb, timeMachines }: Announced): Service[] {
  const at = (type: string, port: number, path = '/'): Service => ({
    type,
    port,
    text: [`path=${path}`, 'product=agent-nas'],
  });
  // The flags are those that Samba gives a share with "fruit:time machine".
  const disks = timeMachines.map((name, index) => `dk${index}=adVN=${name},adVF=0x82`);
  return [
    at('_http._tcp', 80),
    at('_https._tcp', 443),
    at('_mcp._tcp', 80, '/mcp'),
    ...(smb ? [at('_smb._tcp', 445)] : []),
    ...(disks.length ? [{ type: '_adisk._tcp', port: 9, text: ['sys=adVF=0x100', ...disks] }] : []),
  ];
}

export class Bus {
  readonly #bus = systemBus();
  /** Our service records, and whom and what they were published for. */
  #published: { group: string; daemon: string; name: string; services: Service[] } | undefined;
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
  async announce(wanted: string, shares: Announced): Promise<string | undefined> {
    const services = servicesFor(shares);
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
      isDeepStrictEqual(this.#published.services, services) &&
      (await entries(this.#published.group, 'GetState')) !== GROUP_COLLISION
    )
      return name;

    if (this.#published) await entries(this.#published.group, 'Free');
    const group = await server<string>('EntryGroupNew');
    this.#published = { group, daemon, name, services };
    for (const { type, port, text } of services) {
      const pairs = text.map((pair) => Buffer.from(pair));
      await entries(group, 'AddService', 'iiussssqaay', ANY, ANY, 0, name, type, '', '', port, pairs);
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
