/** The Backups page, against answers such as an appliance gives. The keeper's side is in its own tests and in test-vm. */
import { beforeAll, expect, test } from 'vitest';
import { sharedRoom } from './room.ts';

const room = sharedRoom();
const time = (day) => `2026-03-0${day}T10:00:00Z`;
const made = { every: '1d', last_good: time(9), last_proof: time(2), proof_files: 32, proof_bytes: 96e6 };
const backups = [
  { ...made, backup_id: '1', kind: 's3', where: 's3.example.com/home', proof_as: 'files' },
  { ...made, backup_id: '2', kind: 'zfs', where: 'ana@attic:tank/box', proof_as: 'blocks' },
  {
    ...made,
    backup_id: '3',
    kind: 'usb',
    where: 'Portable 4TB',
    proof_failure_details: { problem: 'proof_differs', count: 2, files: 32 },
  },
];
const versions = [
  { snapshot: 'new', time: time(9) },
  { snapshot: 'old', time: time(1) },
];
const file = (name) => ({ type: 'file', size: 48_000, mtime: time(1), name });
const FOLDERS = {
  '/': [{ ...file('Taxes'), type: 'directory' }, file('Beach [1].jpg'), { ...file('latest'), type: 'symlink' }],
  '/Taxes': [file('<b>2025.pdf'), file(`${'A long name, '.repeat(6)}.xlsx`)],
};
const asked = [];

function browse({ backup_id, password, passphrase, path = '/', snapshot = 'new' }) {
  const refusal = (details) => ({ status: 403, json: { error: { code: 'forbidden', message: '', details } } });
  if (password !== 'right') return refusal({ problem: 'wrong_password', field: 'password' });
  if (backup_id === '3' && !passphrase) return refusal({ problem: 'backup_encrypted', secret_required: 'passphrase' });
  const page = { ...versions.find((each) => each.snapshot === snapshot), versions, from_tree: 'home', trees: ['home'] };
  const isFar = backup_id === '2' && snapshot === 'old';
  return { json: { ...page, entries: isFar ? [] : FOLDERS[path], fetch_bytes: isFar ? 3e9 : undefined } };
}

beforeAll(async () => {
  const answer = (name, handle) =>
    room.page.route(`**/v1/${name}`, async (route) =>
      route.fulfill(await handle(route.request().postDataJSON(), route)),
    );
  await answer('session/show', async (_, route) => ({
    json: { ...(await (await route.fetch()).json()), appliance: true },
  }));
  await answer('operator/system/jobs', () => ({ json: { jobs: [] } }));
  await answer('operator/backups/list', () => ({ json: { backups, public_key: '' } }));
  await answer('operator/backups/browse', browse);
  for (const name of ['bring_back', 'fetch', 'prove'])
    await answer(`operator/backups/${name}`, (request) => (asked.push({ name, ...request }), { json: {} }));
  await room.speak('en');
});

async function open(where, button = 'Bring back files') {
  await room.page.visit('/backups');
  await room.card(where).getByRole('button', { name: button }).click();
}

test('each backup says when a test restore last worked and how much it compared, or why it failed', async () => {
  await open('Portable 4TB', 'Test now');
  await room.page.see(/32 files \(96\sMB\) came back unchanged/);
  await room.page.see('the stored blocks of 32 files');
  expect(await room.card('Portable 4TB').innerText()).toMatch(/2 of 32 files did not come back[^]*last worked on/);
  await expect.poll(() => asked.at(-1)).toMatchObject({ name: 'prove', backup_id: '3' });
  await room.page.inspect('backups');
});

test('a file is picked from an earlier version of an encrypted backup, and sent to another folder', async () => {
  const { page } = room;
  await open('Portable 4TB');
  await page.enter('Password', 'right');
  await page.use('Open the backup');
  await page.enter('Passphrase or recovery key', 'words');
  await page.use('Open the backup');
  await page.getByLabel('As it was on').selectOption('old');
  await page.see('Beach [1].jpg');
  await page.inspect('backup-browse');
  await page.use('Taxes');
  await page.use('Bring back <b>2025.pdf');
  expect(await page.getByLabel('Into the folder').inputValue()).toBe('/Taxes');
  await page.enter('Into the folder', '/Rescued');
  await page.inspect('backup-bring');
  await page.use('Bring back');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(asked.at(-1)).toMatchObject({
    name: 'bring_back',
    passphrase: 'words',
    snapshot: 'old',
    path: '/Taxes/<b>2025.pdf',
    into: '/Rescued',
  });
});

test('a version that is only on the other host is offered for fetching, in Spanish too', async () => {
  const { page } = room;
  await room.speak('es');
  await open('ana@attic:tank/box', 'Recuperar archivos');
  await page.enter('Contraseña', 'right');
  await page.use('Abrir la copia');
  await page.use('Taxes');
  await page.see('A long name');
  await page.inspect('backup-browse-es');
  await page.getByLabel('Tal como estaba el').selectOption('old');
  await page.see(/esta versión entera \(3\sGB\)/);
  await page.use('Traer esta versión');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(asked.at(-1)).toMatchObject({ name: 'fetch', backup_id: '2', snapshot: 'old' });
  await page.inspect('backups-es');
});
