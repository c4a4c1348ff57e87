import { spawn, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { end, isRunning, PATH } from '../keeper/shares/children.ts';
import type { Daemon } from '../keeper/shares/daemon.ts';

/** Samba on an ordinary host, which may have no systemd. It is started as nas-smb.service starts it on the appliance. */
export function sambaChild(dir: string): Daemon {
  let child: ChildProcess | undefined;
  return {
    start() {
      if (isRunning(child)) return Promise.resolve(false);
      child = spawn('smbd', ['--foreground', '--no-process-group', `--configfile=${join(dir, 'smb.conf')}`], {
        env: {
          PATH,
          LD_PRELOAD: 'libnss_wrapper.so',
          NSS_WRAPPER_PASSWD: join(dir, 'passwd'),
          NSS_WRAPPER_GROUP: join(dir, 'group'),
        },
        stdio: ['ignore', 'ignore', 'inherit'],
        // smbd signals its whole process group when it ends.
        detached: true,
      }).on('error', ({ message }) => console.error(message));
      return Promise.resolve(true);
    },
    isRunning: () => Promise.resolve(isRunning(child)),
    stop: () => end(child, 3000, true),
  };
}
