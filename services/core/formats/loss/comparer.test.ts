import { expect, test } from 'vitest';
import { sha256 } from '../../base/ids.ts';
import { Comparer } from './comparer.ts';

test('a small version that is remembered keeps no memory but its own', async () => {
  const comparer = new Comparer(undefined);
  const bytes = Buffer.alloc(8192, 'a line\n').subarray(7, 14);
  comparer.expect(bytes);
  const kept = await comparer.load({ hash: sha256(bytes) }, undefined);
  expect(kept.toString()).toBe('a line\n');
  expect(kept.buffer.byteLength).toBe(7);
});
