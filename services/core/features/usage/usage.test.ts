import { randomBytes } from 'node:crypto';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { DAY, startBox } from '../../../../test/support/box.ts';
import { PASSWORD } from '../../../../test/support/browser.ts';
import { apportion } from './apportion.ts';

const MB = 2 ** 20;
const blob = (megabytes) => randomBytes(megabytes * MB);
const store = (box, files) =>
  box.byOwner(async (on) => {
    for (const [path, bytes] of Object.entries(files)) await box.owner.put(path, bytes, on);
  });

/** The parts that hold content, in MB, once their sum has been held against `du`. */
async function contents(box) {
  await box.sweep();
  await expect
    .poll(
      async () => {
        const { used_bytes } = await box.owner.call('operator/storage/usage');
        return Math.abs(used_bytes - parseInt((await execa('du', ['-sk', box.data])).stdout) * 1024);
      },
      { timeout: 10_000 },
    )
    .toBeLessThan(0.2 * MB);
  const { parts } = await box.owner.call('operator/storage/usage');
  const held = parts.slice(0, 5).filter(({ bytes }) => bytes);
  return Object.fromEntries(held.map(({ part, bytes }) => [part, bytes / MB]));
}

/** Each keeps the commit that it starts from. */
async function discardBranches(box) {
  for (const { branch } of (await box.owner.call('branches/list')).branches)
    await box.owner.call('branches/discard', { branch });
  await box.sweep();
}

async function unscheduled() {
  const box = await startBox();
  await box.owner.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0 });
  return box;
}

test('the parts add up to what the disk says, and what several keep counts once', async () => {
  const box = await unscheduled();
  const photo = blob(5);
  await store(box, { '/trip/photo': photo, '/copy': photo, '/film': blob(3), '/draft': blob(2) });
  await box.owner.call('operator/snapshots/create', { name: 'then' });
  await box.byOwner(async (on) => {
    for (const path of ['/trip', '/copy', '/film'])
      await box.owner.call('files/delete', { path, recursive: true, ...on });
  });
  await box.owner.call('operator/snapshots/restore', { name: 'then', path: '/trip', to: '/back' });
  await store(box, { '/draft': blob(1) });
  const agent = await box.agent();
  await agent.put('/same', photo);
  await agent.put('/new', blob(4));
  expect(await contents(box)).toEqual({ files: 6, snapshots: 5, branches: 4 });

  const { lost } = await box.owner.call('operator/snapshots/delete', { name: 'then', dry_run: true });
  expect(lost).toEqual({ files: 2, bytes: 5 * MB });
  await box.owner.call('operator/snapshots/delete', { name: 'then' });
  expect(await contents(box)).toEqual({ files: 6, trash: 3, versions: 2, branches: 4 });
});

test('the trash and earlier versions are freed by the dates given', async () => {
  const box = await unscheduled();
  await store(box, { '/gone': blob(2), '/draft': blob(1) });
  await box.byOwner((on) => box.owner.call('files/delete', { path: '/gone', ...on }));
  await box.wait(2 * DAY);
  await box.byOwner((on) => box.owner.write({ '/draft': '' }, on).then(() => box.owner.put('/draft', blob(3), on)));
  await discardBranches(box);
  const { parts } = await box.owner.call('operator/storage/usage');
  const days = parts.flatMap(({ part, freed_by }) =>
    freed_by ? [[part, Math.round((Date.parse(freed_by) - Date.now()) / DAY)]] : [],
  );
  expect(days).toEqual([
    ['trash', 7],
    ['versions', 9],
  ]);
  await box.wait(5.1 * DAY);
  expect(await contents(box)).toEqual({ files: 3, versions: 1 });
  await box.wait(2 * DAY);
  await box.sweep();
  expect(await contents(box)).toEqual({ files: 3 });
});

test('emptying the trash says first what goes, and refuses if more has come since', async () => {
  const box = await startBox();
  await box.save({ '/d/a': 'aaa', '/d/copy': 'kept', '/kept': 'kept', '/edited': 'old text' });
  await box.save({ '/edited': 'old text, and more' });
  await box.byOwner((on) => box.owner.call('files/delete', { path: '/d', recursive: true, ...on }));
  await discardBranches(box);
  const { entries, at_stake } = await box.owner.call('operator/trash/empty', { dry_run: true });
  expect([entries, at_stake]).toMatchObject([1, { files: 2, bytes: 7, oldest_at: (await box.trash())[0].deleted_at }]);
  expect(at_stake.lost).toEqual({ files: 2, bytes: 3 + 8 });
  await box.change((other) => other.delete('/kept'));
  await box.owner.fails('operator/trash/empty', { newest: at_stake.newest }, 'stale_read');
  expect(await box.trash()).toHaveLength(2);
});

test('retention is saved whole or not at all, and a dry run counts what it ends', async () => {
  const box = await startBox();
  for (const text of ['1', '22', '333']) await box.save({ '/a': text }).then(() => box.wait(DAY));
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  const owner = await box.signIn({ password: PASSWORD });
  const retention = (request) => owner.call('operator/snapshots/retention', request);
  const before = await retention({});
  const wish = { daily: 1, weekly: 20, trash_window: '2d' };
  expect((await retention({ ...wish, dry_run: true })).at_stake).toMatchObject({
    snapshots: 2,
    lost: { files: 2, bytes: 3 },
  });
  for (const password of [undefined, 'a guess'])
    await owner.fails('operator/snapshots/retention', { ...wish, password }, 'forbidden');
  await owner.fails('operator/snapshots/retention', { weekly: 20, trash_window: '2d' }, 'forbidden');
  expect(await retention({})).toEqual(before);
  await retention({ ...wish, password: PASSWORD });
  expect(await retention({})).toMatchObject(wish);
  await box.sweep();
  expect((await owner.call('operator/snapshots/list')).snapshots).toHaveLength(1);
});

test('a shorter trash window says which earlier versions it ends at once', async () => {
  const box = await unscheduled();
  for (const text of ['1', '22', '333']) await box.seed({ '/a': `${text}\n` }).then(() => box.wait(2 * DAY));
  const { at_stake } = await box.owner.call('operator/snapshots/retention', { trash_window: '3d', dry_run: true });
  expect(at_stake.expired).toEqual({ files: 1, bytes: 2 });
});

test.each([
  ['compressed', 50, { files: 40, trash: 10, shares: 0, records: 24 }],
  ['with a file that was uploaded twice', 125, { files: 100, trash: 20, shares: 3, records: 26 }],
])('on a pool whose content is %s, the parts still add up', (_, volumes, expected) => {
  const disk = {
    volumes,
    mayStoreTwice: true,
    shares: 0,
    sharedVersions: 3,
    timeMachine: 7,
    incoming: 0,
    ledger: 30,
    foreign: 2,
  };
  const sizes = { files: 80, snapshots: 0, trash: 20, versions: 0, branches: 0 };
  const parts = apportion({ ...disk, replaced: [{ time: 0, bytes: 9 }] }, sizes, 20, {
    uploads: 1,
    thumbnails: 2,
    index: 3,
    records: 4,
  });
  expect(parts).toMatchObject(expected);
  expect(Object.values(parts).reduce((sum, bytes) => sum + bytes)).toBe(volumes + 7 + 30 + 2 + 9);
});
