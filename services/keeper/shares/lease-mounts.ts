import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { end, isRunning, PATH } from './children.ts';
import type { Served } from './samba.ts';

const NAS = fileURLToPath(new URL(`../../cli/main${extname(import.meta.url)}`, import.meta.url));
/** A first start compiles its code, which is slow on a small and busy box. An HTTP client gives up at 300 s. */
export const START_MS = 240_000;

/** The mount behind each lease's share or export, in a process of its own. */
export class LeaseMounts {
  readonly #dir: string;
  readonly #spool: string;
  readonly #running = new Map<number, { token?: string; child: ChildProcess }>();

  constructor(dir: string, spool: string) {
    this.#dir = dir;
    this.#spool = spool;
  }

  /** Those that have died, or that none of `shares` needs. */
  stale(shares: Served[]): number[] {
    return [...this.#running].flatMap(([id, { token, child }]) =>
      isRunning(child) && shares.some((share) => share.id === id && share.token === token) ? [] : id,
    );
  }

  /** Gives where it is mounted. Idempotent. */
  async mount(url: string, { id, uid, token, ntHash }: Served): Promise<string> {
    const path = this.#pathOf(id);
    if (this.#running.has(id)) return path;
    await execa('umount', ['--lazy', path], { reject: false });
    mkdirSync(path, { recursive: true, mode: 0o755 });
    // Only its own user may reach a share's mount, and nobody may write beneath one that has gone.
    chownSync(join(path, '..'), 0, uid);
    chmodSync(join(path, '..'), 0o710);
    await mkdir(this.#spool, { recursive: true, mode: 0o711 });
    const words = [NAS, 'mount', path, '--serve-as', String(uid), '--spool', join(this.#spool, String(id))];
    if (ntHash) words.push('--for-samba');
    const env = { PATH, NAS_URL: url, NAS_TOKEN: token, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE };
    const child = spawn(process.execPath, words, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const signal = AbortSignal.timeout(START_MS);
    await Promise.race([once(child.stdout, 'data', { signal }), once(child, 'exit', { signal })]).catch(() =>
      child.kill('SIGKILL'),
    );
    if (!isRunning(child) || child.killed)
      throw new Error(
        signal.aborted ? 'its process took too long to start.' : 'its process ended; the log has the cause.',
      );
    this.#running.set(id, { token, child });
    return path;
  }

  async unmount(id: number): Promise<void> {
    const path = this.#pathOf(id);
    await end(this.#running.get(id)?.child, 15_000);
    this.#running.delete(id);
    await execa('umount', ['--lazy', path], { reject: false });
    for (const folder of [path, join(path, '..')]) if (readdirSync(folder).length === 0) rmdirSync(folder);
  }

  #pathOf(id: number): string {
    return join(this.#dir, 'mounts', String(id), 'files');
  }
}
