/**
 * The full backup: the ledger, and each tree's main with its snapshots, sent to another pool. There it is laid out flat:
 *
 *   DATASET/agent-nas-backup/top, /ledger, /tID
 *
 * A property of agent-nas-backup names the snapshots that belong together. It is set last, so a run that is cut short
 * leaves the backup before it whole.
 */
import { basename } from 'node:path';
import { z } from 'zod';
import { command, rowsOf, zfsProperty } from '../command.ts';
import { topOf } from '../datasets.ts';
import { AGE } from '../lineage.ts';
import { keyFrom, loadKey, WRAPPED_KEY } from '../encryption.ts';
import type { Report } from '../jobs.ts';
import { replacedName } from '../space.ts';
import { KeeperError } from '../../protocol/verbs.ts';
import type { Main } from './mains.ts';
import { copyVault, destroyVault, hasVault } from './vault.ts';
import { copyDataset, ZfsHost, type Side } from './zfs-host.ts';

const MANIFEST = 'agent-nas:backup';
const COMPLETE = 'agent-nas:restored';

const manifest = z.object({
  format: z.literal(1),
  time: z.number(),
  box: z.string(),
  /** The last snapshot of each part. */
  heads: z.record(z.string().regex(/^(top|ledger|t[0-9a-f]{16})$/), z.string().regex(/^@[\w-]+$/)),
  wrappedKey: z
    .string()
    .regex(/^[\da-f.]+$/)
    .optional(),
});
export type Manifest = z.output<typeof manifest>;

const here = new ZfsHost();

function partOf(top: string, part: string): Side {
  return { host: here, dataset: part === 'top' ? top : part === 'ledger' ? `${top}/ledger` : `${top}/trees/${part}` };
}

export function copyOf({ host, dataset }: Side, part = ''): Side {
  return { host, dataset: `${dataset}/agent-nas-backup${part && `/${part}`}` };
}

export async function readManifest(place: Side): Promise<Manifest | undefined> {
  const text = await place.host.property(copyOf(place).dataset, MANIFEST);
  return text ? manifest.parse(JSON.parse(text)) : undefined;
}

/** A backup is only ever added to by the box that made it, or by one that was restored from it. */
async function requireSameHistory(top: string, place: Side, { heads, box }: Manifest): Promise<void> {
  for (const [part, head] of Object.entries(heads)) {
    const guid = await place.host.property(copyOf(place, part).dataset + head, 'guid');
    if ((await here.points(partOf(top, part).dataset, 'snapshot,bookmark')).some((point) => point.guid === guid))
      continue;
    throw new KeeperError(
      'exists',
      `It holds a backup of other storage (${box}), which is left as it is. Restore it, or back up elsewhere.`,
      { problem: 'backup_foreign', box },
    );
  }
}

/** The ledger as it is now, and the snapshots of main that it knows. */
async function freeze(top: string, name: string): Promise<Manifest['heads']> {
  await here.run(['snapshot', top + name, `${top}/ledger${name}`]);
  const txg = Number(await zfsProperty(top + name, 'createtxg'));
  const heads: Manifest['heads'] = { top: name };
  for (const [tree = ''] of rowsOf(await here.run(['list', '-H', '-d', '1', '-o', 'name', `${top}/trees`])).slice(1)) {
    const head = (await here.points(tree)).findLast((point) => point.txg <= txg);
    if (head) heads[basename(tree)] = head.name;
  }
  return { ...heads, ledger: name };
}

/** Whether the backup has all that a run would send. It writes nothing. */
async function isCurrent(top: string, made: Manifest, box: string, mains: Main[]): Promise<boolean> {
  const { heads, wrappedKey } = made;
  if (made.box !== box || mains.some(({ volume, head }) => heads[volume] !== head)) return false;
  const written = await here.start(['get', '-Hpo', 'value', `written#${heads.ledger?.slice(1)}`, `${top}/ledger`]);
  // Whatever thins or holds a tree's snapshots is written in the ledger too.
  return written.stdout === '0' && wrappedKey === (await zfsProperty(top, WRAPPED_KEY));
}

/**
 * `id` tells this backup's bookmarks from those of others. `isWhole` says that the last run was not cut short. Gives
 * whether anything had changed.
 */
export async function sendBackup(
  pool: string,
  place: Side,
  { id, box, mains, isWhole }: { id: string; box: string; mains: Main[]; isWhole: boolean },
  report: Report,
): Promise<boolean> {
  const top = topOf(pool);
  const earlier = await readManifest(place);
  if (earlier) await requireSameHistory(top, place, earlier);
  if (earlier && isWhole && (await isCurrent(top, earlier, box, mains))) return false;
  const time = Date.now();
  const [prefix, mark] = [`backup-${id}-`, `backup-${id}-${time}`];
  const heads = await freeze(top, `@${mark}`);
  const parts = Object.entries(heads);
  if (!(await place.host.property(copyOf(place).dataset, 'guid')))
    await place.host.run(['create', '-o', 'canmount=off', '-o', 'mountpoint=none', copyOf(place).dataset]);
  for (const [index, [part, last]] of parts.entries()) {
    const from = partOf(top, part);
    await copyDataset(from, copyOf(place, part), { last, onlyLast: last === `@${mark}` }, (share) =>
      report(
        {
          stage: 'sending_part',
          part: index + 1,
          parts: parts.length,
          message: `Sending part ${index + 1} of ${parts.length}`,
        },
        share,
      ),
    );
    // The next run starts from here, even if the snapshot has been thinned by then.
    await here.run(['bookmark', from.dataset + last, `${from.dataset}#${mark}`]);
  }
  const made: Manifest = { format: 1, time, box, heads, wrappedKey: await zfsProperty(top, WRAPPED_KEY) };
  await place.host.run(['set', `${MANIFEST}=${JSON.stringify(made)}`, copyOf(place).dataset]);

  report({ stage: 'pruning', message: 'Dropping what the box no longer keeps' });
  for (const [part, head] of parts) {
    const [{ dataset }, copy] = [partOf(top, part), copyOf(place, part)];
    await dropMarks(dataset, prefix, `#${mark}`);
    const kept = new Set((await here.points(dataset)).map(({ guid }) => guid));
    const surplus = (await place.host.points(copy.dataset)).filter(
      ({ name, guid }) => name !== head && !kept.has(guid),
    );
    await place.host.destroy(copy.dataset, surplus);
  }
  return true;
}

