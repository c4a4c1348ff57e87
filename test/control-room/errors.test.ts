/** Errors are in the reader's language, beside their cause, and cover nothing. The page is in Spanish throughout. */
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { es } from '../support/messages.ts';
import { sharedRoom } from './room.ts';

const room = sharedRoom();
beforeAll(() => room.speak('es').then(() => room.page.locator('nav').waitFor()));

const alert = () => room.page.getByRole('alert');

/** The field has the focus, is marked, and is described by the page's only error, which is just under it. */
async function expectFault(field, words) {
  await expect.poll(() => alert().allInnerTexts(), { timeout: 15_000 }).toEqual([expect.stringContaining(words)]);
  expect(await field.getAttribute('aria-invalid')).toBe('true');
  expect(await field.getAttribute('aria-describedby')).toBe(await alert().getAttribute('id'));
  expect(await field.evaluate((input) => input === document.activeElement)).toBe(true);
  const [above, below] = [await field.boundingBox(), await alert().boundingBox()];
  expect(below.y - above.y - above.height).toSatisfy((gap) => gap >= 0 && gap < 60);
}

/** The controls that share any of the screen with an element. */
const coveredBy = (element) =>
  element.evaluate((note) => {
    const { left, right, top, bottom } = note.getBoundingClientRect();
    return [...(note.closest('dialog') ?? document.querySelector('main')).querySelectorAll('a, button, input, select')]
      .filter((control) => !note.contains(control))
      .filter((control) => {
        const box = control.getBoundingClientRect();
        return box.left < right && box.right > left && box.top < bottom && box.bottom > top;
      })
      .map((control) => control.outerHTML);
  });

/** Until the test ends, the page gets this from a route. */
async function answer(name, handle) {
  await room.page.route(`**/v1/${name}`, handle);
  onTestFinished(() => room.page.unroute(`**/v1/${name}`));
}

const failing =
  (code, details = {}) =>
  (route) =>
    route.fulfill({ status: 500, json: { error: { code, message: 'In English.', request_id: 'req_17', details } } });

test('a bad rule is told under its field, whether it is saved or tried, and what was typed stays', async () => {
  const { page } = room;
  await page.visit('/policy');
  for (let rule = 0; rule < 2; rule++) await page.use('Añadir una regla');
  const [folders, agents] = [page.getByLabel(/^Carpeta o archivo/), page.getByLabel(/^Agentes, separados/)];
  await folders.nth(0).fill('/Fotos');
  await folders.nth(1).fill('/Facturas/*.pdf');
  await page.use('Guardar');
  await expectFault(folders.nth(1), 'sin * ni \\');
  expect(await folders.nth(0).getAttribute('aria-invalid')).toBeNull();
  await page.inspect('error-policy');

  await folders.nth(1).fill('/Facturas/../x');
  expect(await alert().count()).toBe(0);
  expect(await folders.nth(1).getAttribute('aria-invalid')).toBeNull();
  await page.use('Probar con cambios pasados');
  await expectFault(folders.nth(1), 'Un nombre no puede ser «..».');

  await folders.nth(1).fill('/Facturas');
  await agents.nth(0).fill('cleo, , otto');
  await agents.nth(0).press('Enter');
  await expectFault(agents.nth(0), 'Falta un nombre entre las comas.');
  expect((await room.owner.call('operator/policy/show')).version).toBe(0);

  await agents.nth(0).fill('cleo');
  await room.owner.call('operator/policy/edit', { policy: { max_files: 7 } });
  await page.use('Guardar');
  await page.see('Las reglas se han cambiado en otro sitio');
  expect(await folders.nth(1).inputValue()).toBe('/Facturas');
});

test.each([
  { width: 1280, height: 500 },
  { width: 360, height: 740 },
])("neither a button's error nor a word of success covers the rules' buttons, at $width pixels", async (size) => {
  const { page } = room;
  await page.setViewportSize(size);
  onTestFinished(() => page.setViewportSize({ width: 1280, height: 860 }));
  await answer('operator/policy/dry_run', failing('internal'));
  await page.visit('/policy');
  await page.use('Probar con cambios pasados');
  await page.see('con la referencia req_17');
  expect(await coveredBy(alert())).toEqual([]);
  expect(await page.getByText('In English').count()).toBe(0);
  await page.use('Cerrar');
  expect(await alert().count()).toBe(0);
  expect(await page.evaluate(() => document.activeElement.textContent.trim())).toBe('Probar con cambios pasados');

  await page.use('Guardar');
  await page.see('Guardado.');
  expect((await coveredBy(page.locator('.toast'))).filter((html) => html.startsWith('<button'))).toEqual([]);
});

