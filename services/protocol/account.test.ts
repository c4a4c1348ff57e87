import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HOUR, scratch } from '../../test/support/box.ts';
import { Sessions } from '../core/access/sessions.ts';
import { Account, type Secrets } from './account.ts';
import { RecordFile } from '../keeper/record.ts';

function unclaimed() {
  const clock = { uptime: 0 };
  const file = join(scratch(), 'owner.json');
  const start = () =>
    new Account(new RecordFile<Secrets>(file, { failures: 0 }), { uptime: () => clock.uptime, openClaim: true });
  return { clock, file, start, owner: start() };
}

test('after 30 minutes a claim needs the set-up code, however it is typed', async () => {
  const { clock, owner, file } = unclaimed();
  clock.uptime = HOUR / 2;
  await expect(owner.claim('a long password', undefined)).rejects.toThrow(/set-up code/);
  await expect(owner.claim('short', owner.setupCode)).rejects.toThrow(/at least 8/);
  await owner.claim('contrase\u00f1a', ` ${owner.setupCode.toLowerCase().replace('-', ' ').replaceAll('0', 'o')} `);
  await owner.check('contrasen\u0303a');
  expect(readFileSync(file, 'utf8')).not.toContain('contrase');
});

test('of two claims at once, one wins', async () => {
  const { owner } = unclaimed();
  const outcomes = await Promise.allSettled(
    ['first password', 'second password'].map((each) => owner.claim(each, undefined)),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
});

test('wrong guesses are throttled, across a restart', async () => {
  const { clock, owner, start } = unclaimed();
  await owner.claim('a long password', undefined);
  for (let guess = 0; guess < 5; guess++) await expect(owner.check('wrong')).rejects.toMatchObject({ fault: 'denied' });
  const restarted = start();
  await expect(restarted.check('a long password')).rejects.toMatchObject({
    fault: 'throttled',
    details: { retry_after: 5 },
  });
  clock.uptime += 5000;
  await restarted.check('a long password');
});

test('a recovery code sets a new password, once', async () => {
  const { owner } = unclaimed();
  const code = await owner.claim('forgotten password', undefined);
  expect(await owner.recover(code, 'another password')).not.toBe(code);
  await owner.check('another password');
  await expect(owner.check('forgotten password')).rejects.toThrow(/wrong/);
  await expect(owner.recover(code, 'a third password')).rejects.toThrow(/wrong/);
});

test('a login lasts an hour', () => {
  let now = 0;
  const sessions = new Sessions({ wall: () => 0, monotonic: () => now });
  const { token } = sessions.open('login', 'owner');
  expect([sessions.holder('login', token), sessions.holder('login', 'other')]).toEqual(['owner', undefined]);
  now = HOUR;
  expect(sessions.holder('login', token)).toBeUndefined();
});
