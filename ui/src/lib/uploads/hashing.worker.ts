/** `crypto.subtle` is absent over plain HTTP, and takes a file only whole. */
import { createSHA256 } from 'hash-wasm';

const SLICE_BYTES = 4 * 2 ** 20;

async function hashOf(blob: Blob): Promise<string> {
  const hash = await createSHA256();
  for (let start = 0; start < blob.size; start += SLICE_BYTES)
    hash.update(new Uint8Array(await blob.slice(start, start + SLICE_BYTES).arrayBuffer()));
  return hash.digest();
}

self.onmessage = async ({ data: { id, blob } }: MessageEvent<{ id: number; blob: Blob }>) =>
  self.postMessage({ id, sha256: await hashOf(blob).catch(() => undefined) });
