/** Samba's settings and accounts, as text. */
import { dirname, join } from 'node:path';
import { timeMachineShare, type ShareSpec } from '../../protocol/verbs.ts';
import { VERSION_FORMAT } from '../served-datasets.ts';

/** `path` is a lease's mount, or a person's checkout. Without it there is only the login. */
export type Served = ShareSpec & { uid: number; path?: string; timeMachinePath?: string };

/** What is in the folders that are served directly belongs to the user that nasd runs as. */
export interface FolderSettings {
  uid: number;
  gid: number;
  hasVersions: boolean;
}

/** No share has this name, since none has a dot there. */
const FOLDERS_USER = 'nas.files';
const MODULES = 'catia fruit streams_xattr';

/** Each share has an account that only smbd knows, through nss_wrapper, since the box's root is read-only. */
export function accountFiles(
  shares: Served[],
  folders: FolderSettings,
): Record<'passwd' | 'group' | 'smbpasswd', string> {
  const users = [
    ...[{ name: 'root', uid: 0 }, { name: 'nobody', uid: 65_534 }, ...shares].map((user) => ({
      ...user,
      gid: user.uid,
    })),
    { ...folders, name: FOLDERS_USER },
  ];
  return {
    passwd: users.map(({ name, uid, gid }) => `${name}:x:${uid}:${gid}::/:/bin/false\n`).join(''),
    group: [...new Set(users.map(({ gid }) => `g${gid}:x:${gid}:\n`))].join(''),
    smbpasswd: shares
      .map(
        ({ name, uid, ntHash = '' }) =>
          `${name}:${uid}:${'X'.repeat(32)}:${ntHash.toUpperCase()}:[UX         ]:LCT-60000000:\n`,
      )
      .join(''),
  };
}

/** By the name that a client connects to. */
export function sectionsOf(shares: Served[], { hasVersions }: FolderSettings): Map<string, string[]> {
  const sections = new Map<string, string[]>();
  for (const { name, token, giver, encrypted, path, timeMachine, timeMachinePath } of shares) {
    const add = (section: string, folder: string, settings: string[]): unknown =>
      sections.set(section, [
        `path = ${folder}`,
        `valid users = ${[name, giver ?? []].flat().join(' ')}`,
        `force user = ${token ? name : FOLDERS_USER}`,
        `server smb encrypt = ${encrypted ? 'required' : 'if_required'}`,
        ...settings,
      ]);
    // The box changes a mount's files even while they are open, so no client may cache on Samba's word.
    if (path && token) add(name, path, ['oplocks = no', 'level2 oplocks = no', 'store dos attributes = no']);
    else if (path) add(name, path, hasVersions ? versionSettings(path) : []);
    if (timeMachine && timeMachinePath) {
      add(timeMachineShare(name), timeMachinePath, [
        'fruit:time machine = yes',
        `fruit:time machine max size = ${timeMachine.quota}`,
      ]);
    }
  }
  return sections;
}

function versionSettings(path: string): string[] {
  return [
    `vfs objects = ${MODULES} shadow_copy2`,
    `shadow:mountpoint = ${dirname(path)}`,
    'shadow:snapdir = .zfs/snapshot',
    `shadow:format = ${VERSION_FORMAT}`,
    'shadow:sort = desc',
    // A file and its earlier version have one inode, and a client would take them for one file.
    'shadow:fixinodes = yes',
  ];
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

export function sambaSettings(
  dir: string,
  port: number,
  address: string | undefined,
  sections: Map<string, string[]>,
): string {
  const global = [
    ...SAMBA_FOLDERS.map((setting) => `${setting} = ${join(dir, setting.split(' ')[0] ?? '')}`),
    `passdb backend = smbpasswd:${join(dir, 'smbpasswd')}`,
    `log file = ${join(dir, 'smbd.log')}`,
    'max log size = 256',
    `smb ports = ${port}`,
    ...(address ? [`interfaces = ${address}`, 'bind interfaces only = yes'] : []),
    'server role = standalone server',
    'server min protocol = SMB3_00',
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
    // The box adds to folders behind Samba's back, so no client may cache a listing on its word.
    'smb3 directory leases = no',
    'mangled names = no',
    'map archive = no',
    'create mask = 0644',
    'read only = no',
    `vfs objects = ${MODULES}`,
    // This has catia turn what Windows forbids in a name into the characters that a Mac sends for it, and back.
    'fruit:encoding = native',
    'fruit:zero_file_id = no',
    'fruit:metadata = stream',
    'fruit:resource = file',
    'fruit:nfs_aces = no',
    'fruit:model = RackMac',
    'fruit:delete_empty_adfiles = yes',
    // Samba would refuse names that start with "._", and a Mac could not unpack its own ZIP files.
    'fruit:veto_appledouble = no',
  ];
  return [['global', global] as const, ...sections]
    .map(([name, lines]) => `[${name}]\n${lines.join('\n')}\n`)
    .join('\n');
}
