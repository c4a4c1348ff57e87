/**
 * All that the keeper can be asked: one JSON line in, one out. Whoever can reach the socket is assumed to be hostile,
 * so no verb takes an option or names a place in the pool, and what is the owner's takes the owner's password.
 */
import { z } from 'zod';
import { BACKUP_VERBS, type BackupOutputs } from './backup-verbs.ts';
import { ALERT_VERBS, type AlertOutputs } from './alert-verbs.ts';
import {
  newPassphrase,
  poolGuid,
  UPKEEP_VERBS,
  type Alert,
  type Job,
  type PoolHealth,
  type UpkeepOutputs,
} from './upkeep-verbs.ts';
import { NETWORK_VERBS, type HostNames } from './network-verbs.ts';
import { POOL_VERBS, type Holdup } from './pool-verbs.ts';
import { meaning } from './problems.ts';
import { HEALTH_VERBS, type HealthOutputs } from './health-verbs.ts';
import type { Suspension } from './suspension.ts';

export * from './backup-verbs.ts';
export * from './alert-verbs.ts';
export * from './network-verbs.ts';
export * from './pool-verbs.ts';
export * from './suspension.ts';
export * from './upkeep-verbs.ts';

const mainVolume = z.string().regex(/^t[0-9a-f]{16}$/);
const forkVolume = z.string().regex(/^f[0-9a-f]{16}$/);
const volume = z.union([mainVolume, forkVolume]);
const checkoutVolume = z.string().regex(/^c[0-9a-f]{16}$/);
const backupVolume = z.string().regex(/^m[0-9a-f]{16}$/);
const folder = z.union([checkoutVolume, backupVolume]);
const second = z
  .int()
  .min(0)
  .max(2 ** 37);
const snapshot = z.string().regex(/^[0-9a-f]{16}$/);
const password = z.string().max(1024);
const pin = z.enum(['trash', 'schedule', 'owner']);
const quota = z.number().int().positive().optional();
const verb = z.strictObject;

export const boxName = z
  .string()
  .regex(
    /^[a-z\d]([a-z\d-]{0,50}[a-z\d])?$/,
    meaning('use up to 52 letters, digits and hyphens', { problem: 'bad_box_name' }),
  );
export const layout = z.enum(['single', 'mirror', 'raidz', 'raidz2']);

export const nfsClient = z.union(
  [z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()],
  meaning('give an IP address, or a range such as 192.168.1.0/24', { problem: 'bad_client' }),
);

const shareName = z
  .string()
  .regex(/^\p{L}[\p{L}\p{M}\p{N}_-]{0,39}$/u)
  .refine((name) => !/^(global|homes|printers|root|nobody)$/i.test(name));

/**
 * With `ntHash` an SMB share, and with `clients` an NFS export. A lease's has a `token`, and a person's has none. Every
 * field is safe to write into a settings file.
 */
const shareSpec = verb({
  id: z.int().min(1).max(65_000),
  name: shareName,
  token: z
    .string()
    .regex(/^[\w-]{1,100}$/)
    .optional(),
  ntHash: z
    .string()
    .regex(/^[\da-f]{32}$/)
    .optional(),
  clients: z.array(nfsClient).max(256).optional(),
  encrypted: z.boolean(),
  /** The login of the person who gave the lease. Windows can use only one login for each server. */
  giver: shareName.optional(),
  /** Absent while it must not be served. */
  checkout: checkoutVolume.optional(),
  timeMachine: verb({ volume: backupVolume, quota: z.int().positive() }).optional(),
});
export type ShareSpec = z.output<typeof shareSpec>;

/** A person's name has no dot, so this is nobody's. */
export function timeMachineShare(name: string): string {
  return `${name}.backup`;
}

/** A file or folder that a client has open. */
export interface OpenFile {
  /** From the top of its share, as clients name it. */
  name: string;
  isWritable: boolean;
  /** The client may keep it open after its program has closed it. */
  isCached: boolean;
}

/**
 * Who offers a password or a code, as nasd tells it. It goes beside a request's input. A nasd that lies gains only what
 * many guessers would (guesses.ts).
 */
export const guesser = verb({ id: z.string().max(100), isKnown: z.boolean() });
export type Guesser = z.output<typeof guesser>;

export const POOL_STATES = ['none', 'missing', 'locked', 'online', 'suspended'] as const;

