import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withSettle } from './hung-nasd.ts';

test('a new nasd waits for the changes that an earlier one asked for, however they end', async () => {
  const [sealing, rolling] = [Promise.withResolvers(), Promise.withResolvers()];
  const handlers = withSettle({ seal: () => sealing.promise, rollback: () => rolling.promise });
  const [sealed, rolled] = [handlers.seal({}), handlers.rollback({}).catch((error) => error.message)];
  let isSettled = false;
  const settled = handlers.settle({}).then(() => (isSettled = true));

  rolling.reject(new Error('It failed.'));
  expect(await rolled).toBe('It failed.');
  await setImmediate();
  expect(isSettled).toBe(false);
  sealing.resolve();
  await Promise.all([sealed, settled]);
  await handlers.settle({});
});
