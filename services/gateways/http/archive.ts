import type { Readable } from 'node:stream';
import tar from 'tar-stream';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { parsePath, type TreePath } from '../../core/base/paths.ts';
import type { Item } from '../../core/view/editor.ts';

function damaged(error: unknown): unknown {
  return error instanceof NasError
    ? error
    : invalid('body', `it is not a whole tar archive (${(error as Error).message}).`);
}

async function* guarded<Value>(values: AsyncIterable<Value>): AsyncGenerator<Value> {
  try {
    yield* values;
  } catch (error) {
    throw damaged(error);
  }
}

/** The entries of a tar stream, as things to store under `folder`. */
export async function* archiveItems(body: Readable, folder: TreePath): AsyncGenerator<Item> {
  const extract = tar.extract();
  body.once('error', (error) => extract.destroy(error)).pipe(extract as unknown as NodeJS.WritableStream);
  let count = 0;
  for await (const entry of guarded(extract)) {
    const { name, type, size, linkname, pax } = entry.header;
    if (++count > LIMITS.archiveEntries) {
      throw new NasError('too_large', `An archive holds at most ${LIMITS.archiveEntries} entries. Send several.`);
    }
    const path = parsePath(`${folder}/${name}`, `archive entry ${name.slice(0, 200)}`);
    const seconds = Number((pax as { mtime?: string } | null)?.mtime);
    const mtime = new Date(Number.isNaN(seconds) ? entry.header.mtime : Math.round(seconds * 1000)).getTime();
    const attributes = { path, mode: entry.header.mode & 0o7777, mtime: Number.isNaN(mtime) ? undefined : mtime };
    if (type === 'file') yield { ...attributes, type, size, bytes: guarded(entry as AsyncIterable<Uint8Array>) };
    else if (type === 'directory') yield { ...attributes, type };
    else if (type !== 'symlink')
      throw invalid('body', `${path} is a ${type === 'link' ? 'hard link' : type}, which the box does not store.`);
    else if (!linkname || Buffer.byteLength(linkname) > LIMITS.pathBytes)
      throw invalid('body', `the link ${path} has no usable target.`);
    else yield { ...attributes, type, target: linkname };
    entry.resume();
  }
}
