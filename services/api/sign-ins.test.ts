import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { DAY, HOUR, scratch, startBox } from '../../test/support/box.ts';
import { cli } from '../../test/support/cli.ts';
import { addSecondFactor } from '../../test/support/second-factor.ts';
import { Ledger } from '../core/ledger/ledger.ts';
import { Sessions } from '../core/access/sessions.ts';

const password = 'correct horse battery';
const FIREFOX = 'Mozilla/5.0 (Android 14; Mobile; rv:130.0) Gecko/130.0 Firefox/130.0';

async function household(settings) {
  const box = await startBox({ keepsPort: true, files: { '/ana/a': 'a' }, ...settings });
  const { recovery_code } = await box.owner.call('operator/system/first_password', { new_password: password });
  await box.owner.call('operator/people/add', { name: 'Ana', folders: ['/ana'], new_password: password });
  const logIn = async () => box.as((await box.as().call('system/login', { password })).token);
  // A cookie is named for its port, and `fetch` takes a moment to notice that its connections to that have closed.
  const restart = async (meanwhile) => {
    await box.restart(meanwhile);
    await vi.waitFor(() => box.as().call('box/status'), 10_000);
  };
  return { ...box, logIn, restart, recovery_code };
}

const isIn = (user) =>
  user.call('operator/session/list').then(
    () => true,
    (error) => (expect(error.body?.code, error.message).toBe('unauthenticated'), false),
  );
const whoIsIn = (...users) => Promise.all(users.map(isIn));

/** Signs in with a browser's cookies. */
async function knock(box, body, cookie = '') {
  const response = await fetch(`${box.url()}/v1/session/open`, {
    method: 'POST',
    headers: { cookie, 'user-agent': FIREFOX },
    body: JSON.stringify(body),
  });
  const cookies = response.headers.getSetCookie().map((each) => each.split(';')[0]);
  return { problem: (await response.json()).error?.details.problem, cookies };
}

