/** Through nasd and the keeper's socket to a real SMTP server, with the pool locked. */
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cli } from '../../../test/support/cli.ts';
import { startLockedBox } from '../../../test/support/locked-box.ts';
import { mailServer, password, startWatchedBox } from '../../../test/support/watched-box.ts';
import { recipients, server } from '../../api/operations/reaching.ts';
import { ALERT_KINDS } from '../../protocol/verbs.ts';
import { compose } from './wording.ts';

vi.setConfig({ testTimeout: 240_000 });

const login = { user: 'ana@example.org', password: 'añil y "sal" 99' };
const worn = { kind: 'disk_worn', subject: 'WD <b>{x}</b>\r\nBcc: eve@example.org', message: 'It is worn.' };
const patiently = (check) => expect.poll(check, { timeout: 120_000 });

test.each(['starttls', 'tls'])('over %s, an alert is mailed in the language of the owner', async (security) => {
  const [box, smtp] = await Promise.all([startWatchedBox(), mailServer({ security, login })]);
  const shown = await box.owner.call('operator/mail/set', { ...smtp.settings(), language: 'es', password });
  expect(shown).toEqual({
    enabled: true,
    to: ['ana@example.org'],
    from: login.user,
    server: '127.0.0.1',
    port: smtp.port,
    security,
    user: login.user,
    language: 'es',
  });
  expect(statSync(join(box.state, 'mail.json')).mode & 0o077).toBe(0);
  box.alerts.set('smart', [worn]);
  await patiently(() => smtp.mails.length).toBe(2);
  expect(smtp.logins).toEqual(Array(2).fill({ ...login, encrypted: true }));
  expect(smtp.mails).toMatchObject([
    { subject: 'home-box: El correo funciona', from: { name: 'home-box', address: login.user } },
    { recipients: ['ana@example.org'], encrypted: true },
  ]);
  expect(smtp.mails[1].text).toMatch(
    /^El disco WD <b>\{x\}<\/b> {2}Bcc: eve@example\.org da señales de avería\. Sustitúyelo pronto\.\nDesde el \d+ de \w+ de \d{4}.* CES?T\.\n\nLa sala/,
  );
});

test('no password goes to a server that does not encrypt', async () => {
  const [box, smtp] = await Promise.all([startWatchedBox(), mailServer({ login })]);
  for (const [security, problem] of [
    [undefined, 'mail_security'],
    ['tls', 'mail_security'],
    ['none', 'mail_in_the_clear'],
  ]) {
    const { details } = await box.owner.fails(
      'operator/mail/set',
      { ...smtp.settings(), security, password },
      'invalid_request',
    );
    expect(details).toMatchObject({ problem, field: 'security' });
  }
  expect([smtp.logins, smtp.mails]).toEqual([[], []]);
});

test('a failed test names its cause and its field, and changes nothing', async () => {
  const refused = ['nobody@example.org'];
  const [box, smtp, stranger, closed] = await Promise.all([
    startWatchedBox(),
    mailServer({ security: 'starttls', login, refused }),
    mailServer({ security: 'starttls', login, untrusted: true }),
    mailServer(),
  ]);
  await closed.stop();
  const before = await box.owner.call('operator/mail/set', { ...smtp.settings(), password });
  for (const [change, problem, field] of [
    [{ mail_password: 'a guess' }, 'mail_login', 'mail_password'],
    [{ user: '' }, 'mail_needs_login', 'user'],
    [{ user: 'another', mail_password: undefined }, 'required', 'mail_password'],
    [{ from: refused[0] }, 'mail_sender', 'from'],
    [{ to: refused[0] }, 'mail_recipient', 'to'],
    [{ to: `ana@example.org, ${refused[0]}` }, 'mail_recipient', 'to'],
    [{ security: 'none', user: '' }, 'mail_security', 'security'],
    [{ port: stranger.port }, 'mail_certificate', 'server'],
    [{ port: closed.port }, 'mail_unanswered', 'server'],
  ]) {
    const request = { ...smtp.settings(), ...change, password };
    const { details } = await box.owner.fails('operator/mail/set', request, 'invalid_request');
    expect(details, JSON.stringify(details)).toMatchObject({ problem, field });
  }
  expect(stranger.logins).toEqual([]);
  for (const name of ['set', 'off']) {
    const request = { ...(name === 'set' && smtp.settings()), password: 'a guess' };
    await box.owner.fails(`operator/mail/${name}`, request, 'forbidden');
  }
  expect(await box.owner.call('operator/mail/test')).toEqual(before);
});