export const VERBS = {
  ...BACKUP_VERBS,
  ...UPKEEP_VERBS,
  ...ALERT_VERBS,
  syncShares: verb({ port: z.int().min(1).max(65_535), shares: z.array(shareSpec).max(64) }),
  openFiles: verb({ volume: checkoutVolume }),
  recallFiles: verb({ volume: checkoutVolume, names: z.array(z.string().max(4096)).max(100) }),
  ...HEALTH_VERBS,
  status: verb({}),
  claim: verb({ name: boxName, password, code: z.string().max(100).optional() }),
  checkPassword: verb({ password }),
  signIn: verb({ password, code: z.string().max(100).optional() }),
  offerFactor: verb({ password }),
  confirmFactor: verb({ code: z.string().max(100) }),
  removeFactor: verb({ password }),
  renewRecoveryCode: verb({ password }),
  changePassword: verb({ password, newPassword: password }),
  recover: verb({ recoveryCode: z.string().max(100), newPassword: password }),
  ...NETWORK_VERBS,
  rename: verb({ name: boxName }),
  power: verb({ action: z.enum(['reboot', 'poweroff']) }),
  disks: verb({}),
  createPool: verb({
    layout,
    disks: z.array(z.string().max(300)).min(1).max(64),
    confirmations: z.array(z.string().max(2000)).max(64),
    passphrase: newPassphrase.optional(),
    password,
  }),
  importPool: verb({ guid: poolGuid, password }),
  forgetPool: verb({ password }),
  poolHealth: verb({}),
  ...POOL_VERBS,
  space: verb({}),
  freeReplaced: verb({ second, password }),
  setWindow: verb({ window: z.number().int().min(86_400_000), password: password.optional() }),
  settle: verb({}),
  inventory: verb({}),
  create: verb({ volume: mainVolume }),
  fork: verb({ volume: forkVolume, origin: verb({ volume: mainVolume, snapshot }), quota }),
  setQuota: verb({ volume: forkVolume, quota }),
  mount: verb({ volume, snapshot: snapshot.optional() }),
  sync: verb({}),
  seal: verb({ volume, snapshot }),
  rollback: verb({ volume, snapshot }),
  reclaim: verb({ volume }),
  pin: verb({ volume: mainVolume, snapshot, pin }),
  unpin: verb({ volume: mainVolume, snapshot, pin, password: password.optional() }),
  destroySnapshot: verb({ volume, snapshot, password: password.optional() }),
  destroyFork: verb({ volume }),
  makeFolder: verb({ volume: folder, origin: verb({ volume: mainVolume, snapshot }).optional() }),
  mountFolder: verb({ volume: folder }),
  limitFolder: verb({ volume: folder, quota }),
  destroyFolder: verb({ volume: folder }),
  versions: verb({ volume: checkoutVolume }),
  keepVersion: verb({ volume: checkoutVolume, second }),
  dropVersion: verb({ volume: checkoutVolume, second }),
};

export type Verb = keyof typeof VERBS;
export type Input<Name extends Verb> = z.output<(typeof VERBS)[Name]>;

export interface Status {
  /** False when the keeper serves a pool on an ordinary host, and leaves disks, names and power alone. */
  appliance: boolean;
  name: string;
  hostNames?: HostNames;
  claimed: boolean;
  claimNeedsCode: boolean;
  hasFactor: boolean;
  /** It changes with the owner's password. */
  stamp: string;
  /** While it is `suspended`, ZFS has lost the disks, and whoever touches the pool hangs until they are back. */
  pool: (typeof POOL_STATES)[number];
  holdup?: Holdup;
  suspension?: Suspension;
  /** It changes when the datasets are restored from a backup. */
  storageId?: string;
  /** This system is an update that has yet to prove healthy. */
  onTrial: boolean;
  /** The board starts from no other disk, so the system cannot be moved. */
  cardOnly?: boolean;
  alerts: Alert[];
  jobs: Job[];
  /** Holds `ledger`, `trees`, `forks` and `shares`. */
  root: string;
  clockSynchronized: boolean;
}

export const OBSTACLES = ['system', 'in_use', 'in_pool', 'read_only', 'small'] as const;

export interface Disk {
  name: string;
  model: string;
  serial: string;
  size: number;
  contents: string[];
  /** The same as values. One with no `format` stands for partitions of an unknown kind. */
  volumes: { format?: string; label?: string }[];
  /** It is what the system leaves of its own disk. */
  rest: boolean;
  /** Why it cannot be erased, if it cannot. */
  unusable?: string;
  obstacle?: (typeof OBSTACLES)[number];
  /** The words that allow erasing this disk, as it is now. */
  confirmation: string;
  pool?: { name: string; guid: string };
  /** The guid of its pool, if that is a backup. */
  backup?: string;
}

/** In bytes. */
export interface PoolSpace {
  /** Of the whole pool, with a cloned block counted once. */
  used: number;
  /** With the room that is reserved for it. */
  ledger: number;
  timeMachine: number;
  /** The snapshots of checkouts, whose blocks main may share. */
  previousVersions: number;
  /** What each restore of a backup set aside, and when, in seconds since 1970. */
  replaced: { second: number; bytes: number }[];
  /** Datasets that are not the box's. */
  foreign: number;
}

interface Outputs extends AlertOutputs, BackupOutputs, UpkeepOutputs, HealthOutputs {
  space: PoolSpace;
  status: Status;
  claim: { recoveryCode: string };
  recover: { recoveryCode: string };
  renewRecoveryCode: string;
  /** The key for the authenticator app. */
  offerFactor: string;
  disks: Disk[];
  createPool: { recoveryKey?: string };
  poolHealth: PoolHealth & { encrypted: boolean; scrubInterval?: number };
  inventory: { volume: string; fork: boolean; snapshots: string[] }[];
  /** Where it is mounted. */
  mount: string;
  mountFolder: string;
  /** When each was taken, in seconds since 1970, oldest first. */
  versions: number[];
  openFiles: OpenFile[];
}

export type Output<Name extends Verb> = Name extends keyof Outputs ? Outputs[Name] : void;
export type Handlers = { [Name in Verb]: (input: Input<Name>, from: Guesser) => Promise<Output<Name>> | Output<Name> };

export type KeeperFault =
  'invalid' | 'denied' | 'throttled' | 'missing' | 'exists' | 'protected' | 'busy' | 'no_space' | 'unavailable';

export class KeeperError extends Error {
  readonly fault: KeeperFault;
  readonly details: Record<string, unknown>;

  constructor(fault: KeeperFault, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.fault = fault;
    this.details = details;
  }
}

export type Answer =
  { result?: unknown } | { error: { fault: KeeperFault; message: string; details: Record<string, unknown> } };

export const SHARE_PORTS = { smb: 445, nfs: 2049 };