test("a person's name and an agent's are refused beside their fields", async () => {
  const { page } = room;
  await page.visit('/people');
  await page.use(es['people.add']);
  await page.enter('Nombre', '9 vidas');
  await page.locator('dialog [type=password]').fill('una clave larga');
  await page.use('Guardar');
  await expectFault(page.locator('dialog [name=name]'), 'empieza por una letra');
  await page.inspect('error-person');
  await page.use('Cerrar');

  await page.visit('/agents/new');
  await page.enter('Cómo llamarlo', '¿?');
  await page.tick('Todo');
  await page.use('Añadir un agente');
  await expectFault(page.locator('[name=role]'), 'Usa letras y números');
});

test('an error of a button in a dialog shows in that dialog, and closes with it', async () => {
  const { page } = room;
  await room.save({ '/billete.txt': 'ida\n' });
  await room.save({ '/billete.txt': 'ida y vuelta\n' });
  await answer('operator/commits/restore', failing('quota_exceeded', { problem: 'box_full' }));
  await page.visit('/files/main/billete.txt');
  await page.use('Ver esta versión');
  await page.use('Restaurar esta versión');
  await page.locator('dialog').getByText('La caja está llena.').waitFor();
  expect(await coveredBy(alert())).toEqual([]);
  await page.inspect('error-dialog');
  await page.keyboard.press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  expect(await alert().count()).toBe(0);
});

test('an undo that fails says so at the top of the page, since its button has gone', async () => {
  const { page } = room;
  for (const text of ['uno\n', 'dos\n']) await room.save({ '/lista.txt': text });
  await answer('operator/commits/revert', failing('stale_read', { problem: 'undo_outdated' }));
  await page.visit('/files/main/lista.txt');
  await page.use('Ver esta versión');
  await page.use('Restaurar esta versión');
  await page.locator('dialog').waitFor({ state: 'detached' });
  await page.locator('.toast').getByRole('button', { name: 'Deshacer' }).click();
  await page.see('no se ha deshecho nada');
  await page.evaluate(() => scrollTo(0, 0));
  expect(await coveredBy(alert())).toEqual([]);
  await page.inspect('error-undo');
});

test("a backup's failure and a job's progress are worded from their values, with a program's words folded away", async () => {
  const { page } = room;
  await answer('session/show', async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: { ...json, appliance: true } });
  });
  const output = 'ssh: ana@desvan: Permission denied (publickey).';
  const backup = { backup_id: '1', kind: 'zfs', where: 'ana@desvan:tank', every: '1d', failure: output };
  const backups = [{ ...backup, failure_details: { problem: 'place_refused', output } }];
  const details = {
    stage: 'copying',
    done: 12_000,
    files: 50_000,
    done_bytes: 1.5e9,
    total_bytes: 6e9,
    left_seconds: 540,
  };
  const jobs = [{ kind: 'restore', state: 'running', message: 'In English.', progress: 0.25, details }];
  await answer('operator/backups/list', (route) => route.fulfill({ json: { backups, public_key: '' } }));
  await answer('operator/system/jobs', (route) => route.fulfill({ json: { jobs } }));
  await answer('operator/backups/run', failing('already_exists', { problem: 'job_running', kind: 'restore' }));
  await page.reload();
  await page.locator('nav').waitFor();
  await page.visit('/backups');
  await page.see(/12\.000 de 50\.000 archivos, 1,5\sGB de 6\sGB.* 9 minutos/);
  await page.see('No se ha dejado entrar a la caja.');
  expect(await page.getByText(output).isVisible()).toBe(false);
  await page.getByText('Detalles técnicos').click();
  expect(await page.locator('[lang=en]').innerText()).toBe(output);
  await page.use('Copiar ahora');
  await page.see('Hay una restauración en marcha.');
  await page.inspect('error-backup');
});
