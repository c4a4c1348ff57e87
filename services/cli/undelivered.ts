/** What the box will never have, kept for the person: a whole file, or the changes to one that the mount never fetched. */
import { constants, createReadStream, createWriteStream } from 'node:fs';
import { chmod, copyFile, mkdir, open, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { ByteReader } from '../core/base/byte-reader.ts';
import { LIMITS } from '../core/base/limits.ts';
import { patchOf, requireSound } from '../core/features/mounts/ranges.ts';
import { digest } from '../storage/files.ts';
import { applyPatch } from '../storage/revision.ts';
import type { Parcel } from '../gateways/mount/outbox.ts';

/** One line of JSON, and then the bytes of each range. */
const SUFFIX = '.nas-patch';
const count = z.int().min(0);
const header = z.object({ size: count, base: z.hash('sha256'), kept: count, ranges: z.array(z.tuple([count, count])) });

/** Writes a parcel's bytes at or beside `file`, and says where they are. */
export async function keepUndelivered({ step, content }: Parcel, file: string): Promise<string> {
  if (!content || step.type !== 'file') return '';
  await mkdir(dirname(file), { recursive: true });
  const { size, patch } = step;
  if (Buffer.isBuffer(content) || !patch || content.missing().length === 0) {
    await pipeline(Buffer.isBuffer(content) ? [content] : content.chunks(), createWriteStream(file));
    return `Its bytes are in ${file}`;
  }
  await pipeline(
    async function* () {
      yield `${JSON.stringify({ size, ...patch })}\n`;
      yield* content.chunks(patch.ranges);
    },
    createWriteStream(file + SUFFIX),
  );
  return `"nas apply-patch PATCH FILE" makes it of a copy of the file as it was, and the patch ${file}${SUFFIX}`;
}

/** Writes the file beside its patch, and gives its name. `earlier` is only read. */
export async function applyKeptPatch(patchFile: string, earlier: string, force: boolean): Promise<string> {
  const damaged = (): Error => new Error(`${patchFile} is not a whole patch that a mount kept.`);
  if (!patchFile.endsWith(SUFFIX)) throw new Error(`${patchFile} is not a patch, whose name ends in ${SUFFIX}.`);
  await using source = await open(patchFile);
  const body = new ByteReader(source.createReadStream({ autoClose: false }), damaged);
  const line = await body.line(LIMITS.bodyBytes);
  const { size, ...changes } = await Promise.try(() => header.parse(JSON.parse(String(line)))).catch(() => {
    throw damaged();
  });
  requireSound(changes, size);
  if (!force && (await digest(createReadStream(earlier))).hash !== changes.base) {
    throw new Error(
      `${earlier} is not the version that was changed, whose SHA-256 is ${changes.base}. Export that one, or add --force.`,
    );
  }
  if (!force && changes.kept > (await stat(earlier)).size) throw damaged();
  const file = patchFile.slice(0, -SUFFIX.length);
  await copyFile(earlier, file, constants.COPYFILE_EXCL);
  try {
    await chmod(file, 0o600);
    await applyPatch(file, patchOf(changes, size, body));
    if (await body.hasMore()) throw damaged();
  } catch (error) {
    await rm(file);
    throw error;
  }
  return file;
}
