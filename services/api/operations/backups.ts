import { z } from 'zod';
import { DAY, HOUR } from '../../core/base/limits.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { datasetName, newPassphrase, remoteFolder, sshLogin, webAddress, type NewPlace } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { jobOf, started, timeOf } from './jobs.ts';
import type { System } from '../host.ts';
import { meaning } from '../../protocol/problems.ts';

const { password } = field;
const trimmed = z.string().trim();
export const backup_id = trimmed.toLowerCase().regex(/^[\da-f]{8}$/, 'give an id from the list of backups');
export const snapshot = trimmed
  .toLowerCase()
  .regex(/^[\da-f]{8,64}$/, 'give one from the list of versions')
  .optional()
  .describe('By default the newest');
const every = field
  .duration(90 * DAY)
  .refine(
    (span) => span >= HOUR,
    meaning('use at least an hour', { problem: 'time_short', limit_seconds: HOUR / 1000 }),
  )
  .prefault('1d');
const ssh = { login: trimmed.pipe(sshLogin).describe('user@host'), port: z.int().min(1).max(65_535).default(22) };
const backup_passphrase = newPassphrase.describe('Encrypts the backup. Without it, nothing can be restored');

const backup = z.object({
  backup_id: z.string(),
  kind: z.enum(['usb', 'zfs', 'sftp', 's3']),
  where: z.string(),
  every: z.string(),
  last_good: field.time.optional(),
  failure: z.string().optional().describe('Why the last run failed'),
  failure_details: z.record(z.string(), z.unknown()).optional().describe('The same as a `problem`, and its values'),
  found: field.time
    .optional()
    .describe('It already held a backup of this date, so it waits until it is restored or run'),
  last_proof: field.time.optional().describe('When a sample was last restored, and found the same'),
  proof_files: field.count.optional(),
  proof_bytes: field.count.optional(),
  proof_as: z.enum(['files', 'blocks']).optional().describe('`blocks` are compared as ZFS sends them, undecrypted'),
  proof_failure: z.string().optional().describe('Why the last proof failed'),
  proof_failure_details: z.record(z.string(), z.unknown()).optional(),
});
const listed = {
  backups: z.array(backup),
  public_key: z.string().describe('For authorized_keys on the other computer'),
};

async function list({ keeper }: System): Promise<z.input<z.ZodObject<typeof listed>>> {
  const { backups, publicKey } = await keeper.ask('backups', {});
  return {
    backups: backups.map(({ id, kind, where, interval, goodAt, failure, problem, foundAt, proof, disproof }) => ({
      backup_id: id,
      kind,
      where,
      every: interval % DAY ? `${interval / HOUR}h` : `${interval / DAY}d`,
      last_good: timeOf(goodAt),
      failure,
      failure_details: problem,
      found: timeOf(foundAt),
      ...(proof?.files
        ? { last_proof: rfc3339(proof.at), proof_files: proof.files, proof_bytes: proof.bytes, proof_as: proof.as }
        : {}),
      proof_failure: disproof?.failure,
      proof_failure_details: disproof?.problem,
    })),
    public_key: publicKey,
  };
}

async function add(
  system: System,
  place: NewPlace,
  input: { every: number; password: string },
): Promise<z.input<typeof backup>> {
  const id = await system.keeper.ask('addBackup', { place, interval: input.every, password: input.password });
  return backup.parse((await list(system)).backups.find((each) => each.backup_id === id));
}

export const backupOperations = {
  'operator/backups/list': operation({
    summary: "List the backups, with the box's SSH key",
    input: {},
    output: listed,
    run: ({ system }) => list(system),
  }),

  'operator/backups/add_usb': operation({
    summary: 'Back up everything to a disk, which is erased unless it holds a backup',
    writes: true,
    input: { disk: field.id, confirm: field.confirm, every, password },
    output: backup.shape,
    run: ({ system }, input) => add(system, { kind: 'usb', disk: input.disk, confirmations: input.confirm }, input),
  }),

  'operator/backups/add_zfs': operation({
    summary: 'Back up everything to a dataset of another ZFS host, over SSH',
    writes: true,
    input: { ...ssh, dataset: trimmed.pipe(datasetName), every, password },
    output: backup.shape,
    run: ({ system }, { login, port, dataset, ...input }) => add(system, { kind: 'zfs', login, port, dataset }, input),
  }),

  'operator/backups/add_sftp': operation({
    summary: "Back up main's current files to an SFTP server, encrypted",
    writes: true,
    input: { ...ssh, folder: trimmed.pipe(remoteFolder), every, backup_passphrase, password },
    output: backup.shape,
    run: ({ system }, { login, port, folder, backup_passphrase: passphrase, ...input }) =>
      add(system, { kind: 'sftp', login, port, folder, passphrase }, input),
  }),

  'operator/backups/add_s3': operation({
    summary: "Back up main's current files to an S3-compatible store, encrypted",
    writes: true,
    input: {
      endpoint: trimmed.pipe(webAddress).describe('With the bucket, as in https://s3.example.com/bucket'),
      access_key_id: field.id,
      secret_access_key: trimmed.max(1024),
      every,
      backup_passphrase,
      password,
    },
    output: backup.shape,
    run: (
      { system },
      { endpoint: url, access_key_id: keyId, secret_access_key: secretKey, backup_passphrase: passphrase, ...input },
    ) => add(system, { kind: 's3', url, keyId, secretKey, passphrase }, input),
  }),

  'operator/backups/remove': operation({
    summary: 'Stop a backup and forget its secrets. What it holds stays there',
    writes: true,
    input: { backup_id, password },
    output: listed,
    run: ({ system }, { backup_id: id, password }) =>
      system.keeper.ask('removeBackup', { id, password }).then(() => list(system)),
  }),

  'operator/backups/run': operation({
    summary: 'Back up now',
    writes: true,
    input: { backup_id },
    output: started,
    run: ({ system }, { backup_id: id }) => system.keeper.ask('runBackup', { id }).then(() => jobOf(system, 'backup')),
  }),

  'operator/backups/prove': operation({
    summary: 'Back up now, and then restore a sample from the backup and compare it',
    writes: true,
    input: { backup_id },
    output: started,
    run: ({ system }, { backup_id: id }) =>
      system.keeper.ask('runBackup', { id, prove: true }).then(() => jobOf(system, 'backup')),
  }),

  'operator/backups/versions': operation({
    summary: 'List what can be restored from a backup, newest first',
    input: { backup_id },
    output: { versions: z.array(z.object({ snapshot: z.string().optional(), time: field.time, box: z.string() })) },
    async run({ system }, { backup_id: id }) {
      const found = await system.keeper.ask('backupVersions', { id });
      return { versions: found.map(({ id: snapshot, time, box }) => ({ snapshot, time: rfc3339(time), box })) };
    },
  }),

  'operator/backups/restore': operation({
    summary:
      "Restore a backup. A full one takes the place of this box's storage, which is set aside; files are merged into main",
    writes: true,
    input: {
      backup_id,
      snapshot,
      passphrase: field.passphrase.optional(),
      password,
    },
    output: started,
    async run({ system }, { backup_id: id, snapshot: version, passphrase, password }) {
      await system.withDoor((door) => system.keeper.ask('restoreBackup', { id, version, passphrase, door, password }));
      return jobOf(system, 'restore');
    },
  }),
};
