/**
 * The verbs that look after an appliance. Those that name a place outside the pool take the owner's password, and every
 * such name is held to characters that mean nothing to a shell, an option parser or a settings file.
 */
import { z } from 'zod';
import type { CONDITIONS } from './pool-verbs.ts';
import { meaning, type Problem } from './problems.ts';

const verb = z.strictObject;
const secret = z.string().max(1024);
const password = secret;
const id = z.string().regex(/^[0-9a-f]{1,64}$/);
const erasing = {
  disks: z.array(z.string().max(300)).min(1).max(64),
  confirmations: z.array(z.string().max(2000)).max(64),
  password,
};

export const newPassphrase = secret.refine(
  (text) => [...text].length >= 12,
  meaning('use at least 12 characters', { problem: 'text_short', limit: 12 }),
);
export const poolGuid = z.string().regex(/^\d{1,20}$/, 'give the guid that the list shows');
export const webAddress = z
  .url({ protocol: /^https?$/, error: 'give a whole address, with http:// or https://' })
  .max(2000);
export const datasetName = z
  .string()
  .regex(/^[a-z][\w.:-]*(\/[\w.:-]+)*$/i, meaning('give a dataset, such as tank/backups', { problem: 'bad_dataset' }))
  .max(180);
export const sshLogin = z
  .string()
  .regex(/^\w[\w.-]{0,63}@[a-z\d][a-z\d.-]{0,252}$/i, meaning('write it as user@host', { problem: 'bad_login' }));
export const remoteFolder = z.string().regex(/^[^\p{Cc}]{1,1000}$/u, meaning('give a folder', { problem: 'required' }));
export const smbShare = z
  .string()
  .regex(
    /^\/\/[a-z\d][a-z\d.-]*\/[^\p{Cc},\\]{1,1000}$/iu,
    meaning('write it as //host/share', { problem: 'bad_share' }),
  );
export const smbUser = z
  .string()
  .regex(/^[^\p{Cc},%=]{1,256}$/u, meaning('give a user name', { problem: 'bad_share_user' }));
export const staticAddress = z.cidrv4(
  meaning('give an address and its prefix, such as 192.168.1.20/24', { problem: 'bad_fixed_address' }),
);

const port = z.int().min(1).max(65_535);
const ssh = { login: sshLogin, port };

const newPlace = z.discriminatedUnion('kind', [
  verb({ kind: z.literal('usb'), disk: z.string().max(300), confirmations: erasing.confirmations }),
  verb({ kind: z.literal('zfs'), ...ssh, dataset: datasetName }),
  verb({ kind: z.literal('sftp'), ...ssh, folder: remoteFolder, passphrase: newPassphrase }),
  verb({ kind: z.literal('s3'), url: webAddress, keyId: secret, secretKey: secret, passphrase: newPassphrase }),
]);
export type NewPlace = z.output<typeof newPlace>;

const source = z.discriminatedUnion('kind', [
  verb({ kind: z.literal('disk'), name: z.string().max(300) }),
  verb({ kind: z.literal('share'), share: smbShare, user: smbUser.optional(), secret: secret.optional() }),
  verb({ kind: z.literal('dataset'), name: datasetName }),
]);
export type Source = z.output<typeof source>;

/** How the keeper brings files in: as a client of nasd, so that they arrive by merge. */
export const door = verb({ port, token: z.string().regex(/^[\w-]{1,100}$/) });
export type Door = z.output<typeof door>;

/** What the keeper asks of the importer: a folder's contents, `into` a path of a tree's main. */
export interface ImportOrder {
  door: Door;
  folder: string;
  tree: string;
  into: string;
  /** Unless the tree exists. */
  makeTree?: boolean;
  /** If main has something at `into`, it goes beside that, with this mark in its name. */
  ifTaken?: string;
}

export const treeName = z.string().regex(/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u);
const interval = z.int().min(3_600_000);

