/** A bundle of the largest size, streamed with no length given, by both of its ways in. */
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, onTestFinished, vi } from 'vitest';
import { receiveBundle } from '../../../services/api/bundle.ts';
import { OWNER } from '../../../services/core/trust/trust.ts';
import { download } from '../../../services/keeper/system/updates.ts';
import { scratch } from '../../support/box.ts';
import { costly, MiB } from './trying.ts';

const upload = vi.hoisted(() => ({ file: '' }));
vi.mock('../../../services/protocol/verbs.ts', async (original) => ({
  ...(await original()),
  get UPLOADED_BUNDLE() {
    return upload.file;
  },
}));

const MOST = 1280 * MiB;

function* zeros(size) {
  const chunk = Buffer.alloc(MiB);
  for (let left = size; left > 0; left -= MiB) yield chunk.subarray(0, left);
}

costly('An update bundle: uploaded', async () => {
  const dir = scratch();
  upload.file = join(dir, 'update.raucb');
  const call = { caller: { id: OWNER }, system: { status: () => ({ appliance: true }) } };
  expect(await receiveBundle(call, 0, zeros(MOST))).toEqual({ size: MOST });
  expect(statSync(upload.file).size).toBe(MOST);
  await expect(receiveBundle(call, 0, zeros(MOST + 1))).rejects.toMatchObject({ code: 'too_large' });
  expect(readdirSync(dir)).toEqual([]);
});

costly('An update bundle: downloaded', async () => {
  const server = createServer(({ url }, response) => Readable.from(zeros(Number(url.slice(1)))).pipe(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const file = join(scratch(), 'update.raucb');
  const fetched = (size) => download(`http://127.0.0.1:${server.address().port}/${size}`, file, () => undefined);
  await fetched(MOST);
  expect(statSync(file).size).toBe(MOST);
  await expect(fetched(MOST + 1)).rejects.toThrow('too large to be an update');
});
