import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../../../test/support/box.ts';
import { engineContract } from '../../../test/support/engine-contract.ts';
import { EmbeddedEngine } from './embedded-engine.ts';

engineContract((name, work) =>
  test(name, () => {
    const dir = scratch();
    return work(() => new EmbeddedEngine(dir));
  }),
);

test('bytes that nothing names leave the disk', async () => {
  const box = await startBox();
  const blobs = () =>
    readdirSync(join(box.data, 'store/blobs'), { recursive: true }).filter((name) => name.length > 60);
  const agent = await box.agent();
  for (let round = 0; round < 3; round++) await agent.put('/a.bin', randomBytes(100_000));
  expect(blobs()).toHaveLength(3);
  await agent.propose();
  await box.sweep();
  expect(blobs()).toHaveLength(1);
});
