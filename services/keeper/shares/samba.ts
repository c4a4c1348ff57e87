/** Samba's settings and accounts, as text. */
import { join } from 'node:path';
import type { ShareSpec } from '../../protocol/verbs.ts';

export type Served = ShareSpec & { uid: number; path: string };

/** From `smbstatus --json`. Each connection is a process. */
export interface SambaStatus {
  sessions: Record<string, { uid: number; server_id: { pid: string } }>;
}

/** Each share has an account that only smbd knows, through nss_wrapper, since the box's root is read-only. */
export function accountFiles(shares: Served[]): Record<'passwd' | 'group' | 'smbpasswd', string> {
  const users = [{ name: 'root', uid: 0 }, { name: 'nobody', uid: 65_534 }, ...shares];
  return {
    passwd: users.map(({ name, uid }) => `${name}:x:${uid}:${uid}::/:/bin/false\n`).join(''),
    group: users.map(({ uid }) => `g${uid}:x:${uid}:\n`).join(''),
    smbpasswd: shares
      .map(
        ({ name, uid, ntHash = '' }) =>
          `${name}:${uid}:${'X'.repeat(32)}:${ntHash.toUpperCase()}:[UX         ]:LCT-60000000:\n`,
      )
      .join(''),
  };
}

/** The settings that say where smbd keeps its state. */
export const SAMBA_FOLDERS = [
  'private dir',
  'lock directory',
  'state directory',
  'cache directory',
  'pid directory',
  'ncalrpc dir',
];

export function sambaSettings(dir: string, port: number, address: string | undefined, shares: Served[]): string {
  const global = [
    ...SAMBA_FOLDERS.map((setting) => `${setting} = ${join(dir, setting.split(' ')[0] ?? '')}`),
    `passdb backend = smbpasswd:${join(dir, 'smbpasswd')}`,
    `log file = ${join(dir, 'smbd.log')}`,
    'max log size = 256',
    `smb ports = ${port}`,
    ...(address ? [`interfaces = ${address}`, 'bind interfaces only = yes'] : []),
    'server role = standalone server',
    'server min protocol = SMB3',
    'netbios name = AGENT-NAS',
    'disable netbios = yes',
    'map to guest = never',
    'restrict anonymous = 2',
    'access based share enum = yes',
    'multicast dns register = no',
    'load printers = no',
    'disable spoolss = yes',
    'printcap name = /dev/null',
    'name cache timeout = 0',
    'usershare path =',
    // An agent can store a link to anywhere.
    'follow symlinks = no',
    // The box changes files behind Samba's back, so no client may cache on Samba's word.
    'oplocks = no',
    'level2 oplocks = no',
    'smb2 leases = no',
    'store dos attributes = no',
    'map archive = no',
    'create mask = 0644',
    'read only = no',
    'vfs objects = fruit streams_xattr',
    'fruit:metadata = stream',
    'fruit:resource = file',
    'fruit:nfs_aces = no',
    'fruit:model = RackMac',
    'fruit:delete_empty_adfiles = yes',
    // Samba would refuse names that start with "._", and a Mac could not unpack its own ZIP files.
    'fruit:veto_appledouble = no',
  ];
  const sections = shares.map(({ name, path }) => `[${name}]\npath = ${path}\nvalid users = ${name}\n`);
  return [`[global]\n${global.join('\n')}\n`, ...sections].join('\n');
}
