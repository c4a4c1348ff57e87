/** Signing in, files and people, in Chromium. */
import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { DAY, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { pdf, photo } from '../support/documents.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();

test('signing in and out, a spent link, and a forgotten password', async () => {
  const box = await startBox();
  const { recovery_code } = await box.owner.call('operator/system/first_password', {
    new_password: 'the old password',
  });
  const page = await open(box.link());
  await page.see('has been used, or has expired');
  await page.enter('Password', (await box.agent()).token);
  await page.use('Sign in');
  await page.see('That password is wrong');
  await page.inspect('sign-in');
  await page.use('Forgot the password?');
  await page.enter('Recovery code', recovery_code.toLowerCase());
  for (const label of ['New password', 'Type it again']) await page.enter(label, PASSWORD);
  await page.use('Change the password');
  await page.tick('I have written it down');
  await page.use('Continue');
  await page.see('Nothing needs you');
  expect([await page.evaluate(() => document.cookie), await page.context().cookies()]).toMatchObject([
    '',
    [{ httpOnly: true, sameSite: 'Strict' }],
  ]);
  await page.use('Settings');
  await page.use('Sign out');
  await page.see('Sign in to home-box');
});

test('files are browsed, searched, uploaded, renamed, labelled, restored and deleted as the owner', async () => {
  const odd = '50% #1 a+b?.txt';
  const box = await startBox({
    files: { '/docs/bill.pdf': await pdf('Water bill'), '/docs/a.jpg': await photo(300, 200).jpeg().toBuffer() },
  });
  const page = await signedIn(box, '/files/main/docs');
  await page.see('bill.pdf');
  const put = (text) =>
    page.locator('[type=file]').setInputFiles({ name: odd, mimeType: 'text/plain', buffer: Buffer.from(text) });
  await put('first');
  await page.see('1 file uploaded');
  await put('second');
  await page.see('already here');
  await page.use('Replace');
  await expect.poll(() => box.owner.read(`/docs/${odd}`)).toBe('second');
  await page.inspect('files');
  await page.enter('Search names and contents', 'water');
  await page.getByText('Water bill').click();
  await page.locator('pre', { hasText: 'Water bill' }).waitFor();
  await page.use('docs');
  await page.getByText(odd).click();
  await page.locator('pre', { hasText: 'second' }).waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
  expect(readFileSync(await download.path(), 'utf8')).toBe('second');
  await page.use('See this version');
  await page.locator('dialog pre', { hasText: 'first' }).waitFor();
  await page.use('Restore this version');
  await page.see('Restored.');
  await page.getByRole('checkbox', { name: /^From outside/ }).click();
  await expect
    .poll(async () => (await box.owner.call('files/list', { path: `/docs/${odd}` })).entries[0].labels)
    .toEqual(['external']);
  await page.inspect('file');
  await page.use('Rename');
  await page.enter('Name', 'b.txt');
  await page.use('Rename');
  await page.waitForURL(/b\.txt$/);
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'before' });
  await page.use('Delete');
  await page.use('Delete');
  await page.see('Moved to the trash');
  expect(await box.trash()).toMatchObject([{ path: '/docs/b.txt' }]);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({
    approved_by: 'owner',
    role: 'operator',
  });

  await page.visit(`/files/c%3A${commit}`);
  await page.enter('Search names and contents', 'first');
  await page.see('/docs/b.txt');

  await box.seed({ '/docs/b.txt': 'newcomer' });
  await page.use('Trash');
  await page.getByRole('button', { name: /^b\.txt/ }).click();
  await page.locator('dialog pre', { hasText: 'first' }).waitFor();
  await page.inspect('trash-preview');
  await page.use('Restore b.txt');
  await page.see('never overwrites');
  await page.use('Restore');
  await page.see('1 item restored');
  expect(await box.owner.read('/docs/b (restored).txt')).toBe('first');
});

