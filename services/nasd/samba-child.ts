import { spawn, type ChildProcess } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { PATH } from '../keeper/shares/children.ts';
import type { Daemon } from '../keeper/shares/daemon.ts';
import { writeWhole } from '../plumbing/write-whole.ts';

const PATIENCE_MS = 3000;

/**
 * Samba on an ordinary host, which may have no systemd. It is started as nas-smb.service starts it on the appliance. It
 * outlives a nasd that is killed, and the next one takes it over if it is to listen at the same `place`.
 */
export function sambaChild(dir: string, place: string): Daemon {
  const config = `--configfile=${join(dir, 'smb.conf')}`;
  const record = join(dir, 'smbd.started');
  const read = (file: string): Promise<string> => readFile(file, 'utf8').catch(() => '');
  let child: ChildProcess | undefined;
  const running = async (): Promise<{ pid: number; at?: string } | undefined> => {
    const [pid, at] = (await read(record)).split('\n');
    // For a moment after it is started, a process has no command line.
    const isChild = child?.pid === Number(pid) && child.exitCode === null && child.signalCode === null;
    const isOurs = isChild || (pid && (await read(`/proc/${pid}/cmdline`)).split('\0').includes(config));
    return isOurs ? { pid: Number(pid), at } : undefined;
  };
  const stop = async (): Promise<void> => {
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      const found = await running();
      if (found) process.kill(-found.pid, signal);
      for (const end = performance.now() + PATIENCE_MS; performance.now() < end && (await running());)
        await setTimeout(20);
    }
  };
  return {
    async start() {
      if ((await running())?.at === place) return false;
      await stop();
      child = spawn('smbd', ['--foreground', '--no-process-group', config], {
        env: {
          PATH,
          GLIBC_TUNABLES: 'glibc.malloc.mmap_threshold=16777216:glibc.malloc.trim_threshold=67108864',
          LD_PRELOAD: 'libnss_wrapper.so',
          NSS_WRAPPER_PASSWD: join(dir, 'passwd'),
          NSS_WRAPPER_GROUP: join(dir, 'group'),
        },
        stdio: 'ignore',
        // smbd signals its whole process group when it ends.
        detached: true,
      }).on('error', ({ message }) => console.error(message));
      child.unref();
      writeWhole(record, `${child.pid ?? ''}\n${place}`);
      return true;
    },
    isRunning: async () => (await running()) !== undefined,
    stop,
  };
}
