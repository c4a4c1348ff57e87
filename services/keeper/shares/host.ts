import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { connect } from 'node:net';
import { extname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Mutex } from 'async-mutex';
import { execa } from 'execa';
import { writeWhole } from '../../plumbing/write-whole.ts';
import { KeeperError, type ShareSpec } from '../../protocol/verbs.ts';
import { end, isRunning, PATH } from './children.ts';
import type { Daemon, ReloadingDaemon } from './daemon.ts';
import { ganeshaSettings } from './ganesha.ts';
import { accountFiles, sambaSettings, type SambaStatus, type Served } from './samba.ts';

export interface ShareHostSettings {
  /** For settings, sockets and mount points. */
  dir: string;
  /** Where files wait while they are written. It must be as roomy as the pool. */
  spool: string;
  address?: string;
  smb: { daemon: Daemon; port: number };
  nfs?: { daemon: ReloadingDaemon; port: number };
  /** With this, a box that has a person's share answers WS-Discovery under that name. */
  discovery?: { daemon: Daemon; name: () => string };
}

const NAS = fileURLToPath(new URL(`../../cli/main${extname(import.meta.url)}`, import.meta.url));
const FIRST_UID = 2_000_000;
/** A first start compiles its code, which is slow on a small and busy box. An HTTP client gives up at 300 s. */
const START_MS = 240_000;

/** Runs, as root, a mount for each share. It writes the daemons' settings, and starts each once a share needs it. */
export class ShareHost {
  readonly #settings: ShareHostSettings;
  readonly #turn = new Mutex();
  readonly #mounts = new Map<number, { share: Served; child: ChildProcess }>();
  readonly #needed = new Set<'smb' | 'nfs'>();
  /** The uids whose password has changed, until their sessions are ended. */
  readonly #rekeyed = new Set<number>();
  readonly #written = new Map<string, string>();

  constructor(settings: ShareHostSettings) {
    this.#settings = settings;
  }

  get hasPersonalShare(): boolean {
    return [...this.#mounts.values()].some(({ share }) => share.personal);
  }

  /** Makes what runs match `specs`, and starts again whatever has died. Idempotent. */
  sync(url: string, specs: ShareSpec[]): Promise<void> {
    return this.#turn.runExclusive(async () => {
      const { dir } = this.#settings;
      const wanted = specs.map((spec) => ({
        ...spec,
        uid: FIRST_UID + spec.id,
        path: join(dir, 'mounts', String(spec.id), 'files'),
      }));
      const stale = [...this.#mounts.values()].filter(
        ({ share, child }) =>
          !isRunning(child) || !wanted.some(({ id, token }) => id === share.id && token === share.token),
      );
      for (const { share } of stale) this.#mounts.delete(share.id);
      if (stale.length) await this.#publish();
      for (const { share, child } of stale) await this.#unmount(share, child);

      let failure: unknown;
      for (const share of wanted) {
        const running = this.#mounts.get(share.id);
        if (running && running.share.ntHash !== share.ntHash) this.#rekeyed.add(share.uid);
        const child =
          running?.child ?? (await this.#mount(url, share).catch((error: unknown) => void (failure ??= error)));
        if (child) this.#mounts.set(share.id, { share, child });
      }
      await this.#publish();
      await this.#endOldSessions();
      if (failure) throw new KeeperError('unavailable', `A share could not be mounted: ${(failure as Error).message}`);
    });
  }