test('people, policy and storage; what cannot be undone asks for the password', async () => {
  const box = await startBox({ files: { '/ana/a': 'a', '/tax/b': 'b'.repeat(5000), '/old': 'x'.repeat(2000) } });
  await box.change((agent) => agent.delete('/old'));
  await box.seed({ '/tax/c': 'c' });
  const page = await signedIn(box, '/people');
  await page.use('Add a person');
  await page.enter('Name', 'Ana');
  await page.enter('Their password', 'a password of her own');
  await page.tick('ana');
  await page.inspect('add-person');
  await page.use('Save');
  await page.see('Saved.');
  await page.inspect('people');

  await page.use('Settings');
  await page.see('need Agent NAS on a box of its own');
  await page.inspect('settings');
  await page.getByText('Approval rules').click();
  await page.use('Add a rule');
  await page.enter(/^Folder/, '/tax');
  await page.use('Try it on past changes');
  await page.see('2 more would have waited');
  await page.inspect('policy');
  await page.use('Save');
  await expect
    .poll(async () => (await box.owner.call('operator/policy/show')).policy.rules)
    .toEqual([{ path: '/tax', review: 'always' }]);

  await page.use('Storage');
  await page.use('Take a snapshot');
  await page.enter('Name', 'Before the trip');
  await page.use('Create');
  await page.see('Before the trip');
  await page.inspect('storage');
  await page.use('Backups');
  await page.see('Backups need Agent NAS on a box of its own');
  await page.visit('/system');
  await page.use('Make a new token');
  await page.see('nas_metrics_');
  await page.use('Storage');
  await page.use('Delete Before the trip?');
  await page.use('Delete');
  await page.see('needs your password again');
  await page.enter('Password', 'not it');
  await page.use('Continue');
  await page.see('That password is wrong');
  expect((await box.owner.call('operator/snapshots/list')).snapshots).toHaveLength(1);
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await page.see('No snapshots yet');
  await page.use('Trash');
  await page.use('Empty the trash');
  await page.use('Empty the trash');
  await page.see('needs your password again');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await expect.poll(box.trash).toEqual([]);

  const ana = await open(box.url(), { locale: 'es-ES' });
  await ana.enter('Nombre', 'Ana');
  await ana.enter('Contraseña', 'a password of her own');
  await ana.use('Entrar');
  await ana.use('Archivos');
  await ana.use('ana');
  await ana.see('Historial');
  await ana.inspect('spanish');
  expect(await ana.locator('nav a').allInnerTexts()).toEqual([
    'Compuertas',
    'Archivos',
    'Fotos',
    'Agentes',
    'Papelera',
    'Actividad',
    'En red',
    'Ajustes',
  ]);
  await ana.visit('/files/main/tax');
  await ana.see('Eso no está aquí');
  await ana.inspect('error');
});

test('a page says when the box cannot be reached, and recovers', async () => {
  const box = await startBox();
  const page = await signedIn(box, '/trash');
  await page.see('The trash is empty');
  await page.route('**/v1/**', (route) => route.abort());
  await page.use('Gates');
  await page.see('The box cannot be reached.');
  await page.unroute('**/v1/**');
  await page.getByRole('alert').waitFor({ state: 'detached' });
});

test('every version that is kept can be seen, downloaded and restored, however long ago it was written', async () => {
  const box = await startBox({ now: Date.now() - 9 * DAY });
  await box.save({ '/will.txt': 'over a week old', '/junk': 'junk' });
  await box.save({ '/junk': 'more junk' });
  await box.wait(9 * DAY);
  await box.save({ '/deed.txt': 'older than the emptying' });
  await box.byOwner((on) => box.owner.call('files/delete', { path: '/junk', ...on }));
  const page = await signedIn(box, '/files/main');
  await page.see('will.txt');
  await box.owner.call('operator/trash/empty', { password: PASSWORD });

  for (const [path, first] of Object.entries({
    '/will.txt': 'over a week old',
    '/deed.txt': 'older than the emptying',
  })) {
    for (const text of ['second', 'third']) await box.save({ [path]: `${text} ${path}` });
    await page.use('Files');
    await page.getByText(path.slice(1), { exact: true }).click();
    await page.locator('pre', { hasText: `third ${path}` }).waitFor();
    for (const [at, text] of [`second ${path}`, first].entries()) {
      await page.getByRole('button', { name: 'See this version' }).nth(at).click();
      await page.locator('dialog pre', { hasText: text }).waitFor();
      const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
      expect(readFileSync(await download.path(), 'utf8')).toBe(text);
      await page.use(text === first ? 'Restore this version' : 'Close');
    }
    await expect.poll(() => box.owner.read(path)).toBe(first);
  }
});
