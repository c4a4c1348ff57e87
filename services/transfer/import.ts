/**
 * The importer, for `nas import` and for the keeper's jobs. Each batch goes up as one stream, is checked against
 * the box's hashes, and is merged. Running it again resumes, because what main already has is skipped. Memory holds
 * two batches, however large the folder.
 */
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { dataRoute, type Client } from '../api/client.ts';
import type { Reply } from '../api/table.ts';
import { newId } from '../core/base/ids.ts';
import { ancestorsOf, childOf, keyOf, parsePath, ROOT } from '../core/base/paths.ts';
import { Pace } from '../storage/slices.ts';
import { hashOfFile, pack, readAhead, Unreadable } from './pack.ts';
import { quietly, withPass } from './pass.ts';
import type { Amount, Progress } from './progress.ts';
import { scan, type LocalEntry, type Refusal } from './scan.ts';
import { put } from './upload.ts';

const BATCH = { entries: 5000, bytes: 2 ** 30 };

export interface ImportReport {
  imported: number;
  unchanged: number;
  bytes: number;
  merges: number;
  refused: Refusal[];
  skipped: Refusal[];
  /** Where it went, if that was left to the importer. */
  into?: string;
}

type Remote = Reply<'files/stat'>['entries'][number];

function isUnchanged(entry: LocalEntry, remote: NonNullable<Remote>, checksum: boolean): boolean {
  if (entry.type === 'symlink') return entry.target === remote.target;
  if (entry.mode !== remote.mode || entry.size !== remote.size) return false;
  if (entry.type === 'directory' || (!checksum && entry.mtime === Date.parse(remote.mtime))) return true;
  return hashOfFile(entry) === remote.sha256;
}

async function upload(client: Client, route: string, entries: LocalEntry[], progress: Progress): Promise<void> {
  const { request, answer } = put<{ entries: { sha256?: string }[] }>(client, route);
  try {
    const [stored, hashes] = await Promise.all([answer, pack(request, entries, progress)]);
    const damaged = entries.find((_, index) => stored.entries[index]?.sha256 !== hashes[index]);
    if (damaged)
      throw new Error(`${damaged.local} did not arrive intact, so its batch was not merged. Run the import again.`);
  } finally {
    request.destroy();
  }
}

export async function importFolder(
  login: Client,
  source: string,
  into: string,
  { tree, checksum = false }: { tree: string; checksum?: boolean },
  watch: (total: Amount) => Progress,
): Promise<ImportReport> {
  if (!existsSync(source)) throw new Error(`There is no ${source} on this computer.`);
  let destination = parsePath(into);
  const [existing] = (await login.call('files/stat', { tree, branch: 'main', paths: [destination] })).entries;
  if (statSync(source).isFile() && existing?.type === 'directory') destination = childOf(destination, basename(source));

  const { branch } = await login.call('branches/create', { tree, name: `import/${newId('run')}`, kind: 'import' });
  await using cleanUp = new AsyncDisposableStack();
  const discard = (by: Client): Promise<void> => quietly(by.call('branches/discard', { tree, branch }));
  // Before the count, which on a slow disk can itself outlast a login.
  const client = await withPass(cleanUp, login, { purpose: 'import', tree, branch }).catch(async (error: unknown) => {
    await discard(login);
    throw error;
  });
  cleanUp.defer(() => discard(client));

  const total = { files: 0, bytes: 0 };
  for (const found of scan(source, destination)) {
    if (!('type' in found) || found.type === 'directory') continue;
    total.files++;
    total.bytes += found.size;
  }
  const report: ImportReport = { imported: 0, unchanged: 0, bytes: 0, merges: 0, refused: [], skipped: [] };
  using progress = watch(total);
  const blocked = new Set<string>();

  /** Gives what it has written to the branch. */
  const send = async (batch: LocalEntry[]): Promise<LocalEntry[]> => {
    const remote = (await client.call('files/stat', { tree, branch, paths: batch.map(({ path }) => path) })).entries;
    let changed: LocalEntry[] = [];
    for (const [index, entry] of batch.entries()) {
      const there = remote[index];
      const files = Number(entry.type !== 'directory');
      if (there && there.type !== entry.type) {
        blocked.add(keyOf(entry.path));
        report.refused.push({ local: entry.local, reason: `main has a ${there.type} at ${there.path}` });
      } else if (blocked.size && ancestorsOf(keyOf(entry.path)).some((key) => blocked.has(key))) {
        report.refused.push({ local: entry.local, reason: 'its folder was refused' });
      } else if (
        there &&
        (entry.path === ROOT || (entry.local === source && !files) || isUnchanged(entry, there, checksum))
      ) {
        report.unchanged += files;
      } else {
        changed.push(entry);
        continue;
      }
      progress.advance(files, entry.size);
    }
    while (changed.length) {
      try {
        await upload(client, dataRoute(tree, ROOT, { branch, format: 'entries' }), changed, progress);
        break;
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        report.refused.push({ local: error.entry.local, reason: error.message });
        changed = changed.filter((entry) => entry !== error.entry);
      }
    }
    return changed;
  };

  const merge = async (changed: LocalEntry[]): Promise<void> => {
    if (changed.length === 0) return;
    await client.call('proposals/create', { tree, branch, intent: `Import into ${destination}` });
    report.merges++;
    report.imported += changed.filter(({ type }) => type !== 'directory').length;
    report.bytes += changed.reduce((sum, { size }) => sum + size, 0);
  };

  const found = scan(source, destination);
  const nextBatch = async (isWanted: () => boolean): Promise<LocalEntry[]> => {
    const batch: LocalEntry[] = [];
    const pace = new Pace();
    for (let bytes = 0; batch.length < BATCH.entries && bytes < BATCH.bytes;) {
      if (pace.isDue) await pace.rest();
      const next = found.next();
      if (next.done) break;
      if ('reason' in next.value) (next.value.litter ? report.skipped : report.refused).push(next.value);
      else {
        batch.push(next.value);
        bytes += next.value.size;
      }
    }
    await readAhead(batch, isWanted);
    return batch;
  };

  for (let batch = await nextBatch(() => true); batch.length;) {
    let hasEnded = false;
    const merging = merge(await send(batch)).finally(() => (hasEnded = true));
    [, batch] = await Promise.all([merging, nextBatch(() => hasEnded)]);
  }
  return report;
}
