/** A new version of a file, made from a copy of an earlier one, for both engines. */
import { once } from 'node:events';
import { open, rm } from 'node:fs/promises';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Patch, Revision, Staged } from './engine.ts';
import { digest, readQuietly, type Digest } from './files.ts';

const HASHER = new URL(`./hasher${extname(import.meta.filename)}`, import.meta.url);
/** Up to this size, hashing a file in slices costs less than starting a thread for it. */
const IN_SLICES_BYTES = 16 * 2 ** 20;

async function digestOf(file: string, size: number): Promise<Digest> {
  if (size <= IN_SLICES_BYTES) return digest(await readQuietly(file));
  const hasher = new Worker(HASHER, { name: 'hasher', workerData: file, execArgv: [] });
  return (await once(hasher, 'message'))[0] as Digest;
}

export async function applyPatch(file: string, { kept, size, writes }: Patch): Promise<void> {
  await using handle = await open(file, 'r+');
  await handle.truncate(kept);
  await handle.truncate(size);
  for await (const { start, bytes } of writes)
    for (let at = 0; at < bytes.length;)
      at += (await handle.write(bytes, at, bytes.length - at, start + at)).bytesWritten;
}

/** `make` creates `file`, and `adopt` takes it over once it is changed. A failure leaves nothing behind. */
export async function revisionIn(
  file: string,
  make: () => Promise<void>,
  adopt: (found: Digest) => Promise<Staged> | Staged,
): Promise<Revision> {
  let isAdopted = false;
  let size = 0;
  const discard = async (): Promise<void> => {
    if (!isAdopted) await rm(file, { force: true });
  };
  try {
    await make();
  } catch (error) {
    await discard();
    throw error;
  }
  return {
    apply(patch) {
      size = patch.size;
      return applyPatch(file, patch);
    },
    async stage() {
      const staged = await adopt(await digestOf(file, size));
      isAdopted = true;
      return staged;
    },
    [Symbol.asyncDispose]: discard,
  };
}