describe('sign-ins', () => {
  test('each person sees their own, and ends one or all the others', async () => {
    const box = await household();
    const [here, login, ana] = [
      await box.signIn({ password }),
      await box.logIn(),
      await box.signIn({ name: 'ana', password }),
    ];
    await knock(box, { password });
    const { sign_ins } = await here.call('operator/session/list');
    expect(sign_ins).toMatchObject([
      { kind: 'browser', current: true, address: '127.0.0.1' },
      { kind: 'browser', current: false, program: 'Firefox', system: 'Android' },
      { kind: 'cli', current: false },
    ]);
    const { sign_in_id } = sign_ins[2];
    expect((await ana.call('operator/session/list')).sign_ins).toHaveLength(1);
    await ana.fails('operator/session/end', { sign_in_id }, 'not_found');
    await here.fails('operator/session/end', {}, 'invalid_request');
    await here.call('operator/session/end', { sign_in_id });
    expect(await isIn(login)).toBe(false);

    const { link } = await here.call('operator/session/link');
    expect(await here.call('operator/session/end', { others: true })).toEqual({ ended: 1 });
    await box.as().fails('session/open', { link_code: link.split('/').at(-1) }, 'forbidden');
    expect(await whoIsIn(here, ana)).toEqual([true, true]);
  });

  test('ending one cuts off its download, and the call whose body it was holding back', async () => {
    const box = await household();
    await box.byOwner((on) => box.owner.put('/large', Buffer.alloc(48 * 2 ** 20), on));
    const login = await box.logIn();
    const headers = { ...login.client.headers, expect: '100-continue' };
    const held = httpRequest(`${box.url()}/v1/operator/trees/create`, { method: 'POST', headers });
    held.flushHeaders();
    await once(held, 'continue');
    const download = await login.client.send('/data/home/large');

    await box.owner.call('operator/session/end', { others: true });
    await expect(download.arrayBuffer()).rejects.toThrow('terminated');
    const [response] = await once(held.end('{"name":"late"}'), 'response');
    expect((await json(response)).error.code).toBe('unauthenticated');
  });

  test('a restart keeps them, as hashes, and revives none that was ended', async () => {
    const box = await household();
    const users = [await box.signIn({ password }), await box.logIn(), await box.signIn({ name: 'ana', password })];
    const gone = await box.signIn({ password });
    await gone.call('operator/session/close');
    await box.restart();
    expect(await whoIsIn(...users, gone)).toEqual([true, true, true, false]);
    const stored = readFileSync(join(box.data, 'sign-ins.json'), 'utf8');
    for (const { token, headers } of users) expect(stored).not.toContain(token ?? headers.cookie.split('=')[1]);

    await box.restart(() => writeFileSync(join(box.data, 'sign-ins.json'), stored.slice(0, 99)));
    expect(await whoIsIn(...users, await box.logIn())).toEqual([false, false, false, true]);
  });

  test('no clock makes one last longer, or brings it back', async () => {
    const box = await household();
    const [browser, login] = [await box.signIn({ password }), await box.logIn()];
    for (const expected of [true, false]) {
      await box.wait(0.6 * HOUR);
      await box.restart(() => box.setClock(-365 * DAY));
      expect(await whoIsIn(browser, login)).toEqual([true, expected]);
    }
    await box.restart(() => box.setClock(2 * 365 * DAY + 15 * DAY));
    expect(await isIn(browser)).toBe(false);
    await box.restart(() => box.setClock(-15 * DAY));
    expect(await isIn(browser)).toBe(false);
  });

  test('a password that was set while the server was down ends them, and so does a new operator token', async () => {
    const box = await household();
    const [owner, ana] = [await box.signIn({ password }), await box.signIn({ name: 'ana', password })];
    await box.restart(async () => {
      const ledger = await Ledger.open(join(box.data, 'ledger.db'));
      ledger.setSetting('account ana', ledger.setting('account owner'));
      ledger.close();
    });
    expect(await whoIsIn(owner, ana)).toEqual([true, false]);
    await box.restart(() => rmSync(join(box.data, 'operator.token')));
    expect(await isIn(owner)).toBe(false);
  });

  test('a ledger from before a password was changed revives none', async () => {
    const box = await household();
    const [ledger, copy] = [join(box.data, 'ledger.db'), join(scratch(), 'ledger.db')];
    const [thief, ana] = [await box.signIn({ name: 'ana', password }), await box.signIn({ name: 'ana', password })];
    await box.restart(() => cpSync(ledger, copy));
    await ana.call('operator/people/password', { password, new_password: 'a newer password' });
    await box.restart();
    expect(await whoIsIn(thief, ana)).toEqual([false, true]);
    await box.restart(() => cpSync(copy, ledger));
    expect(await whoIsIn(thief, ana)).toEqual([false, false]);
  });

  test('one waits while its account cannot be read, and a person has at most 50 of a kind', () => {
    let stamp = 'first';
    const sessions = new Sessions({ stampOf: () => stamp });
    const [oldest, next] = Array.from({ length: 51 }, () => sessions.open('browser', 'ana').token);
    expect([sessions.holder('browser', oldest), sessions.of('ana', ['browser']).length]).toEqual([undefined, 50]);
    const holders = [undefined, 'first', 'second', 'first'].map((each) => {
      stamp = each;
      sessions.tend();
      return sessions.holder('browser', next);
    });
    expect(holders).toEqual([undefined, 'ana', undefined, undefined]);
  });

  test('names work as people type them, and one that nobody has is refused as a wrong password is', async () => {
    const box = await household();
    await box.owner.call('operator/people/add', { name: 'José María', folders: ['/ana'], new_password: password });
    for (const name of [' JOSE\u0301  Mari\u0301a ', ' Owner', ' '])
      expect((await knock(box, { name, password })).problem).toBeUndefined();
    const refusals = ['ana', 'nobody', 'a@b'].map((name) => knock(box, { name, password: 'wrong' }));
    expect((await Promise.all(refusals)).map(({ problem }) => problem)).toEqual([
      'wrong_name_or_password',
      'wrong_name_or_password',
      'not_a_sign_in_name',
    ]);
  });

  test("guesses at a name wait as long whether or not it is a member's, also after a restart", async () => {
    const box = await household();
    const guess = async (name) => (await knock(box, { name, password: 'wrong' })).problem;
    const each = () => Promise.all(['ana', 'bob'].map(guess));
    for (let count = 0; count < 9; count++) {
      await box.wait(60_000);
      expect(await each()).toEqual(['wrong_name_or_password', 'wrong_name_or_password']);
    }
    await box.restart();
    expect(await each()).toEqual(['too_many_guesses', 'too_many_guesses']);
    expect(await guess('carl')).toBe('wrong_name_or_password');
  });

  test("an address's wrong guesses hold up neither a browser that has signed in there, nor a sign-in's prompts", async () => {
    const box = await household();
    const [, mark] = (await knock(box, { password })).cookies;
    const [, anasMark] = (await knock(box, { name: 'ana', password })).cookies;
    const [login, stolen] = [await box.logIn(), await box.logIn()];
    await box.restart();
    // The ninth earns a wait of over a minute.
    for (let count = 0; count < 9; count++) {
      await box.wait(60_000);
      await box.as().fails('system/login', { password: 'wrong' }, 'forbidden');
      await stolen.fails('operator/session/link', { password: 'wrong' }, 'forbidden');
    }
    await stolen.fails('operator/session/link', { password }, 'rate_limited');
    for (const cookie of ['', anasMark])
      expect((await knock(box, { password }, cookie)).problem).toBe('too_many_guesses');
    expect((await knock(box, { password }, mark)).problem).toBeUndefined();
    expect((await knock(box, { name: 'ana', password })).problem).toBeUndefined();
    await login.call('operator/session/link', { password });
  });
});