async function dropMarks(dataset: string, prefix: string, except?: string): Promise<void> {
  for (const { name } of await here.points(dataset, 'snapshot,bookmark'))
    if (name.startsWith(prefix, 1) && name !== except) await here.run(['destroy', dataset + name]);
}

/** Frees what a run that never ended holds. The bookmarks stay, since they take no room and let the backup be added again. */
export async function forgetBackup(pool: string, id: string): Promise<void> {
  for (const dataset of [topOf(pool), `${topOf(pool)}/ledger`])
    await here.destroy(
      dataset,
      (await here.points(dataset)).filter(({ name }) => name.startsWith(`@backup-${id}-`)),
    );
}

const restoringOf = (pool: string): string => `${topOf(pool)}-restoring`;

/** The recovery key of an encrypted backup. It refuses what would leave an encrypted box unencrypted. */
export async function keyFor(
  pool: string,
  { wrappedKey }: Manifest,
  passphrase: string | undefined,
): Promise<string | undefined> {
  if (!wrappedKey && (await zfsProperty(topOf(pool), WRAPPED_KEY)))
    throw new KeeperError(
      'invalid',
      'That backup is not encrypted, and would come back so. Restore it to a pool without encryption.',
      { problem: 'backup_unencrypted' },
    );
  return wrappedKey && keyFrom(requirePassphrase(passphrase), wrappedKey);
}

export function requirePassphrase(passphrase: string | undefined): string {
  if (passphrase !== undefined) return passphrase;
  throw new KeeperError('denied', "That backup is encrypted. Give its pool's passphrase or recovery key.", {
    problem: 'backup_encrypted',
    secret_required: 'passphrase',
  });
}

/** Copies a backup in beside the box's own datasets, which it replaces at the next start. Run again, it resumes. */
export async function receiveBackup(
  pool: string,
  place: Side,
  { heads, wrappedKey }: Manifest,
  key: string | undefined,
  report: Report,
): Promise<void> {
  const top = restoringOf(pool);
  const begun = await here.points(top);
  if (begun.length && begun[0]?.name !== heads.top) await here.run(['destroy', '-r', top]);
  const parts = Object.entries(heads);
  for (const [index, [part, last]] of parts.entries()) {
    const to = partOf(top, part);
    await copyDataset(copyOf(place, part), to, { last, onlyLast: last === heads.top }, (share) =>
      report(
        {
          stage: 'fetching_part',
          part: index + 1,
          parts: parts.length,
          message: `Fetching part ${index + 1} of ${parts.length}`,
        },
        share,
      ),
    );
    // Each arrives as an encryption root of its own, all with one key.
    if (key && (await zfsProperty(to.dataset, 'encryptionroot')) === to.dataset) {
      await loadKey(to.dataset, key);
      if (part !== 'top') await here.run(['change-key', '-i', to.dataset]);
    }
    if (part === 'top') await here.run(['create', '-u', `${top}/trees`], ['exists']);
    await here.run(['bookmark', to.dataset + last, `${to.dataset}#restored`], ['exists']);
  }
  await copyVault(top);
  await here.run(['set', ...(wrappedKey ? [`${WRAPPED_KEY}=${wrappedKey}`] : []), `${COMPLETE}=yes`, top]);
}

/** Before anything is mounted. What the box had is kept, as POOL/replaced-TIME. Idempotent. */
export async function finishRestore(pool: string): Promise<void> {
  const [top, restoring] = [topOf(pool), restoringOf(pool)];
  if (!(await zfsProperty(restoring, COMPLETE))) return;
  if (await zfsProperty(top, 'guid')) {
    // What is set aside may be less well locked than what was restored.
    if (await hasVault(restoring)) await destroyVault(top);
    await command('zfs', ['set', 'reservation=none', `${top}/ledger`], ['missing']);
    await command('zfs', ['set', 'mountpoint=none', top]);
    await command('zfs', ['rename', '-u', top, replacedName(pool, Math.floor(Date.now() / 1000))]);
  }
  for (const dataset of [restoring, `${restoring}/ledger`]) await here.destroy(dataset, await here.points(dataset));
  const snapshots = rowsOf(await here.run(['list', '-H', '-r', '-t', 'snapshot', '-o', 'name', restoring])).flat();
  // How long ago each was replaced is then judged by the calendar, and by how long this box has run.
  for (let at = 0; at < snapshots.length; at += 500)
    await here.run(['set', `${AGE}=0`, ...snapshots.slice(at, at + 500)]);
  await command('zfs', ['rename', '-u', restoring, top]);
}
