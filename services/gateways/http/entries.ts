/** `format=entries`: for each entry a line of JSON, and after a file's line its bytes. A small file costs a fraction of what it does in tar. */
import { z } from 'zod';
import { parseInput } from '../../api/operation.ts';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { parsePath, type TreePath } from '../../core/base/paths.ts';
import type { Item } from '../../core/view/editor.ts';

/** A path and a target, with every byte escaped. */
const LINE_BYTES = 16 * LIMITS.pathBytes;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

const common = {
  path: z.string(),
  mode: z.int().min(0).max(0o7777).optional(),
  mtime: z.int().min(-8.64e15).max(8.64e15).optional(),
};
const target = z
  .string()
  .refine(
    (text) => text && text.isWellFormed() && !text.includes('\0') && Buffer.byteLength(text) <= LIMITS.pathBytes,
    'it is no usable target of a link',
  );
const heading = z.discriminatedUnion('type', [
  z.object({ ...common, type: z.literal('file'), size: z.int().min(0) }),
  z.object({ ...common, type: z.literal('directory') }),
  z.object({ ...common, type: z.literal('symlink'), target }),
]);

function jsonOf(line: Buffer): unknown {
  try {
    return JSON.parse(UTF8.decode(line));
  } catch {
    throw invalid('body', "an entry's line is not JSON in UTF-8.");
  }
}

/** As things to store under `folder`. A file's bytes must be taken before the next entry is. */
export async function* entryItems(chunks: AsyncIterable<Buffer>, folder: TreePath): AsyncGenerator<Item> {
  const body = new ByteReader(chunks, () => invalid('body', 'it ends in the middle of an entry.'));
  for (let count = 1; await body.hasMore(); count++) {
    if (count > LIMITS.archiveEntries)
      throw new NasError('too_large', `A stream holds at most ${LIMITS.archiveEntries} entries. Send several.`);
    const line = await body.line(LINE_BYTES);
    if (!line) throw new NasError('too_large', `An entry's line holds at most ${LINE_BYTES} bytes.`);
    const entry = parseInput(heading, jsonOf(line));
    const path = parsePath(`${folder}/${entry.path}`, `entry ${entry.path.slice(0, 200)}`);
    yield entry.type === 'file' ? { ...entry, path, bytes: body.take(entry.size) } : { ...entry, path };
  }
}
