/** What the keeper asks of Avahi, over D-Bus. */
import { isDeepStrictEqual } from 'node:util';
import { DBusError } from '@jellybrick/dbus-next';
import type { Bus } from '../bus.ts';
import { command } from '../command.ts';

const AVAHI = 'org.freedesktop.Avahi';
const DBUS = ['org.freedesktop.DBus', '/org/freedesktop/DBus', 'org.freedesktop.DBus'] as const;
const RUNNING = 2;
const GROUP_COLLISION = 3;
const ANY = -1;
/** An instance of it says that a box with an owner wants back the name that the instance has. */
const CLAIM = '_nas-claim._tcp';

/** What people's shares add. */
export interface Announced {
  smb: boolean;
  timeMachines: string[];
}

export interface Look {
  name: string;
  /** It has probed for the name, and nobody objected. */
  isSettled: boolean;
  /** It changes when Avahi restarts. */
  daemon: string;
}

interface Service {
  name: string;
  type: string;
  port: number;
  text: string[];
}

function servicesFor(name: string, { smb, timeMachines }: Announced, claim: string | undefined): Service[] {
  const at = (type: string, port: number, path = '/'): Service => ({
    name,
    type,
    port,
    text: [`path=${path}`, 'product=agent-nas'],
  });
  // The flags are those that Samba gives a share with "fruit:time machine".
  const disks = timeMachines.map((share, index) => `dk${index}=adVN=${share},adVF=0x82`);
  return [
    at('_http._tcp', 80),
    at('_https._tcp', 443),
    at('_mcp._tcp', 80, '/mcp'),
    ...(smb ? [at('_smb._tcp', 445)] : []),
    ...(disks.length ? [{ name, type: '_adisk._tcp', port: 9, text: ['sys=adVF=0x100', ...disks] }] : []),
    ...(claim ? [{ ...at(CLAIM, 80), name: claim }] : []),
  ];
}

/** Avahi gives up on a question after five seconds. */
function unanswered(error: unknown): undefined {
  if (error instanceof DBusError && error.type === `${AVAHI}.TimeoutError`) return undefined;
  throw error;
}

export class Avahi {
  readonly #bus: Bus;
  readonly #shares: () => Announced;
  #published: { group: string; daemon: string; services?: Service[] } | undefined;

  constructor(bus: Bus, shares: () => Announced) {
    this.#bus = bus;
    this.#shares = shares;
  }

  async look(): Promise<Look> {
    const [state] = await this.#server<[number]>('GetState');
    const [name] = await this.#server<[string]>('GetHostName');
    const [daemon] = await this.#bus.call<[string]>(...DBUS, 'GetNameOwner', 's', AVAHI);
    if (this.#published?.daemon !== daemon) this.#published = undefined;
    return { name, isSettled: state === RUNNING, daemon };
  }

  /**
   * If anything contradicts its probes, it goes on by itself to `NAME-2`. False while it is still probing for another name:
   * Avahi 0.8 would then leave some of the addresses under that one.
   */
  async tryName(name: string): Promise<boolean> {
    await this.#withdraw();
    const [state] = await this.#server<[number]>('GetState');
    if (state !== RUNNING) return false;
    await this.#server('SetHostName', 's', name);
    return true;
  }

  /** The box's services, under the name that Avahi has. Call it now and again: it does nothing while they stand. */
  async publish({ name, daemon }: Look, claim?: string): Promise<void> {
    const services = servicesFor(name, this.#shares(), claim);
    if (this.#published && isDeepStrictEqual(this.#published.services, services)) {
      const [state] = await this.#group<[number]>(this.#published.group, 'GetState');
      if (state !== GROUP_COLLISION) return;
    }
    await this.#withdraw();
    const [group] = await this.#server<[string]>('EntryGroupNew');
    this.#published = { group, daemon };
    for (const { name, type, port, text } of services) {
      const pairs = text.map((pair) => Buffer.from(pair));
      await this.#group(group, 'AddService', 'iiussssqaay', ANY, ANY, 0, name, type, '', '', port, pairs);
    }
    await this.#group(group, 'Commit');
    this.#published = { group, daemon, services };
  }

  /** An address that the network gives for the name. It may come from a cache, for up to two minutes. */
  async resolve(name: string): Promise<string | undefined> {
    type Found = [card: number, over: number, name: string, family: number, address: string];
    const asked = this.#server<Found>('ResolveHostName', 'iisiu', ANY, ANY, `${name}.local`, ANY, 0);
    return (await asked.catch(unanswered))?.[4];
  }

  async isClaimed(name: string): Promise<boolean> {
    const asked = this.#server('ResolveService', 'iisssiu', ANY, ANY, name, CLAIM, 'local', ANY, 0);
    return (await asked.catch(unanswered)) !== undefined;
  }

  async restart(): Promise<void> {
    await command('systemctl', ['restart', 'avahi-daemon.service']);
  }

  async #withdraw(): Promise<void> {
    const group = this.#published?.group;
    this.#published = undefined;
    if (group) await this.#group(group, 'Free');
  }

  #server<Reply extends unknown[]>(member: string, signature = '', ...body: unknown[]): Promise<Reply> {
    return this.#bus.call(AVAHI, '/', `${AVAHI}.Server`, member, signature, ...body);
  }

  #group<Reply extends unknown[]>(group: string, member: string, signature = '', ...body: unknown[]): Promise<Reply> {
    return this.#bus.call(AVAHI, group, `${AVAHI}.EntryGroup`, member, signature, ...body);
  }
}
