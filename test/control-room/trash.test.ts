/** The trash and Storage, in Chromium. */
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { photograph } from '../support/photographs.ts';

const { open, signedIn } = inChromium();

const remove = (box, ...paths) =>
  box.change(async (other) => {
    for (const path of paths) await other.delete(path);
  });
const row = (page, name) => page.getByRole('button', { name: new RegExp(`^${name}`) });
const names = (page) => page.locator('main li strong').allInnerTexts();

async function givePassword(page) {
  await page.see('needs your password again');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
}

test('a photo in a deleted folder is found, seen and restored alone, and the folder then joins what is there', async () => {
  const photos = await Promise.all([0, 1, 2].map((index) => photograph(index, '2025:07:14 18:30:00', 600)));
  const box = await startBox();
  await box.save({
    '/Trip/beach 1.jpg': photos[0],
    '/Trip/beach 2.jpg': photos[1],
    '/Trip/plan.txt': 'the first plan',
    '/Trip/Tickets/ferry.txt': 'ferry',
    '/Keep/sunset.jpg': photos[2],
    '/Keep/list.txt': 'list',
  });
  await remove(box, '/Trip', '/Keep/sunset.jpg');
  const page = await signedIn(box, '/trash');
  await page.locator('main li img.shown').waitFor();
  await page.inspect('trash');

  await page.enter('Search the trash', 'BEACH');
  await expect.poll(() => names(page)).toEqual(['beach 1.jpg', 'beach 2.jpg']);
  await row(page, 'beach 1').click();
  await page.getByRole('heading', { name: 'beach 1.jpg' }).waitFor();
  await page.keyboard.press('ArrowRight');
  await page.getByRole('heading', { name: 'beach 2.jpg' }).waitFor();
  await page.inspect('trash-viewer');
  await page.use('Restore elsewhere');
  await page.use('Keep');
  await page.see('No folders');
  await page.use('Restore here');
  await page.see('Restored beach 2.jpg to “Keep”.');
  await page.see('Already restored');
  expect(await box.owner.bytes('/Keep/beach 2.jpg', { branch: 'main' })).toEqual(photos[1]);

  await box.save({ '/Trip/plan.txt': 'a new plan' });
  await page.enter('Search the trash', '');
  await row(page, 'Trip').click();
  await expect.poll(() => names(page)).toEqual(['Tickets', 'beach 1.jpg', 'beach 2.jpg', 'plan.txt']);
  await page.tick('Select beach 1.jpg');
  await page.inspect('trash-folder');
  await page.use('Restore this folder');
  await page.see('/Trip/plan (restored).txt');
  await expect.poll(() => names(page)).toEqual(['sunset.jpg']);
  await page.inspect('trash-kept-apart');
  expect(await box.main()).toMatchObject({
    '/Trip/plan.txt': 'a new plan',
    '/Trip/plan (restored).txt': 'the first plan',
  });
});

test('a member restores many by keyboard, in Spanish, and sees nothing of the others', async () => {
  const hers = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`/ana/nota ${index}.txt`, `${index}`]));
  const box = await startBox({ files: { ...hers, '/ana/queda.txt': 'q', '/secret/nota.txt': 's' } });
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password: PASSWORD });
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  await box.change(async (other) => {
    await other.call('files/delete', { path: '/ana', glob: 'nota*' });
    await other.delete('/secret');
  });
  const page = await open(`${box.url()}/#/trash`, { locale: 'es-ES', hasTouch: true });
  await page.enter('Nombre', 'ana');
  await page.enter('Contraseña', PASSWORD);
  await page.keyboard.press('Enter');
  await page.getByLabel('Buscar en la papelera').fill('nota 11');
  await expect.poll(async () => (await names(page)).length).toBe(11);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByLabel('Seleccionar nota 11.txt').tap();
  await page.inspect('trash-member');
  await page.getByLabel('Buscar en la papelera').fill('nota');
  await page.see('Mostrar más');
  expect(await page.locator('main').innerText()).not.toMatch(/secret|Vaciar la papelera/);

  for (const key of ['Tab', 'Space']) await page.keyboard.press(key);
  await page.getByRole('button', { name: 'Restaurar 120 elementos' }).press('Enter');
  await page.see('120 elementos restaurados.');
  expect([await box.owner.names('/ana', { limit: 200 }), await box.trash()]).toMatchObject([
    { length: 121 },
    [{ path: '/secret' }],
  ]);
  await page.getByRole('button', { name: 'Deshacer' }).press('Enter');
  await page.see('Mostrar más');
  expect(await box.owner.names('/ana')).toEqual(['queda.txt']);
});

