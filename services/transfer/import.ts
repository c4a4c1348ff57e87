/**
 * The importer, for `nas import` and for the keeper's jobs. Each batch goes up as one tar stream, is checked against
 * the box's hashes, and is merged. Running it again resumes, because what main already has is skipped. Memory holds
 * one batch, however large the folder.
 */
import { once } from 'node:events';
import { closeSync, existsSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import tar from 'tar-stream';
import { dataRoute, type Client } from '../api/client.ts';
import type { Reply } from '../api/table.ts';
import { newId } from '../core/base/ids.ts';
import { ancestorsOf, childOf, keyOf, parsePath, ROOT } from '../core/base/paths.ts';
import { digest } from '../storage/files.ts';
import { quietly, withPass } from './pass.ts';
import type { Amount, Progress } from './progress.ts';
import { scan, type LocalEntry, type Refusal } from './scan.ts';
import { put } from './upload.ts';

const BATCH = { entries: 2000, bytes: 2 ** 30 };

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

async function isUnchanged(entry: LocalEntry, remote: NonNullable<Remote>, checksum: boolean): Promise<boolean> {
  if (entry.type === 'symlink') return entry.target === remote.target;
  if (entry.mode !== remote.mode || entry.size !== remote.size) return false;
  if (entry.type === 'directory' || (!checksum && entry.mtime === Date.parse(remote.mtime))) return true;
  // A file that cannot be read is refused when it is sent.
  return (await digest(chunksOf(entry)).catch(() => undefined))?.hash === remote.sha256;
}

/** A file that vanished, failed or changed under the import. Its batch goes again without it. */
class Unreadable extends Error {
  readonly entry: LocalEntry;

  constructor(entry: LocalEntry, cause: unknown) {
    super((cause as Error).message);
    this.entry = entry;
  }
}

function* chunksOf(entry: LocalEntry): Generator<Buffer> {
  try {
    using opened = new DisposableStack();
    const fd = opened.adopt(openSync(entry.local, 'r'), closeSync);
    let left = entry.size;
    for (let read = 1; left > 0 && read > 0; left -= read) {
      const chunk = Buffer.allocUnsafe(Math.min(left, 2 ** 20));
      yield chunk.subarray(0, (read = readSync(fd, chunk)));
    }
    const { size, mtimeMs } = fstatSync(fd);
    if (left > 0 || size !== entry.size || Math.round(mtimeMs) !== entry.mtime) {
      throw new Error('it changed during the import; run the import again');
    }
  } catch (error) {
    throw new Unreadable(entry, error);
  }
}

/** Returns the hash of each file, as it was read. */
async function pack(archive: tar.Pack, entries: LocalEntry[], progress: Progress): Promise<(string | undefined)[]> {
  const hashes: (string | undefined)[] = [];
  for (const entry of entries) {
    const { path, type, size, mode, mtime, target } = entry;
    const header = { name: path.slice(1), type, size, mode, linkname: target, pax: { mtime: String(mtime / 1000) } };
    const { promise: packed, resolve } = Promise.withResolvers<unknown>();
    const sink = archive.entry(header, resolve);
    const send = async (chunk: Uint8Array): Promise<void> => {
      progress.advance(0, chunk.length);
      if (!sink.write(chunk)) await once(sink as unknown as NodeJS.EventEmitter, 'drain');
    };
    hashes.push(type === 'file' ? (await digest(chunksOf(entry), send)).hash : undefined);
    if (type === 'file') sink.end(undefined);
    await packed;
    progress.advance(Number(type !== 'directory'), 0);
  }
  archive.finalize();
  return hashes;
}

async function upload(client: Client, route: string, entries: LocalEntry[], progress: Progress): Promise<void> {
  const { request, answer } = put<{ entries: { sha256?: string }[] }>(client, route);
  const archive = tar.pack();
  archive.on('error', () => undefined).pipe(request as never);
  try {
    const [stored, hashes] = await Promise.all([answer, pack(archive, entries, progress)]);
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

  const send = async (batch: LocalEntry[]): Promise<void> => {
    const remote = (await client.call('files/stat', { tree, branch, paths: batch.map(({ path }) => path) })).entries;
    let changed: LocalEntry[] = [];
    for (const [index, entry] of batch.entries()) {
      const there = remote[index];
      const files = Number(entry.type !== 'directory');
      if (there && there.type !== entry.type) {
        blocked.add(keyOf(entry.path));
        report.refused.push({ local: entry.local, reason: `main has a ${there.type} at ${there.path}` });
      } else if (ancestorsOf(keyOf(entry.path)).some((key) => blocked.has(key))) {
        report.refused.push({ local: entry.local, reason: 'its folder was refused' });
      } else if (
        there &&
        (entry.path === ROOT || (entry.local === source && !files) || (await isUnchanged(entry, there, checksum)))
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
        await upload(client, dataRoute(tree, ROOT, { branch, format: 'tar' }), changed, progress);
        break;
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        report.refused.push({ local: error.entry.local, reason: error.message });
        changed = changed.filter((entry) => entry !== error.entry);
      }
    }
    if (changed.length === 0) return;
    await client.call('proposals/create', { tree, branch, intent: `Import into ${destination}` });
    report.merges++;
    report.imported += changed.filter(({ type }) => type !== 'directory').length;
    report.bytes += changed.reduce((sum, { size }) => sum + size, 0);
  };

  let batch: LocalEntry[] = [];
  let bytes = 0;
  for (const found of scan(source, destination)) {
    if ('reason' in found) (found.litter ? report.skipped : report.refused).push(found);
    else if (batch.push(found) >= BATCH.entries || (bytes += found.size) >= BATCH.bytes) {
      await send(batch);
      [batch, bytes] = [[], 0];
    }
  }
  if (batch.length) await send(batch);
  return report;
}
