/** `nas export`: one commit's files into a local folder, each checked against its hash. It overwrites nothing unasked. */
import { randomUUID } from 'node:crypto';
import { createReadStream, lstatSync } from 'node:fs';
import { chmod, lutimes, mkdir, readlink, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import pMap from 'p-map';
import { dataRoute, type Client } from '../api/client.ts';
import type { Reply } from '../api/table.ts';
import { digest, writeHashed } from '../storage/files.ts';
import { progressBar } from './progress.ts';
import { withPass } from '../transfer/pass.ts';
import type { Refusal } from '../transfer/scan.ts';

type Remote = Reply<'files/list'>['entries'][number];

export interface ExportReport {
  exported: number;
  unchanged: number;
  bytes: number;
  refused: Refusal[];
}

export async function exportFolder(
  login: Client,
  from: string,
  into: string,
  options: { tree?: string; branch?: string; commit?: string; overwrite?: boolean },
): Promise<ExportReport> {
  const { branch = 'main', overwrite } = options;
  const { tree, role } = await login.call('leases/show', { tree: options.tree });
  const pinned =
    branch === 'main' &&
    role === 'operator' &&
    (await login.call('operator/trees/list')).trees.find((t) => t.tree === tree);
  const commit = options.commit ?? (pinned ? pinned.head : undefined);
  await using cleanUp = new AsyncDisposableStack();
  const client =
    role === 'operator' ? await withPass(cleanUp, login, { purpose: 'export', tree, branch, commit }) : login;
  const pages = async function* (path: string): AsyncGenerator<Remote[]> {
    for await (const { entries } of client.pages('files/list', { tree, branch, commit, path })) yield entries;
  };

  const total = { files: 0, bytes: 0 };
  const measure = async (path: string): Promise<void> => {
    for await (const entries of pages(path)) {
      for (const entry of entries) {
        if (entry.type === 'directory') await measure(entry.path);
        else [total.files, total.bytes] = [total.files + 1, total.bytes + entry.size];
      }
    }
  };
  await measure(from);
  using progress = progressBar('Exporting', total);
  const report: ExportReport = { exported: 0, unchanged: 0, bytes: 0, refused: [] };

  const stamp = async (local: string, { type, mode, mtime }: Remote): Promise<void> => {
    // A set-id bit from the box must not come alive on this computer.
    if (type !== 'symlink') await chmod(local, mode & (type === 'directory' ? 0o7777 : 0o1777));
    // Node cuts times to microseconds, so half of one keeps the millisecond exact.
    const seconds = String(Date.parse(mtime) / 1000 + 5e-7);
    await lutimes(local, seconds, seconds);
  };

  const fetchEntry = async (entry: Remote, local: string): Promise<void> => {
    const there = lstatSync(local, { throwIfNoEntry: false });
    const same = there?.isSymbolicLink()
      ? (await readlink(local)) === entry.target
      : there?.isFile() && there.size === entry.size && (await digest(createReadStream(local))).hash === entry.sha256;
    if (same) return void (report.unchanged++, progress.advance(1, entry.size));
    if (there && (!overwrite || there.isDirectory()))
      throw new Error('something else is there; --overwrite replaces a file');
    const partial = join(dirname(local), `.nas-${randomUUID()}`);
    try {
      if (entry.target !== undefined) await symlink(entry.target, partial);
      else {
        const { body } = await client.send(dataRoute(tree, entry.path, { branch, commit }));
        const counted = async function* (): AsyncGenerator<Uint8Array> {
          for await (const chunk of body ?? [])
            yield (progress.advance(0, (chunk as Uint8Array).length), chunk as Uint8Array);
        };
        if ((await writeHashed(partial, counted())).hash !== entry.sha256) throw new Error('it did not arrive intact');
      }
      await stamp(partial, entry);
      await rename(partial, local);
    } finally {
      await rm(partial, { force: true });
    }
    report.exported++;
    report.bytes += entry.size;
    progress.advance(1, 0);
  };

  const copyEntry = async (entry: Remote, folder: string): Promise<void> => {
    const local = join(folder, entry.name);
    try {
      if (entry.name.includes(sep) || ['.', '..'].includes(entry.name))
        throw new Error('this computer cannot hold that name');
      if (entry.type !== 'directory') return await fetchEntry(entry, local);
      // Only a real folder is entered: a link of the same name could lead anywhere.
      if (!lstatSync(local, { throwIfNoEntry: false })?.isDirectory()) await mkdir(local);
      await copyFolder(entry.path, local);
      await stamp(local, entry);
    } catch (error) {
      if (error instanceof TypeError) throw error;
      report.refused.push({ local, reason: (error as Error).message });
    }
  };

  const copyFolder = async (path: string, folder: string): Promise<void> => {
    for await (const entries of pages(path)) {
      await pMap(
        entries.filter(({ type }) => type !== 'directory'),
        (entry) => copyEntry(entry, folder),
        { concurrency: 8 },
      );
      for (const entry of entries) if (entry.type === 'directory') await copyEntry(entry, folder);
    }
  };
  await mkdir(into, { recursive: true });
  await copyFolder(from, into);
  return report;
}