test("the command asks for the account's password, which is kept for the next change and forgotten with the rest", async () => {
  const [box, smtp] = await Promise.all([startWatchedBox(), mailServer({ security: 'starttls', login })]);
  const nas = cli(box.url(), box.token);
  const set = (to, input) =>
    nas.run(['mail', 'set', to, `127.0.0.1:${smtp.port}`, '--user', login.user], { input, reject: true });
  await set('ana@example.org', `${password}\n${login.password}\n`);
  const { stdout } = await set('Luis <luis@example.org>', `${password}\n`);
  expect(stdout).toContain('luis@example.org');
  expect(stdout).not.toContain('añil');
  expect(smtp.mails.map(({ recipients }) => recipients)).toEqual([['ana@example.org'], ['luis@example.org']]);
  expect(await box.owner.call('operator/mail/off', { password })).toEqual({ enabled: false });
  expect(readFileSync(join(box.state, 'mail.json'), 'utf8')).not.toContain('añil');
});

test('servers and addresses are taken as people write them', () => {
  for (const [typed, parsed] of [
    [' SMTP.Example.com. ', { name: 'smtp.example.com', port: undefined, isTls: false }],
    ['smtp.example.com:587', { name: 'smtp.example.com', port: 587 }],
    ['smtps://smtp.example.com/', { name: 'smtp.example.com', isTls: true }],
    ['[fd00::25]:25', { name: 'fd00::25', port: 25 }],
    ['fd00::25', { name: 'fd00::25', port: undefined }],
  ])
    expect(server.parse(typed)).toMatchObject(parsed);
  for (const typed of ['', 'ana@example.com', 'a b', 'a:b', 'host:99999', '/run/socket'])
    expect(server.safeParse(typed).success, typed).toBe(false);
  expect(recipients.parse(' Ana Ruiz <ana@example.org>; mailto:luis+nas@example.org, ana@example.org,')).toEqual([
    'ana@example.org',
    'luis+nas@example.org',
  ]);
  for (const typed of ['', 'ana', 'ana@example.org luis', 'a@b@c'])
    expect(recipients.safeParse(typed).success, typed).toBe(false);
});

test.each(['en', 'es'])('every kind of alert has words for a mail in %s', (language) => {
  const values = { down_at: '2027-01-02T03:04:05Z', cause: 'low' };
  const words = [...ALERT_KINDS, 'share_stuck', 'share_scrambled'].map((kind) => ({
    alert: { kind, subject: 'ana', message: `unworded ${kind}`, values, since: 0 },
  }));
  const { subject, text } = compose({ mail: { language }, box: 'home-box', zone: 'Europe/Madrid', words });
  expect(text.match(/unworded \w+/g)).toBeNull();
  expect(text).toMatch(/2027.* 4:04:05/);
  expect(subject).toMatch(new RegExp(`^home-box: [^.]+\\. \\(\\w+ ${words.length - 1} (more|más)\\)$`));
});

test('nasd tells the keeper that it is well only once it has outlasted its start', async () => {
  const uptime = vi.spyOn(process, 'uptime').mockReturnValue(5);
  onTestFinished(() => uptime.mockRestore());
  const heard = [];
  await startLockedBox({}, () => ({ checkIn: ({ isWell }) => void heard.push(isWell) }));
  await patiently(() => heard[0]).toBe(false);
  uptime.mockReturnValue(90);
  await patiently(() => heard.at(-1)).toBe(true);
});
