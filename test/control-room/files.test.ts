/** Browsing and changing files, in Chromium. */
import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { DAY, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { pdf, photo } from '../support/documents.ts';

vi.setConfig({ testTimeout: 180_000 });

const { signedIn } = inChromium();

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
