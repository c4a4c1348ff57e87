import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { Care } from './care.ts';

test('a pool that resumes under a new keeper is not called missing before it is opened', () => {
  const pool = { state: 'suspended', isStarting: false };
  const raised = new Set();
  const alerts = { set: (_source, troubles) => troubles.forEach(({ kind }) => raised.add(kind)) };
  const care = new Care(join(scratch(), 'care.json'), pool, alerts);
  for (pool.state of ['suspended', 'missing', 'missing', 'online']) care.watch();
  expect([...raised]).toEqual(['pool_suspended']);
});
