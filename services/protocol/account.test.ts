import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TOTP } from 'otpauth';
import { expect, test } from 'vitest';
import { DAY, HOUR, scratch } from '../../test/support/box.ts';
import { Account, type Secrets } from './account.ts';
import { RecordFile } from '../keeper/record.ts';

const password = 'a long password';
const from = { id: '192.0.2.1', isKnown: false };
const signedIn = { id: 'a sign-in', isKnown: true };
const problem = (name) => ({ details: { problem: name } });

function unclaimed() {
  const clock = { uptime: 0, now: Date.UTC(2027, 0, 1) };
  const file = join(scratch(), 'owner.json');
  const settings = { uptime: () => clock.uptime, now: () => clock.now, openClaim: true };
  const start = () => new Account(new RecordFile<Secrets>(file, {}), settings);
  return { clock, file, start, owner: start() };
}

async function withFactor() {
  const made = unclaimed();
  const recoveryCode = await made.owner.claim(password, undefined, from);
  const secret = await made.owner.offerFactor(password, signedIn);
  const code = (shift = 0) => new TOTP({ secret }).generate({ timestamp: made.clock.now + shift });
  await made.owner.confirmFactor(code(), signedIn);
  made.clock.now += HOUR;
  return { ...made, code, recoveryCode };
}

test('after 30 minutes a claim needs the set-up code, however it is typed', async () => {
  const { clock, owner, file } = unclaimed();
  clock.uptime = HOUR / 2;
  await expect(owner.claim(password, undefined, from)).rejects.toThrow(/set-up code/);
  await expect(owner.claim('short', owner.setupCode, from)).rejects.toThrow(/at least 8/);
  const typed = ` ${owner.setupCode.toLowerCase().replace('-', ' ').replaceAll('0', 'o')} `;
  await owner.claim('contrase\u00f1a', typed, from);
  await owner.check('contrasen\u0303a', from);
  expect(readFileSync(file, 'utf8')).not.toContain('contrase');
});

test('of two claims at once, one wins', async () => {
  const { owner } = unclaimed();
  const outcomes = await Promise.allSettled(
    ['first password', 'second password'].map((each) => owner.claim(each, undefined, from)),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
});

test.each([
  ['password', (owner) => owner.check('wrong', from)],
  ['recovery code', (owner) => owner.recover('WRONG', password, from)],
  ['set-up code', (owner) => owner.claim(password, 'WRONG', from)],
])('wrong guesses at the %s are throttled, across a restart of the computer', async (secret, guess) => {
  const { clock, owner, start } = unclaimed();
  if (secret !== 'set-up code') await owner.claim(password, undefined, from);
  clock.uptime = DAY;
  for (let count = 0; count < 5; count++) await expect(guess(owner)).rejects.toMatchObject({ fault: 'denied' });
  clock.uptime = 1000;
  const restarted = start();
  await expect(guess(restarted)).rejects.toMatchObject({ fault: 'throttled', details: { retry_after: 5 } });
  clock.uptime += 5000;
  await expect(guess(restarted)).rejects.toMatchObject({ fault: 'denied' });
});

test('a recovery code sets a new password and takes the second factor away, once', async () => {
  const { owner, recoveryCode } = await withFactor();
  const { stamp } = owner;
  expect(await owner.recover(recoveryCode, 'another password', from)).not.toBe(recoveryCode);
  expect(owner.stamp).not.toBe(stamp);
  await owner.signIn('another password', undefined, from);
  await expect(owner.check(password, from)).rejects.toThrow(/wrong/);
  await expect(owner.recover(recoveryCode, 'a third password', from)).rejects.toThrow(/wrong/);
});

test("the console's code changes nothing until it is used, and then takes the second factor away", async () => {
  const { owner } = await withFactor();
  const code = await owner.replaceRecoveryCode();
  await expect(owner.signIn(password, undefined, from)).rejects.toMatchObject(problem('code_required'));
  await owner.recover(code, password, from);
  await owner.signIn(password, undefined, from);
});

test('a second factor is on only once a code has confirmed it, in time', async () => {
  const { owner, clock } = unclaimed();
  await owner.claim(password, undefined, from);
  await expect(owner.offerFactor('wrong', signedIn)).rejects.toMatchObject(problem('wrong_password'));
  const app = new TOTP({ secret: await owner.offerFactor(password, signedIn) });
  await expect(owner.confirmFactor('12345', signedIn)).rejects.toMatchObject(problem('wrong_code'));
  clock.uptime += HOUR;
  const late = owner.confirmFactor(app.generate({ timestamp: clock.now }), signedIn);
  await expect(late).rejects.toMatchObject(problem('no_factor_offered'));
  await owner.signIn(password, undefined, from);
});

test('a code works once, however it is typed, also at the same moment or after a restart', async () => {
  const { owner, code, start, clock } = await withFactor();
  const typed = ` ${code().slice(0, 3)}\u00a0${code().slice(3)} `;
  const outcomes = await Promise.allSettled([typed, code()].map((each) => owner.signIn(password, each, from)));
  expect(outcomes).toMatchObject([{ status: 'fulfilled' }, { reason: problem('used_code') }]);
  const restarted = start();
  for (const old of [code(), code(-30_000)])
    await expect(restarted.signIn(password, old, from)).rejects.toMatchObject(problem('used_code'));
  await restarted.signIn(password, code(30_000), from);
  await expect(restarted.signIn(password, code(HOUR), from)).rejects.toMatchObject({
    details: { problem: 'wrong_code', box_time: new Date(clock.now).toISOString() },
  });
});

test('the right password buys no more guesses at the code', async () => {
  const { owner, code } = await withFactor();
  for (let count = 0; count < 5; count++) {
    await expect(owner.signIn(password, undefined, from)).rejects.toMatchObject(problem('code_required'));
    await expect(owner.signIn(password, code(HOUR), from)).rejects.toMatchObject(problem('wrong_code'));
  }
  await expect(owner.signIn(password, code(), from)).rejects.toMatchObject({ fault: 'throttled' });
});

test("the keeper's file opens as it was released", async () => {
  const { file, start } = unclaimed();
  const cost = { N: 65536, r: 8, p: 1, maxmem: 134217728 };
  const released = {
    salt: '00112233445566778899aabbccddeeff',
    cost,
    hash: '38f047850767c8b2dc765c917b7cb83a0e46800956fe97d69ec900c466691f29',
  };
  writeFileSync(file, JSON.stringify({ failures: 2, password: released, recovery: released }));
  const owner = start();
  await owner.signIn(password, undefined, from);
  await expect(owner.signIn('wrong', undefined, from)).rejects.toMatchObject(problem('wrong_password'));
});
