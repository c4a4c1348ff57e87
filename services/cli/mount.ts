/** `nas mount`, and the process behind each lease's SMB share and NFS export. */
import { chownSync, existsSync, mkdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Client } from '../api/client.ts';
import { FileSystem } from '../gateways/mount/filesystem.ts';
import { loadFuse, NoFuse } from '../gateways/mount/fuse.ts';
import { Link } from '../gateways/mount/link.ts';
import type { Parcel } from '../gateways/mount/outbox.ts';
import { keepUndelivered } from './undelivered.ts';
import { plain } from './render.ts';

export interface MountSettings {
  branch?: string;
  readOnly?: boolean;
  sync?: boolean;
  spool?: string;
  serveAs?: number;
  forSamba?: boolean;
}

export interface Mounted {
  branch: string;
  /** Resolves, with the reason if there is one, when the box or somebody else has ended it. */
  ended: Promise<string | undefined>;
  /** False if a change that a program was not told about did not reach the box. */
  close(): Promise<boolean>;
}

function withoutFuse({ message }: NoFuse): Error {
  return new Error(
    `This computer cannot mount with FUSE: ${message} Use SMB instead: "nas lease share" gives a share of the same branch, and says how to connect.`,
  );
}

export async function mountBranch(client: Client, where: string, settings: MountSettings): Promise<Mounted> {
  const { branch, readOnly = false, sync = false, serveAs } = settings;
  const mountFuse = await loadFuse().catch((error: NoFuse) => Promise.reject(withoutFuse(error)));
  const dir = resolve(where);
  const spoolDir =
    settings.spool ?? join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'agent-nas', 'spool');
  mkdirSync(spoolDir, { recursive: true, mode: 0o700 });
  if (serveAs) chownSync(spoolDir, serveAs, serveAs);
  if (!existsSync(dir)) await mkdir(dir, { recursive: true }).catch(() => undefined);
  const link = await Link.open(client, branch);

  let isWhole = true;
  const onLost = async (parcel: Parcel, cause: Error, reported: boolean): Promise<void> => {
    isWhole &&= reported;
    const { path } = parcel.step;
    const file = join(spoolDir, 'undelivered', link.state.mount_id, path);
    const kept = reported
      ? ''
      : await keepUndelivered(parcel, file).catch((error: Error) => `It could not be kept: ${error.message}`);
    console.error(plain(`nas: a change to ${path} was not delivered. ${cause.message} ${kept}`.trimEnd()));
  };
  const fs = new FileSystem(link, { readOnly, sync, spoolDir, onLost });
  const { promise: ended, resolve: end } = Promise.withResolvers<string | undefined>();
  link.once('ended', end);
  const fuse = await mountFuse(fs, { dir, servedAs: serveAs, forSamba: settings.forSamba }, () => end(undefined)).catch(
    async (error: Error) => {
      await fs.close();
      throw new Error(`Could not mount on ${dir}: ${error.message}`, { cause: error });
    },
  );
  if (serveAs) {
    // Root was needed only to mount. The keeper unmounts.
    process.setgroups?.([]);
    process.setgid?.(serveAs);
    process.setuid?.(serveAs);
  }
  return {
    branch: link.state.branch,
    ended,
    async close() {
      if (!serveAs) await fuse.unmount().catch(() => undefined);
      await fs.close();
      return isWhole;
    },
  };
}

export function signalled(): Promise<undefined> {
  return new Promise((stop) =>
    ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((name) => process.on(name, () => stop(undefined))),
  );
}

export async function runMount(client: Client, dir: string, settings: MountSettings): Promise<never> {
  const stopped = signalled();
  const mounted = await mountBranch(client, dir, settings);
  console.log(plain(`Mounted ${mounted.branch} on ${dir}. Stop this command to unmount it.`));
  const reason = await Promise.race([stopped, mounted.ended]);
  const isWhole = await mounted.close();
  if (reason) console.error(`nas: unmounted. ${plain(reason)}`);
  return process.exit(isWhole && !reason ? 0 : 1);
}
