import { chmodSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Sharing } from '../api/host.ts';
import { present } from '../core/base/errors.ts';
import { sha256 } from '../core/base/ids.ts';
import type { Box } from '../core/box.ts';
import type { ShareServer } from '../core/features/checkouts/opens.ts';
import { ShareHost } from '../keeper/shares/host.ts';
import { repeat } from '../plumbing/repeat.ts';
import { sambaChild } from './samba-child.ts';

/** The same at each start, and short enough for Samba's sockets. */
export function sharesDirOf(data: string): string {
  return join('/run', `agent-nas-shares-${sha256(realpathSync(data)).slice(0, 16)}`);
}

const SYNC_EVERY_MS = 2000;

/** Without a keeper, nasd runs Samba itself, which it can only as root. It goes on until `undo` is disposed. */
export function shareFromHere(
  undo: AsyncDisposableStack,
  box: Box,
  url: string,
  { data, host: address, smb }: { data: string; host: string; smb: number },
): Sharing & ShareServer {
  if (process.getuid?.() !== 0) throw new Error('--smb-port needs root, as Samba does.');
  const dir = sharesDirOf(data);
  mkdirSync(dir, { recursive: true });
  chmodSync(dir, 0o755);
  const everywhere = ['0.0.0.0', '::'].includes(address);
  const host = new ShareHost({
    dir,
    spool: '/var/tmp/agent-nas-spool',
    folders: {
      uid: 0,
      gid: 0,
      hasVersions: false,
      mount: async (volume) => present(await box.engine.folders.open(volume), 'folder of a share'),
    },
    address: everywhere ? undefined : address,
    smb: { daemon: sambaChild(dir, `${address} ${smb}`), port: smb },
  });
  const sync = (): Promise<void> => host.sync(url, box.shares.specs());
  undo.defer(async () => {
    await host.stop();
    rmSync(dir, { recursive: true, force: true });
  });
  undo.use(repeat(SYNC_EVERY_MS, sync));
  return {
    ports: () => ({ smb }),
    sync,
    openFiles: (volume) => host.openFiles(volume),
    recall: (volume, names) => Promise.resolve(host.recall(volume, names)),
  };
}
