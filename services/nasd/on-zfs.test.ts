import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { startLockedBox } from '../../test/support/locked-box.ts';
import { addSecondFactor } from '../../test/support/second-factor.ts';

const password = 'correct horse battery';

async function claimed() {
  const box = await startLockedBox();
  const { token, recovery_code } = await box.as().call('system/claim', { password, code: box.account.setupCode });
  return { box, owner: box.as(token), recovery_code };
}

test("with the pool locked, the owner's sign-in and second factor outlast a restart, and recovery ends both", async () => {
  const { box, owner, recovery_code } = await claimed();
  const code = await addSecondFactor(owner, password);
  await box.restart();
  expect(await owner.call('operator/second_factor/show')).toEqual({ enabled: true });
  expect((await box.as().fails('system/login', { password }, 'forbidden')).details.problem).toBe('code_required');
  await box.as().call('system/login', { password, one_time_code: code() });

  const recovered = box.as((await box.as().call('system/recover', { recovery_code, new_password: password })).token);
  await owner.fails('operator/session/list', {}, 'unauthenticated');
  expect(await recovered.call('operator/second_factor/show')).toEqual({ enabled: false });
});

test('a change of password spares the sign-in that makes it, and one made while nasd is down spares none', async () => {
  const { box, owner } = await claimed();
  const other = box.as((await box.as().call('system/login', { password })).token);
  await owner.call('operator/people/password', { password, new_password: 'another password' });
  await box.restart();
  await other.fails('operator/session/list', {}, 'unauthenticated');
  await owner.call('operator/session/list');
  await box.restart(async () =>
    box.account.recover(await box.account.replaceRecoveryCode(), password, { id: '', isKnown: false }),
  );
  await owner.fails('operator/session/list', {}, 'unauthenticated');
});

test('the keeper counts a wrong password against the sign-in that gave it', async () => {
  const { box, owner } = await claimed();
  const stolen = box.as((await box.as().call('system/login', { password })).token);
  const guesses = Array.from({ length: 8 }, () =>
    stolen.call('operator/system/forget_pool', { password: 'wrong' }).catch((error) => error.body.code),
  );
  expect((await Promise.all(guesses)).filter((code) => code === 'rate_limited')).toHaveLength(3);
  await owner.call('operator/system/forget_pool', { password });
  await box.as().call('system/login', { password });
});

test("nasd answers systemd's watchdog as soon as it has loaded, and not only half a minute later", async () => {
  const dir = scratch();
  writeFileSync(join(dir, 'systemd-notify'), `#!/bin/sh\necho "$@" >${dir}/said\n`, { mode: 0o755 });
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`).stubEnv('NOTIFY_SOCKET', join(dir, 'socket'));
  onTestFinished(() => vi.unstubAllEnvs());
  await startLockedBox();
  await expect.poll(() => readFileSync(join(dir, 'said'), 'utf8')).toBe('WATCHDOG=1\n');
});
