/** The owner and a member, in Chromium. */
import { expect, test, vi } from 'vitest';
import { startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();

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
  await page.use('Delete the snapshot Before the trip');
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
  await ana.see('Nueva carpeta');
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
  await ana.see('/tax no está aquí');
  await ana.inspect('error');
});
