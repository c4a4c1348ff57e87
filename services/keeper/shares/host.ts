import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { writeWhole } from '../../plumbing/write-whole.ts';
import { KeeperError, timeMachineShare, type OpenFile, type ShareSpec } from '../../protocol/verbs.ts';
import type { Announced } from '../network/avahi.ts';
import type { Daemon, ReloadingDaemon } from './daemon.ts';
import { ganeshaSettings } from './ganesha.ts';
import { LeaseMounts, START_MS } from './lease-mounts.ts';
import { accountFiles, sambaSettings, sectionsOf, type FolderSettings, type Served } from './samba.ts';
import { Smbd } from './smbd.ts';

export interface ShareHostSettings {
  /** For settings, sockets and mount points. */
  dir: string;
  /** Where a lease's files wait while they are written. It must be as roomy as the pool. */
  spool: string;
  /** Checkouts and Time Machine's volumes, which have what is served under `files`. */
  folders: FolderSettings & { mount(volume: string): Promise<string> };
  address?: string;
  smb: { daemon: Daemon; port: number };
  nfs?: { daemon: ReloadingDaemon; port: number };
  /** With this, a box that has a person's share answers WS-Discovery under that name. */
  discovery?: { daemon: Daemon; name: () => string };
}

const FIRST_UID = 2_000_000;

/** Serves the shares, as root. It writes the daemons' settings, and starts each once a share needs it. */
export class ShareHost {
  readonly #settings: ShareHostSettings;
  readonly #turn = new Mutex();
  readonly #mounts: LeaseMounts;
  readonly #smbd: Smbd;
  readonly #needed = new Set<'smb' | 'nfs'>();
  readonly #written = new Map<string, string>();
  #served: Served[] = [];
  /** What Samba's connections were made under. */
  #told: Served[] = [];

  constructor(settings: ShareHostSettings) {
    this.#settings = settings;
    this.#mounts = new LeaseMounts(settings.dir, settings.spool);
    this.#smbd = new Smbd(settings.dir, settings.address ?? '127.0.0.1', settings.smb.port);
  }

  get announced(): Announced {
    return {
      smb: this.#served.some(({ token }) => !token),
      timeMachines: this.#served.flatMap(({ name, timeMachinePath }) =>
        timeMachinePath ? timeMachineShare(name) : [],
      ),
    };
  }

  /** Makes what runs match `specs`, and starts again whatever has died. Idempotent. */
  sync(url: string, specs: ShareSpec[]): Promise<void> {
    return this.#turn.runExclusive(async () => {
      const wanted: Served[] = specs.map((spec) => ({ ...spec, uid: FIRST_UID + spec.id }));
      const stale = this.#mounts.stale(wanted);
      if (stale.length) await this.#publish(this.#served.filter(({ id }) => !stale.includes(id)));
      for (const id of stale) await this.#mounts.unmount(id);

      let failure: Error | undefined;
      const failed = (error: Error): undefined => void (failure ??= error);
      const filesOf = (volume: string | undefined): Promise<string | undefined> | undefined =>
        volume === undefined ? undefined : this.#filesOf(volume).catch(failed);
      for (const share of wanted) {
        share.path = await (share.token ? this.#mounts.mount(url, share).catch(failed) : filesOf(share.checkout));
        share.timeMachinePath = await filesOf(share.timeMachine?.volume);
      }
      await this.#publish(wanted.filter(({ token, path }) => path ?? !token));
      if (failure)
        throw new KeeperError('unavailable', `A share could not be mounted: ${failure.message}`, {
          problem: 'share_failed',
          output: failure.message,
        });
    });
  }

  async openFiles(volume: string): Promise<OpenFile[]> {
    if (!(await this.#settings.smb.daemon.isRunning())) return [];
    return this.#smbd.openFiles(await this.#filesOf(volume));
  }

  recall(volume: string, names: string[]): void {
    const share = this.#served.find(({ checkout }) => checkout === volume);
    if (share) this.#smbd.recall(share, names);
  }

  async stop(): Promise<void> {
    await this.sync('', []);
    for (const server of [this.#settings.smb, this.#settings.nfs]) await server?.daemon.stop();
  }

  async #filesOf(volume: string): Promise<string> {
    return join(await this.#settings.folders.mount(volume), 'files');
  }

  /** Samba and Ganesha outlive their last share, since a kernel's client waits without end for a server that has gone. */
  async #publish(shares: Served[]): Promise<void> {
    const { dir, address, folders, smb, nfs, discovery } = this.#settings;
    this.#served = shares;
    const [bySmb, byNfs] = [shares.filter(({ ntHash }) => ntHash), shares.filter(({ clients }) => clients)];
    if (bySmb.length || this.#needed.has('smb')) {
      for (const folder of ['private', 'lock', 'state', 'cache', 'pid', 'ncalrpc'])
        mkdirSync(join(dir, folder), { recursive: true });
      const settings = sambaSettings(dir, smb.port, address, sectionsOf(bySmb, folders));
      const files = { ...accountFiles(bySmb, folders), 'smb.conf': settings };
      const changed = Object.entries(files).filter(([file, text]) => this.#write(file, text));
      if (changed.length && (await smb.daemon.isRunning())) await this.#smbd.control('smbd', 'reload-config');
      this.#needed.add('smb');
      await this.#serve('smbd', smb);
      await this.#cutOldConnections(bySmb);
    }
    if (nfs && (byNfs.length || this.#needed.has('nfs'))) {
      mkdirSync(join(dir, 'nfs'), { recursive: true });
      if (this.#write('ganesha.conf', ganeshaSettings(dir, nfs.port, address, byNfs))) await nfs.daemon.reload();
      this.#needed.add('nfs');
      await this.#serve('ganesha.nfsd', nfs);
    }
    if (!discovery) return;
    const isWanted = this.announced.smb;
    if (!isWanted || this.#write('wsdd2.env', `NAME=${discovery.name()}\n`)) await discovery.daemon.stop();
    if (isWanted) await discovery.daemon.start();
  }

  /** Whether it changed. */
  #write(name: string, text: string): boolean {
    if (this.#written.get(name) === text) return false;
    writeWhole(join(this.#settings.dir, name), text, name === 'smbpasswd' ? 0o600 : 0o644);
    this.#written.set(name, text);
    return true;
  }

  /** A connection goes on under the settings that it was made with, even once its share has left them. */
  async #cutOldConnections(shares: Served[]): Promise<void> {
    const { folders } = this.#settings;
    const withoutGiver = (all: Served[]): Map<string, string[]> =>
      sectionsOf(
        all.map((share) => ({ ...share, giver: undefined })),
        folders,
      );
    const sections = withoutGiver(shares);
    for (const [name, settings] of withoutGiver(this.#told))
      if (String(sections.get(name)) !== String(settings)) await this.#smbd.control('smbd', 'close-share', name);
    const ended = new Set<number>();
    for (const { id, name, uid, ntHash } of this.#told) {
      const now = shares.find((share) => share.id === id);
      // Each connection remembers the name's uid, and the next share of that name has another.
      if (!now) await this.#smbd.control('smbd', 'idmap', 'delete', `USER ${name}`);
      const opensOthers = !now && this.#told.some(({ giver }) => giver === name);
      if (opensOthers || (now && now.ntHash !== ntHash)) ended.add(uid);
    }
    if (ended.size) await this.#smbd.endSessions(ended);
    this.#told = shares;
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
    throw new KeeperError('unavailable', `${program} did not start. Is it installed, and is port ${port} free?`, {
      problem: 'share_port',
      port: String(port),
    });
  }
}