  async stop(): Promise<void> {
    await this.sync('', []);
    for (const server of [this.#settings.smb, this.#settings.nfs]) await server?.daemon.stop();
  }

  async #mount(url: string, share: Served): Promise<ChildProcess> {
    const { uid, path, token, id } = share;
    await execa('umount', ['--lazy', path], { reject: false });
    mkdirSync(path, { recursive: true, mode: 0o755 });
    // Only its own user may reach a share's mount, and nobody may write beneath one that has gone.
    chownSync(join(path, '..'), 0, uid);
    chmodSync(join(path, '..'), 0o710);
    mkdirSync(this.#settings.spool, { recursive: true, mode: 0o711 });
    const words = [NAS, 'mount', path, '--serve-as', String(uid), '--spool', join(this.#settings.spool, String(id))];
    const env = { PATH, NAS_URL: url, NAS_TOKEN: token, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE };
    const child = spawn(process.execPath, words, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const signal = AbortSignal.timeout(START_MS);
    await Promise.race([once(child.stdout, 'data', { signal }), once(child, 'exit', { signal })]).catch(() =>
      child.kill('SIGKILL'),
    );
    if (isRunning(child) && !child.killed) return child;
    throw new Error(
      signal.aborted ? 'its process took too long to start.' : 'its process ended; the log has the cause.',
    );
  }

  async #unmount({ name, path, ntHash }: Served, child: ChildProcess): Promise<void> {
    if (ntHash) {
      // Taking a share out of the settings leaves its connections working.
      await this.#control('smbd', 'close-share', name);
      // Each connection remembers the name's uid, and the next share of that name has another.
      await this.#control('smbd', 'idmap', 'delete', `USER ${name}`);
    }
    await end(child, 15_000);
    await execa('umount', ['--lazy', path], { reject: false });
    for (const folder of [path, join(path, '..')]) if (readdirSync(folder).length === 0) rmdirSync(folder);
  }

  /** Samba and Ganesha outlive their last share, since a kernel's client waits without end for a server that has gone. */
  async #publish(): Promise<void> {
    const { dir, address, smb, nfs, discovery } = this.#settings;
    const shares = [...this.#mounts.values()].map(({ share }) => share);
    const [bySmb, byNfs] = [shares.filter(({ ntHash }) => ntHash), shares.filter(({ clients }) => clients)];
    if (bySmb.length || this.#needed.has('smb')) {
      for (const folder of ['private', 'lock', 'state', 'cache', 'pid', 'ncalrpc'])
        mkdirSync(join(dir, folder), { recursive: true });
      const files = { ...accountFiles(bySmb), 'smb.conf': sambaSettings(dir, smb.port, address, bySmb) };
      const changed = Object.entries(files).filter(([file, text]) => this.#write(file, text));
      if (changed.length) await this.#control('smbd', 'reload-config');
      this.#needed.add('smb');
      await this.#serve('smbd', smb);
    }
    if (nfs && (byNfs.length || this.#needed.has('nfs'))) {
      mkdirSync(join(dir, 'nfs'), { recursive: true });
      if (this.#write('ganesha.conf', ganeshaSettings(dir, nfs.port, address, byNfs))) await nfs.daemon.reload();
      this.#needed.add('nfs');
      await this.#serve('ganesha.nfsd', nfs);
    }
    if (!discovery) return;
    if (!this.hasPersonalShare || this.#write('wsdd2.env', `NAME=${discovery.name()}\n`)) await discovery.daemon.stop();
    if (this.hasPersonalShare) await discovery.daemon.start();
  }

  /** Whether it changed. */
  #write(name: string, text: string): boolean {
    if (this.#written.get(name) === text) return false;
    writeWhole(join(this.#settings.dir, name), text, name === 'smbpasswd' ? 0o600 : 0o644);
    this.#written.set(name, text);
    return true;
  }

  /** A session outlives its password, and may connect to its share again, so its whole connection is ended. */
  async #endOldSessions(): Promise<void> {
    if (this.#rekeyed.size === 0) return;
    const { stdout } = await execa('smbstatus', [this.#configOption, '--processes', '--json'], { env: { PATH } });
    const { sessions } = JSON.parse(stdout) as SambaStatus;
    for (const { uid, server_id } of Object.values(sessions))
      if (this.#rekeyed.has(uid)) await this.#control(server_id.pid, 'shutdown');
    this.#rekeyed.clear();
  }

  async #control(target: string, ...words: string[]): Promise<void> {
    if (!this.#needed.has('smb')) return;
    await execa('smbcontrol', [this.#configOption, target, ...words], { env: { PATH }, reject: false });
  }

  get #configOption(): string {
    return `--configfile=${join(this.#settings.dir, 'smb.conf')}`;
  }

  /** If the daemon has to be started, this waits until it listens. */
  async #serve(program: string, { daemon, port }: { daemon: Daemon; port: number }): Promise<void> {
    if (!(await daemon.start())) return;
    const deadline = performance.now() + START_MS;
    for (; performance.now() < deadline && (await daemon.isRunning()); await setTimeout(100)) {
      const probe = connect(port, this.#settings.address ?? '127.0.0.1');
      if (await once(probe, 'connect').catch(() => false)) return void probe.destroy();
    }
    // So that the next sync tries again, and fails in the same words.
    await daemon.stop();
    throw new KeeperError('unavailable', `${program} did not start. Is it installed, and is port ${port} free?`);
  }
}
