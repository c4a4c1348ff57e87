import { command, start } from '../command.ts';
import type { ReloadingDaemon } from './daemon.ts';

/** The units of rootfs-overlay/ name this folder too. */
export const SHARES_DIR = '/run/agent-nas-shares';

/** systemd starts it again if it dies, and ends it with the keeper. */
export class Unit implements ReloadingDaemon {
  readonly #name: string;
  #started = false;

  constructor(name: 'nas-smb' | 'nas-nfs' | 'nas-wsdd') {
    this.#name = `${name}.service`;
  }

  async start(): Promise<boolean> {
    if (this.#started) return false;
    // One that an earlier keeper started may not have ended yet, and has that keeper's settings.
    await command('systemctl', ['restart', this.#name]);
    return (this.#started = true);
  }

  async isRunning(): Promise<boolean> {
    return !(await start('systemctl', ['is-active', this.#name])).failed;
  }

  async reload(): Promise<void> {
    // This fails between a crash and the restart, which reads the settings anyway.
    if (this.#started) await start('systemctl', ['kill', '--kill-whom=main', '--signal=HUP', this.#name]);
  }

  async stop(): Promise<void> {
    if (this.#started) await command('systemctl', ['stop', this.#name]);
    this.#started = false;
  }
}