export const UPKEEP_VERBS = {
  dismissAlert: verb({ id }),
  unlock: verb({ passphrase: secret }),
  changePassphrase: verb({ passphrase: secret, newPassphrase }),

  scrub: verb({}),
  setScrubInterval: verb({ interval }),
  replaceDisk: verb({ member: poolGuid, ...erasing }),
  addDisks: verb({ as: z.enum(['copy', 'mirror']), ...erasing }),

  updates: verb({}),
  setUpdateUrl: verb({ url: webAddress.optional(), password }),
  installUpdate: verb({ from: z.enum(['upload', 'url']), url: webAddress.optional(), password }),
  extendTrial: verb({}),
  keepUpdate: verb({ hasLedger: z.boolean().optional() }),

  nameTrees: verb({ trees: z.array(verb({ volume: z.string().regex(/^t[0-9a-f]{16}$/), name: treeName })).max(1000) }),
  backups: verb({}),
  addBackup: verb({ place: newPlace, interval, password }),
  removeBackup: verb({ id, password }),
  runBackup: verb({ id, prove: z.boolean().optional() }),
  backupVersions: verb({ id }),
  restoreBackup: verb({ id, version: id.optional(), passphrase: secret.optional(), door, password }),

  sources: verb({}),
  importFrom: verb({
    source,
    folder: remoteFolder,
    tree: treeName,
    into: z.string().regex(/^\/[^\0]*$/),
    door,
    password,
  }),
  installSystem: verb(erasing),

  settings: verb({}),
  setAddress: verb({
    fixed: verb({ address: staticAddress, gateway: z.ipv4().optional(), dns: z.array(z.ipv4()).max(4) }).optional(),
    password,
  }),
  setTimeZone: verb({ zone: z.string().regex(/^[\w+-]+(\/[\w+-]+){0,2}$/) }),
  setSshKeys: verb({ keys: z.array(z.string().regex(/^(ssh|ecdsa|sk)-[\w@.-]+ [A-Za-z\d+/]+=*$/)).max(16), password }),
  supportBundle: verb({}),
  resetSystem: verb({ password }),
};

export const JOB_KINDS = ['update', 'backup', 'restore', 'import', 'install', 'check'] as const;

/** Where a job has got to, or how it ended well. The control room words it as `stage.NAME`, with the other values. */
export type Stage = { stage: string; message: string } & Record<string, unknown>;

export interface Job {
  kind: (typeof JOB_KINDS)[number];
  state: 'running' | 'done' | 'failed';
  message: string;
  /** The message as a `stage` or a `problem`, and its values. */
  details: Record<string, unknown>;
  progress?: number;
}

export const ALERT_KINDS = [
  'address_wrong',
  'name_changed',
  'disk_failed',
  'disk_errors',
  'disk_unplugged',
  'disk_unsteady',
  'disk_diverged',
  'pool_suspended',
  'pool_missing',
  'pool_held',
  'pool_locked',
  'disk_worn',
  'disk_failing',
  'disk_test_failed',
  'disk_hot',
  'data_damaged',
  'data_healed',
  'pool_full',
  'backup_failed',
  'backup_overdue',
  'backup_unproven',
  'update_undone',
  'service_down',
  'ups_on_battery',
  'ups_battery_worn',
  'ups_lost',
  'ups_shut_down',
] as const;

export interface Alert {
  id: string;
  kind: (typeof ALERT_KINDS)[number];
  /** The disk, backup or version that it is about. */
  subject: string;
  message: string;
  /** For the control room's wording, beside `subject`. One whose name ends in `_at` is an RFC 3339 time. */
  values?: Record<string, string | number>;
  since: number;
}

export interface Member {
  guid: string;
  /** The mirror or raidz that it is part of. */
  group?: string;
  /** Its model and serial number, as ZFS recorded them, which outlast the disk. */
  label: string;
  state: string;
  errors: number;
  condition: (typeof CONDITIONS)[number];
  /** It lacks some of what the pool has written. */
  isBehind?: boolean;
  /** How often it has dropped out and come back in 30 days. */
  drops?: number;
}

export interface PoolHealth {
  name: string;
  health: string;
  members: Member[];
  damaged: number;
  usedShare: number;
  scan?: { kind: 'scrub' | 'resilver'; running: boolean; progress: number; repaired: number; endedAt?: number };
}

/** A sample that was restored, and found the same as what was backed up. */
export interface BackupProof {
  at: number;
  files: number;
  bytes: number;
  /** `blocks` are compared as ZFS sends them, still encrypted if the pool is. */
  as: 'files' | 'blocks';
}

export interface BackupState {
  id: string;
  kind: NewPlace['kind'];
  /** Holds no secret. */
  where: string;
  interval: number;
  addedAt: number;
  goodAt?: number;
  triedAt?: number;
  failure?: string;
  problem?: Problem;
  /** When the backup that was already there was made. Nothing is scheduled until the owner restores or runs it. */
  foundAt?: number;
  proof?: BackupProof;
  /** The last proof failed. `seed` drew its sample. */
  disproof?: { at: number; seed: string; failure: string; problem: Problem };
}

export interface SystemSettings {
  fixed?: { address: string; gateway?: string; dns: string[] };
  zone: string;
  keys: string[];
}

export interface UpkeepOutputs {
  updates: { board: string; slot: string; url?: string; last?: { version: string; kept: boolean; at: number } };
  backups: { backups: BackupState[]; publicKey: string };
  addBackup: string;
  backupVersions: { id?: string; time: number; box: string }[];
  sources: { kind: 'disk' | 'dataset'; name: string; description: string; size: number }[];
  settings: SystemSettings & { addresses: string[] };
  supportBundle: string;
}

/** Where nasd leaves an uploaded bundle. */
export const UPLOADED_BUNDLE = '/var/lib/agent-nas/update.raucb';
export const MOST_BUNDLE_BYTES = 1.25 * 2 ** 30;
