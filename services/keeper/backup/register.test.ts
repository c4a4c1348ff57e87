import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY, scratch } from '../../../test/support/box.ts';
import { Register } from './register.ts';
import { Vault } from './vault.ts';

const PLACES = {
  usb: { kind: 'usb', guid: '123', label: 'A disk' },
  sftp: { kind: 'sftp', login: 'me@attic', port: 22, folder: '/box', passphrase: 'the SECRET of the attic' },
  s3: { kind: 's3', url: 'https://s3.example.com/b', keyId: 'id', secretKey: 'SECRET', passphrase: 'a SECRET phrase' },
};
const stateOf = (id) => ({ id, kind: id, where: `the ${id}`, interval: DAY, addedAt: 1, goodAt: 2 });
const textIn = (dir) =>
  readdirSync(dir)
    .map((name) => readFileSync(join(dir, name), 'utf8'))
    .join('\n');

function newBox(pool = scratch()) {
  const [state, oldCache, overwriteFreeSpace] = [scratch(), join(scratch(), 'restic'), vi.fn(async () => undefined)];
  const start = (mount = async () => pool) => new Register({ state, oldCache, mount, overwriteFreeSpace });
  return { state, pool, oldCache, overwriteFreeSpace, start };
}

/** The system disk as the release before left it. */
async function oldBox({ kinds = Object.keys(PLACES), pool } = {}) {
  const box = newBox(pool);
  const key = join(box.state, 'backup_ed25519');
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'agent-nas', '-f', key]);
  const record = JSON.stringify({ backups: kinds.map((kind) => ({ ...stateOf(kind), place: PLACES[kind] })) });
  for (const name of ['backups.json', 'backups.json.3141592']) writeFileSync(join(box.state, name), record);
  writeFileSync(join(box.state, 'known_hosts'), 'attic ssh-ed25519 AAAA\n');
  mkdirSync(box.oldCache);
  return { ...box, publicKey: readFileSync(`${key}.pub`, 'utf8').trim() };
}

async function expectMoved({ start, state, pool, publicKey }) {
  const register = start();
  for (const [id, place] of Object.entries(PLACES)) expect(await register.placeOf(id)).toEqual(place);
  expect(register.all).toMatchObject(Object.keys(PLACES).map(stateOf));
  expect([register.publicKey, await new Vault(pool).publicKey()]).toEqual([publicKey, publicKey]);
  expect(readFileSync(join(pool, 'known_hosts'), 'utf8')).toBe('attic ssh-ed25519 AAAA\n');
  expect(readdirSync(state)).toEqual(['backups.json']);
  expect(textIn(state)).not.toMatch(/SECRET|PRIVATE/);
  return register;
}

test('the keys move to the pool, the SSH key stays the same, and the free space is overwritten once', async () => {
  const box = await oldBox();
  const register = await expectMoved(box);
  for (const name of readdirSync(box.pool)) expect(statSync(join(box.pool, name)).mode & 0o777).toBe(0o600);
  // As if the power failed before it had been cleaned.
  expect(register.record.value.isSoiled).toBe(true);
  await (await expectMoved(box)).clean();
  await (await expectMoved(box)).clean();
  expect(box.overwriteFreeSpace.mock.calls).toEqual([[box.state]]);
  expect(() => statSync(box.oldCache)).toThrow('ENOENT');
});

test('until the pool can take them, the keys stay as they were, and the backups are listed', async () => {
  const { start, state, publicKey, overwriteFreeSpace } = await oldBox();
  const before = textIn(state);
  const register = start(() => Promise.reject(new Error('locked')));
  await expect(register.placeOf('s3')).rejects.toThrow('locked');
  await register.clean();
  expect([register.all.length, register.publicKey, textIn(state)]).toEqual([3, publicKey, before]);
  expect(overwriteFreeSpace).not.toHaveBeenCalled();
});

test.each([1, 2, 3])('a move that stops at its write number %i to the pool loses nothing', async (failing) => {
  const box = await oldBox();
  const { write } = Vault.prototype;
  let count = 0;
  const spy = vi.spyOn(Vault.prototype, 'write').mockImplementation(function (...args) {
    return ++count === failing ? Promise.reject(new Error('cut')) : write.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  await expect(box.start().open()).rejects.toThrow('cut');
  await expectMoved(box);
});

test('noise that a cut left in a half-shredded key does not replace the key', async () => {
  const box = await oldBox();
  await expectMoved(box);
  writeFileSync(join(box.state, 'backup_ed25519.old'), 'noise');
  await expectMoved(box);
});

test("a reflashed box goes on with its pool's backups and SSH key, and one that was removed stays away", async () => {
  const first = await oldBox();
  await (await expectMoved(first)).remove('s3', { hasPool: true });
  expect(textIn(first.pool)).not.toContain('a SECRET phrase');
  // The release before makes a key of its own as soon as its Backups page is opened.
  for (const box of [newBox(first.pool), await oldBox({ kinds: [], pool: first.pool })]) {
    const register = box.start();
    expect(await register.placeOf('sftp')).toEqual(PLACES.sftp);
    expect([register.all.map(({ id }) => id), register.publicKey]).toEqual([['usb', 'sftp'], first.publicKey]);
    expect(textIn(box.state)).not.toContain('SECRET');
  }
});

test('with a new pool, a disk can still be restored from, and another place must be added again', async () => {
  const box = await oldBox();
  await expectMoved(box);
  const pool = scratch();
  const register = box.start(async () => pool);
  expect(await register.placeOf('usb')).toEqual(PLACES.usb);
  await expect(register.placeOf('s3')).rejects.toMatchObject({ details: { problem: 'backup_keys_gone' } });
  const earlier = scratch();
  cpSync(box.state, earlier, { recursive: true });
  await register.add({ ...stateOf('s3'), id: 'again' }, PLACES.s3);
  expect(textIn(box.state)).not.toContain('SECRET');
  // The power failed after the pool had it, and before the system disk did.
  cpSync(earlier, box.state, { recursive: true });
  const restarted = box.start(async () => pool);
  expect(await restarted.placeOf('again')).toEqual(PLACES.s3);
  expect(restarted.all.map(({ id }) => id)).toEqual(['usb', 'sftp', 'again']);
});