describe('a second factor', () => {
  const dav = (box, name) =>
    fetch(`${box.url()}/dav/`, {
      method: 'PROPFIND',
      headers: { authorization: `Basic ${btoa(`${name}:${password}`)}`, depth: '0' },
    });

  test('every way in by a password asks for it, and turning it on ends the other sign-ins', async () => {
    const box = await household();
    const [here, login] = [await box.signIn({ password }), await box.logIn()];
    expect((await dav(box, 'owner')).status).toBe(207);
    const code = await addSecondFactor(here, password);
    await box.restart();
    expect(await whoIsIn(here, login)).toEqual([true, false]);
    for (const route of ['session/open', 'system/login'])
      expect((await box.as().fails(route, { password }, 'forbidden')).details.secret_required).toBe('one_time_code');
    const refused = await dav(box, 'owner');
    expect([refused.status, await refused.text()]).toEqual([401, expect.stringContaining('second factor')]);
    const one_time_code = code();
    await box.as().call('system/login', { password, one_time_code });
    expect((await knock(box, { password, one_time_code })).problem).toBe('used_code');

    await here.fails('operator/second_factor/remove', { password: 'wrong' }, 'forbidden');
    await here.call('operator/second_factor/remove', { password });
    await box.logIn();
  });

  test('nas login asks for it, and is listed by name', async () => {
    const box = await household();
    const code = await addSecondFactor(box.owner, password);
    const input = `${password}\n${code().replace(/^.../, '$& ')}\n`;
    const env = { NAS_URL: box.url(), XDG_STATE_HOME: scratch() };
    const { stderr } = await cli().run(['login'], { input, env, reject: true });
    expect(stderr).toContain('authenticator app');
    expect((await cli().run(['session', 'list'], { env, reject: true })).stdout).toMatch(/cli +nas +\w+ +127\.0\.0\.1/);
  });

  test('the recovery code, the token file and, for a member, the owner each take it away', async () => {
    const box = await household();
    const { recovery_code } = await box.owner.call('operator/system/recovery_code', { password });
    await box.as().fails('system/recover', { recovery_code: box.recovery_code, new_password: password }, 'forbidden');
    await addSecondFactor(box.owner, password);
    await box.as().call('system/recover', { recovery_code, new_password: password });
    await addSecondFactor(await box.logIn(), password);
    await box.owner.call('operator/system/first_password', { new_password: password });
    const owner = await box.signIn({ password });

    const ana = await box.signIn({ name: 'ana', password });
    await addSecondFactor(ana, password);
    expect(await ana.call('operator/second_factor/show')).toEqual({ enabled: true });
    await box.owner.call('operator/people/edit', { name: 'ana', new_password: password });
    expect(await owner.call('operator/second_factor/show')).toEqual({ enabled: false, members: ['ana'] });
    await owner.fails('operator/second_factor/reset', { name: 'ana' }, 'forbidden');
    await owner.call('operator/second_factor/reset', { name: 'Ana', password });
    await box.signIn({ name: 'ana', password });
  });

  test('its key and codes are in no record but the account', async () => {
    const box = await household();
    const { key, uri } = await box.owner.call('operator/second_factor/begin', { password, idempotency_key: 'a' });
    expect(uri).toMatch(new RegExp(`^otpauth://totp/home-box:owner\\?.*secret=${key}`));
    const refused = { one_time_code: 'abcxyz', idempotency_key: 'b' };
    await box.owner.fails('operator/second_factor/confirm', refused, 'forbidden');
    expect(box.core().ledger.all('SELECT * FROM idempotency')).toEqual([]);
    const log = JSON.stringify(await box.owner.call('operator/audit/list'));
    for (const secret of [key, 'abcxyz', password]) expect(log).not.toContain(secret);
  });
});
