import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, HOUR, scratch, startBox } from '../../test/support/box.ts';
import { exportFolder } from '../cli/export.ts';
import { importFolder } from './import.ts';

const password = 'correct horse battery';

async function loggedIn() {
  const box = await startBox({ files: { '/docs/a': 'a' } });
  await box.owner.call('operator/system/first_password', { new_password: password });
  const logIn = async () => box.as((await box.as().call('system/login', { password })).token);
  return { box, logIn, login: await logIn() };
}

/** A client whose hour runs out as soon as the transfer has begun. */
function runningOut(box, login) {
  const { client } = login;
  const call = client.call.bind(client);
  client.call = (name, request) =>
    call(name, request).finally(() => name === 'operator/session/pass' && box.wait(2 * HOUR));
  return client;
}

test('an import and an export finish after their login has ended, and leave no sign-in or branch', async () => {
  const { box, login, logIn } = await loggedIn();
  const [source, copy] = [scratch(), scratch()];
  writeFileSync(join(source, 'b'), 'b');
  const unwatched = () => ({ advance() {}, [Symbol.dispose]() {} });
  await importFolder(runningOut(box, login), source, '/docs', { tree: 'home' }, unwatched);
  await login.fails('files/list', {}, 'unauthenticated');
  expect(await box.main()).toEqual({ '/docs/a': 'a', '/docs/b': 'b' });

  expect(await exportFolder(runningOut(box, await logIn()), '/docs', copy, {})).toMatchObject({ exported: 2 });
  expect(readFileSync(join(copy, 'b'), 'utf8')).toBe('b');
  expect((await box.owner.call('operator/session/list')).sign_ins).toEqual([]);
  expect((await box.owner.call('branches/list')).branches.filter(({ branch }) => /^import/.test(branch))).toEqual([]);
});

test('a pass does its one transfer and nothing else, for a week at most, and ends with its login', async () => {
  const { box, login } = await loggedIn();
  const passFor = async (request) => box.as((await login.call('operator/session/pass', request)).token);
  const on = { tree: 'home', branch: 'import/x' };
  await login.call('branches/create', { name: on.branch, kind: 'import' });
  const { branch: agents } = (await box.agent()).lease;
  await login.fails('operator/session/pass', { purpose: 'import', branch: agents }, 'invalid_request');
  await login.fails('operator/session/pass', { purpose: 'export', branch: 'main' }, 'invalid_request');

  const importing = await passFor({ purpose: 'import', ...on });
  await importing.call('files/stat', { ...on, paths: ['/docs'] });
  for (const [name, request] of [
    ['operator/session/pass', { purpose: 'import', ...on }],
    ['operator/leases/create', { role: 'x', grants: [] }],
    ['files/read', { ...on, path: '/docs/a' }],
    ['proposals/create', { ...on, branch: agents }],
    ['files/stat', { tree: 'home', paths: ['/docs'] }],
  ])
    await importing.fails(name, request, 'forbidden');
  await expect(importing.bytes('/docs/a', { branch: on.branch })).rejects.toMatchObject({ status: 403 });
  for (const route of ['/dav/home/docs/a', '/git/home.git/info/refs?service=git-upload-pack', '/mcp'])
    expect((await fetch(box.url() + route, { headers: importing.client.headers })).status, route).toBe(403);

  const [{ head: commit }] = (await login.call('operator/trees/list')).trees;
  const exporting = await passFor({ purpose: 'export', branch: 'main', commit });
  expect(String(await exporting.bytes('/docs/a', { branch: 'main', commit }))).toBe('a');
  await expect(exporting.bytes('/docs/a', { branch: 'main' })).rejects.toMatchObject({ status: 403 });
  await login.call('operator/session/close');
  for (const pass of [importing, exporting]) await pass.fails('operator/session/close', {}, 'unauthenticated');

  const again = box.as((await box.as().call('system/login', { password })).token);
  const { token } = await again.call('operator/session/pass', { purpose: 'export', branch: 'main', commit });
  await box.wait(7 * DAY);
  await box.as(token).fails('operator/session/close', {}, 'unauthenticated');
});
