import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, readdirSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { extname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Mutex } from 'async-mutex';
import { execa } from 'execa';
import { KeeperError, type ShareSpec } from '../protocol.ts';
import { ganeshaSettings } from './ganesha.ts';
import { accountFiles, sambaSettings, type Served } from './samba.ts';

export interface ShareHostSettings {
  /** For settings, sockets and mount points. */
  dir: string;
  /** Where files wait while they are written. It must be as roomy as the pool. */
  spool: string;
  address?: string;
  ports: { smb?: number; nfs?: number };
  /** With this, a box that has a person's share answers WS-Discovery under that name. */
  name?: () => string;
}

const NAS = fileURLToPath(new URL(`../../cli/main${extname(import.meta.url)}`, import.meta.url));
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const FIRST_UID = 2_000_000;
const START_MS = 120_000;

function isRunning(child: ChildProcess | undefined): child is ChildProcess {
  return child?.pid !== undefined && child.exitCode === null && child.signalCode === null;
}

/** Runs, as root, a mount for each share, and Samba, Ganesha and wsdd2 once a share needs them. */
export class ShareHost {
  readonly #settings: ShareHostSettings;
  readonly #turn = new Mutex();
  readonly #mounts = new Map<number, { share: Served; child: ChildProcess }>();
  readonly #daemons = new Map<string, ChildProcess>();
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
        if (running && running.share.ntHash !== share.ntHash) await this.#control('close-share', share.name);
        const child =
          running?.child ?? (await this.#mount(url, share).catch((error: unknown) => void (failure ??= error)));
        if (child) this.#mounts.set(share.id, { share, child });
      }
      await this.#publish();
      if (failure) throw new KeeperError('unavailable', `A share could not be mounted: ${(failure as Error).message}`);
    });
  }

  async stop(): Promise<void> {
    await this.sync('', []);
    for (const program of ['smbd', 'ganesha.nfsd']) await this.#run(program, false, []);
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
    throw new Error('its process ended; the log has the cause.');
  }

  async #unmount({ name, path, ntHash }: Served, child: ChildProcess): Promise<void> {
    // Taking a share out of the settings leaves its connections working.
    if (ntHash) await this.#control('close-share', name);
    await this.#end(child, 15_000);
    await execa('umount', ['--lazy', path], { reject: false });
    for (const folder of [path, join(path, '..')]) if (readdirSync(folder).length === 0) rmdirSync(folder);
  }

  /** Samba and Ganesha outlive their last share, since a kernel's client waits without end for a server that has gone. */
  async #publish(): Promise<void> {
    const { dir, address, ports, name } = this.#settings;
    const shares = [...this.#mounts.values()].map(({ share }) => share);
    const [smb, nfs] = [shares.filter(({ ntHash }) => ntHash), shares.filter(({ clients }) => clients)];
    if (ports.smb && (smb.length || this.#daemons.has('smbd'))) {
      for (const folder of ['private', 'lock', 'state', 'cache', 'pid', 'ncalrpc'])
        mkdirSync(join(dir, folder), { recursive: true });
      const files = { ...accountFiles(smb), 'smb.conf': sambaSettings(dir, ports.smb, address, smb) };
      const changed = Object.entries(files).filter(([file, text]) => this.#write(file, text));
      const accounts = {
        LD_PRELOAD: 'libnss_wrapper.so',
        NSS_WRAPPER_PASSWD: join(dir, 'passwd'),
        NSS_WRAPPER_GROUP: join(dir, 'group'),
      };
      const words = ['--foreground', '--no-process-group', `--configfile=${join(dir, 'smb.conf')}`];
      if (changed.length) await this.#control('reload-config');
      await this.#run('smbd', true, words, ports.smb, accounts);
    }
    if (ports.nfs && (nfs.length || this.#daemons.has('ganesha.nfsd'))) {
      mkdirSync(join(dir, 'nfs'), { recursive: true });
      if (this.#write('ganesha.conf', ganeshaSettings(dir, ports.nfs, address, nfs)))
        this.#daemons.get('ganesha.nfsd')?.kill('SIGHUP');
      const words = ['-F', '-f', join(dir, 'ganesha.conf'), '-p', join(dir, 'ganesha.pid'), '-L', 'STDERR'];
      await this.#run('ganesha.nfsd', true, words, ports.nfs);
    }
    if (name && (this.hasPersonalShare || this.#daemons.has('wsdd2'))) {
      if (this.#write('name', name())) await this.#run('wsdd2', false, []);
      await this.#run('wsdd2', this.hasPersonalShare, ['-w', '-H', name(), '-N', name(), '-G', 'WORKGROUP']);
    }
  }

  /** Whether it changed. */
  #write(name: string, text: string): boolean {
    if (this.#written.get(name) === text) return false;
    const file = join(this.#settings.dir, name);
    writeFileSync(`${file}.new`, text, { mode: name === 'smbpasswd' ? 0o600 : 0o644 });
    renameSync(`${file}.new`, file);
    this.#written.set(name, text);
    return true;
  }

  async #control(...words: string[]): Promise<void> {
    if (!isRunning(this.#daemons.get('smbd'))) return;
    await execa('smbcontrol', [`--configfile=${join(this.#settings.dir, 'smb.conf')}`, 'smbd', ...words], {
      env: { PATH },
      reject: false,
    });
  }

  /** Starts or stops a daemon. With a port, starting waits until it listens. */
  async #run(program: string, wanted: boolean, words: string[], port?: number, env: object = {}): Promise<void> {
    const running = this.#daemons.get(program);
    if (!wanted) {
      this.#daemons.delete(program);
      return running && this.#end(running, 3000, true);
    }
    if (isRunning(running)) return;
    // smbd signals its whole process group when it ends.
    const child = spawn(program, words, {
      env: { PATH, ...env },
      stdio: ['ignore', 'ignore', 'inherit'],
      detached: true,
    });
    child.on('error', ({ message }) => console.error(message));
    this.#daemons.set(program, child);
    for (const end = performance.now() + START_MS; port; await setTimeout(100)) {
      if (!isRunning(child) || performance.now() > end)
        throw new KeeperError('unavailable', `${program} did not start. Is it installed, and is port ${port} free?`);
      const probe = connect(port, this.#settings.address ?? '127.0.0.1');
      if (
        await once(probe, 'connect').then(
          () => probe.destroy(),
          () => undefined,
        )
      )
        return;
    }
  }

  async #end(child: ChildProcess, patience: number, withGroup = false): Promise<void> {
    if (!isRunning(child)) return;
    const exited = once(child, 'exit');
    process.kill((withGroup ? -1 : 1) * (child.pid as number), 'SIGTERM');
    const timer = globalThis.setTimeout(() => child.kill('SIGKILL'), patience);
    await exited;
    clearTimeout(timer);
  }
}
