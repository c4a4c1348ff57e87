import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { NasError } from '../core/base/errors.ts';
import { OWNER } from '../core/trust/trust.ts';
import { MOST_BUNDLE_BYTES, UPLOADED_BUNDLE } from '../protocol/verbs.ts';
import type { Call } from './call.ts';

let receiving = false;

/** Keeps an uploaded update for the keeper, which alone judges it. */
export async function receiveBundle(
  call: Call,
  size: number,
  chunks: AsyncIterable<Buffer>,
): Promise<{ size: number }> {
  if (call.caller.id !== OWNER)
    throw new NasError('forbidden', "Only the box's owner may do this.", { problem: 'owner_only' });
  if (!call.system.status().appliance)
    throw new NasError('invalid_request', 'Only the appliance takes update bundles.', { problem: 'needs_appliance' });
  if (receiving)
    throw new NasError('already_exists', 'Another update is being uploaded.', { problem: 'update_uploading' });
  const check = (bytes: number): void => {
    if (bytes > MOST_BUNDLE_BYTES)
      throw new NasError('too_large', `An update holds at most ${MOST_BUNDLE_BYTES} bytes.`, {
        problem: 'update_too_large',
        limit_bytes: MOST_BUNDLE_BYTES,
      });
  };
  check(size);
  const partial = `${UPLOADED_BUNDLE}.new`;
  let done = 0;
  receiving = true;
  try {
    await rm(UPLOADED_BUNDLE, { force: true });
    await pipeline(
      async function* () {
        for await (const chunk of chunks) yield (check((done += chunk.length)), chunk);
      },
      createWriteStream(partial, { mode: 0o600 }),
    );
    await rename(partial, UPLOADED_BUNDLE);
    return { size: done };
  } finally {
    await rm(partial, { force: true });
    receiving = false;
  }
}
