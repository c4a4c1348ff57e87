import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Box } from '../core/box.ts';
import { ShareHost } from '../keeper/shares/host.ts';
import { repeat } from '../plumbing/repeat.ts';
import { sambaChild } from './samba-child.ts';
import type { Sharing } from '../api/host.ts';

const SYNC_EVERY_MS = 2000;

/** Without a keeper, nasd runs Samba itself, which it can only as root. It goes on until `undo` is disposed. */
export function shareFromHere(
  undo: AsyncDisposableStack,
  box: Box,
  url: string,
  address: string,
  smb: number,
): Sharing {
  if (process.getuid?.() !== 0) throw new Error('--smb-port needs root, as Samba does.');
  const dir = mkdtempSync(join(tmpdir(), 'agent-nas-shares-'));
  chmodSync(dir, 0o755);
  const everywhere = ['0.0.0.0', '::'].includes(address);
  const host = new ShareHost({
    dir,
    spool: '/var/tmp/agent-nas-spool',
    address: everywhere ? undefined : address,
    smb: { daemon: sambaChild(dir), port: smb },
  });
  const sync = (): Promise<void> => host.sync(url, box.shares.specs());
  undo.defer(async () => {
    await host.stop();
    rmSync(dir, { recursive: true, force: true });
  });
  undo.use(repeat(SYNC_EVERY_MS, sync));
  return { ports: () => ({ smb }), sync };
}
