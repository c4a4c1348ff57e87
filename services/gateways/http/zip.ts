/** /zip/TREE/PATH: a folder, or a selection that files/zip has named, as one stream. */
import { Readable, type PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import { TZDate } from '@date-fns/tz';
import type { FastifyInstance } from 'fastify';
import { ZipFile } from 'yazl';
import { z } from 'zod';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { timeZone } from '../../api/operations/folders.ts';
import { nameOf, parsePath } from '../../core/base/paths.ts';
import { bytesOf, commonFolder, eachIn, packedName, type Selection } from '../../core/view/packing.ts';
import type { Reader } from '../../core/view/reader.ts';

const TYPE_BITS = { file: 0o100000, directory: 0o040000, symlink: 0o120000 };

const query = z.object({
  branch: field.branch,
  commit: field.id.optional(),
  time_zone: timeZone,
  selection: field.id.optional(),
});

/** One file is open at a time. Nothing is compressed: photos and videos would not shrink, and a small box is slow at it. */
async function pack(zip: ZipFile, reader: Reader, selection: Selection, signal: AbortSignal): Promise<void> {
  const folder = commonFolder(selection.paths);
  // The archive keeps each entry's callback to its end, so they share one that holds no finished stream.
  let current: Readable;
  const supply = (take: (error: null, stream: Readable) => void): void => take(null, current);
  await eachIn(reader, selection, async (entry) => {
    signal.throwIfAborted();
    const { type, size, target } = entry;
    const name = packedName(entry, folder);
    const attributes = {
      mtime: new TZDate(entry.mtime, selection.time_zone),
      mode: TYPE_BITS[type] | (entry.mode & 0o777),
    };
    if (type === 'directory') return zip.addEmptyDirectory(name, attributes);
    const bytes = type === 'file' ? bytesOf(reader, entry, selection.commit) : [Buffer.from(target ?? '')];
    current = Readable.from(bytes, { objectMode: false, signal });
    zip.addReadStreamLazy(name, { ...attributes, size, compress: false }, supply);
    await finished(current);
  });
  zip.end();
}

function attachment(name: string): string {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename*=UTF-8''${encoded}.zip`;
}

export function zipRoutes(app: FastifyInstance): void {
  app.get('/zip/:tree/*', { exposeHeadRoute: false }, async ({ call, params, query: given }, reply) => {
    const { tree, '*': path = '' } = params as { tree: string; '*'?: string };
    call.admit();
    call.tree = tree;
    const { downloads, mainline } = call.box;
    const { selection: id, ...source } = parseInput(query, given);
    const asked = id ? downloads.find(call.lease, id) : { ...source, paths: [parsePath(`/${path}`)] };
    const reader = await call.reader(asked.branch);
    // Main is sent as it is now, whatever merges meanwhile.
    const selection = { ...asked, commit: asked.commit ?? (reader.branch ? undefined : mainline.head(tree).id) };
    if (!id) await downloads.weigh(reader, selection);

    const zip = new ZipFile();
    const output = zip.outputStream as PassThrough;
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort());
    // The connection is cut, and the archive has no directory, so neither a browser nor unzip takes it for whole.
    const fail = (error: Error): void => void output.destroy(error);
    zip.on('error', fail);
    pack(zip, reader, selection, gone.signal).catch(fail);
    const [only] = selection.paths.length === 1 ? selection.paths : [];
    const name = nameOf(only ?? commonFolder(selection.paths)) || tree;
    return reply.type('application/zip').header('content-disposition', attachment(name)).send(output);
  });
}
