/** The keeper's connection to the system's D-Bus. */
import { Message, systemBus } from '@jellybrick/dbus-next';

export class Bus {
  readonly #bus = systemBus();

  async power(action: 'reboot' | 'poweroff'): Promise<void> {
    const manager = [
      'org.freedesktop.systemd1',
      '/org/freedesktop/systemd1',
      'org.freedesktop.systemd1.Manager',
    ] as const;
    await this.call(...manager, 'StartUnit', 'ss', `${action}.target`, 'replace-irreversibly');
  }

  /** Gives all the values of the reply. */
  async call<Reply extends unknown[]>(
    destination: string,
    path: string,
    on: string,
    member: string,
    signature = '',
    ...body: unknown[]
  ): Promise<Reply> {
    const reply = await this.#bus.call(new Message({ destination, path, interface: on, member, signature, body }));
    return (reply?.body ?? []) as Reply;
  }
}
