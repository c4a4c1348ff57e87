/** Looking into a backup. It may hold what the box has forgotten, or another box's files, so each takes the password. */
import { z } from 'zod';
import { door, treeName } from './upkeep-verbs.ts';

const verb = z.strictObject;
const secret = z.string().max(1024);
const id = z.string().regex(/^[0-9a-f]{1,64}$/);
const path = z.string().regex(/^\/[^\0]*$/);
const version = { id, version: id.optional(), tree: treeName.optional(), password: secret };
const entry = { ...version, path, passphrase: secret.optional() };

export const BACKUP_VERBS = {
  browseBackup: verb({ ...entry, offset: z.int().min(0), limit: z.int().min(0).max(10_000) }),
  fetchBackup: verb(version),
  bringBack: verb({ ...entry, folder: path, intoTree: treeName, door }),
};

export interface BackupVersion {
  id: string;
  time: number;
  box: string;
}

export interface BackupEntry {
  name: string;
  type: 'file' | 'directory' | 'symlink';
  size: number;
  mtime: number;
}

export interface BackupOutputs {
  browseBackup: {
    version: BackupVersion;
    versions: BackupVersion[];
    tree: string;
    trees: string[];
    /** The version must be fetched before anything of it can be listed. */
    fetchBytes?: number;
    type?: BackupEntry['type'];
    entries: BackupEntry[];
    count: number;
  };
}