test('Storage says what holds the space, and each question names what would be lost', async () => {
  const box = await startBox({ now: Date.now() - 3 * DAY });
  const put = async (path, megabytes) => {
    const branch = `own/${crypto.randomUUID()}`;
    await box.owner.call('branches/create', { name: branch, kind: 'personal' });
    await box.owner.put(path, randomBytes(megabytes * 1e6), { branch });
    await box.owner.propose({ branch });
    await box.owner.call('branches/discard', { branch });
  };
  for (const megabytes of [1, 2, 3]) await put('/draft.bin', megabytes).then(() => box.wait(DAY));
  await put('/film.bin', 5);
  await box.owner.call('operator/snapshots/create', { name: 'Before' });
  await remove(box, '/film.bin');
  const agent = await box.agent({ role: 'editor' });
  await agent.put('/cut.bin', randomBytes(4e6));
  await agent.call('branches/discard');
  const page = await signedIn(box, '/storage');
  const part = (name) => page.getByRole('list', { name: 'What holds the space' }).locator('> li', { hasText: name });
  await part('Only in snapshots').getByText('8 MB').waitFor();
  await part('Your files').getByText('3 MB').waitFor();
  expect(await part('Uploads').count()).toBe(0);
  await page.getByText('The largest working copies').click();
  await page.inspect('storage');

  await page.use('Free its space');
  await page.see(/last used on .* 1 file or folder \(4 MB\)/);
  await page.use('Cancel');

  const retention = () => box.owner.call('operator/snapshots/retention');
  const before = await retention();
  await page.enter(/^Daily/, '0');
  await page.enter('Days in the trash', '5');
  await page.use('Save');
  await page.see(/Daily: from 30 to 0\s+Days in the trash: from 7 to 5\s+3 snapshots are deleted.* 2 files \(3 MB\)/);
  await page.inspect('retention');
  await page.use('Keep less');
  await page.see('needs your password again');
  await page.use('Cancel');
  await page.getByRole('button', { name: 'Keep less' }).waitFor();
  expect(await retention()).toEqual(before);
  await page.use('Keep less');
  await givePassword(page);
  await page.see('Saved.');
  expect(await retention()).toMatchObject({ daily: 0, trash_window: '5d' });

  await part('Only in snapshots').getByText('5 MB').waitFor();
  await page.use('Delete the snapshot Before');
  await page.see(/as they were on .* 1 file \(5 MB\) is neither/);
  await page.use('Delete');
  await givePassword(page);
  await page.see('No snapshots yet');
  await part('Trash')
    .getByText(/^Freed by/)
    .waitFor();
  expect(await part('snapshots').count()).toBe(0);

  await page.use('Trash');
  await page.use('Empty the trash');
  await page.see(/^1 item, with 1 file \(5 MB\), deleted since /);
  await page.inspect('trash-empty');
});

test("on the appliance's pages, questions name the backup and the storage, and a failed choice is not shown", async () => {
  const box = await startBox({ files: { '/a.txt': 'a', '/b.txt': 'b' } });
  const page = await signedIn(box);
  const sent = [];
  const amend = (name, change) =>
    page.route(`**/v1/${name}`, async (route) => route.fulfill({ json: change(await (await route.fetch()).json()) }));
  const answer = (name, json) =>
    page.route(
      `**/v1/operator/${name}`,
      (route) => (sent.push([name, route.request().postDataJSON()]), route.fulfill({ json })),
    );
  const [made, earlier] = ['2026-03-04T12:00:00Z', '2026-02-01T12:00:00Z'];
  await amend('session/show', (shown) => ({ ...shown, appliance: true, engine: 'zfs' }));
  await amend('operator/storage/usage', (usage) => ({
    ...usage,
    parts: usage.parts.map((each) => (each.part === 'replaced' ? { ...each, bytes: 7e9 } : each)),
    replaced: [{ replaced_id: Date.parse(made) / 1000, replaced_at: made, bytes: 7e9 }],
  }));
  for (const [name, json] of Object.entries({
    'system/pool': { health: 'ONLINE', members: [], scrub_every: '30d' },
    'system/jobs': { jobs: [] },
    'system/sources': { sources: [] },
    'backups/list': { backups: [{ backup_id: 'ab', kind: 'sftp', where: 'me@attic', every: '1d', last_good: made }] },
    'backups/versions': {
      versions: [made, earlier].map((time, index) => ({ snapshot: `s${index}`, time, box: 'old-box' })),
    },
    'backups/restore': {},
    'storage/free_replaced': {},
  }))
    await answer(name, json);
  await page.route('**/v1/operator/system/scrub', (route) => route.abort());
  await page.visit('/storage');

  const every = page.getByLabel('Check every file for damage');
  await every.selectOption('7d');
  await page.see('The box cannot be reached');
  await expect.poll(() => every.inputValue()).toBe('30d');
  await page.use('Free its space');
  await page.see(/set aside on [345] Mar 2026/);
  await page.see('replaced-1772625600, about 7 GB');
  await page.enter('Password', PASSWORD);
  await page.use('Free its space');
  await page.locator('dialog').waitFor({ state: 'detached' });

  await page.use('Backups');
  await page.use('Stop this backup');
  await page.see(/The backup from [345] Mar 2026.* You will have no other backup/);
  await page.use('Cancel');
  await page.use('Restore');
  await page.getByLabel('As it was on').selectOption({ index: 1 });
  await page.see(/old-box had on [12] Feb 2026.*\(2 files, 2 bytes\)/);
  await page.enter('Password', PASSWORD);
  await page.inspect('backup-restore');
  await page.use('Restore');
  await page.locator('dialog').waitFor({ state: 'detached' });
  expect(sent.filter(([, request]) => request?.password)).toEqual([
    ['storage/free_replaced', { replaced_id: 1772625600, password: PASSWORD }],
    ['backups/restore', { backup_id: 'ab', snapshot: 's1', password: PASSWORD }],
  ]);
});
