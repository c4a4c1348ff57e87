import type { Box } from '../core/box.ts';
import type { Sessions } from '../core/access/sessions.ts';
import type { Door, Status, Suspension } from '../protocol/verbs.ts';
import type { KeeperClient } from '../protocol/socket.ts';

export const BOX_STATES = [
  'unclaimed',
  'ready',
  'locked',
  'storage_missing',
  'migrating',
  'storage_suspended',
] as const;
export type BoxState = (typeof BOX_STATES)[number];

/** Of the ledger, to this release's format. */
export interface MigrationStatus {
  progress: number;
  failed: boolean;
}

/** What the API runs on. */
export interface Host {
  /** Undefined while there is no storage to serve. */
  box(): Box | undefined;
  status(): { name: string; version: string; state: BoxState; migration?: MigrationStatus };
  sessions: Sessions;
  /** Present where the box can run Samba and Ganesha. */
  sharing?: Sharing;
  /** What is not served has none. */
  ports: { https?: number; s3?: number; s3Https?: number };
  /** The PEM of the box's certificate authority, if it serves HTTPS. */
  authority?: string;
  ssh?: GitOverSsh;
  /** Present on ZFS. */
  system?: System;
}

export interface Sharing {
  /** A protocol without a port is not served. */
  ports(): { smb?: number; nfs?: number };
  /** Makes the running shares match the ledger's. */
  sync(): Promise<void>;
}

export interface GitOverSsh {
  port: number;
  user: string;
  /** Once it has run. */
  hostKey: string;
  /** Makes OpenSSH take the ledger's keys. */
  sync(): Promise<void>;
}

export interface System {
  keeper: KeeperClient;
  /** What the keeper last said. */
  status(): Status;
  /** Asks the keeper how things stand, and opens the pool's ledger if it has become available. */
  refresh(): Promise<Status>;
  /** From when the pool is suspended until storage is open again. */
  suspension(): Suspension | undefined;
  /** What the ledger last said, for while there is none. */
  wasHttpsOnly(): boolean;
  /** Lets the keeper in as the owner, for as long as the job that `start` begins is importing. */
  withDoor(start: (door: Door) => Promise<void>): Promise<void>;
}
