import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, HOUR, scratch, startBox } from '../../../test/support/box.ts';
import { cli } from '../../../test/support/cli.ts';

test('a named snapshot outlives the trash window, and restores a path or the whole tree as a merge', async () => {
  const before = { '/d/a': 'a', '/b': 'b' };
  const box = await startBox({ files: before });
  await box.owner.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0 });
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'Before the trip' });
  await box.change(async (other) => (await other.write({ '/b': 'changed', '/new': 'n' })).delete('/d'));
  await box.wait(30 * DAY);
  const snapshot = { name: 'Before the trip' };
  expect(await box.owner.call('operator/snapshots/browse', { ...snapshot, path: '/d' })).toMatchObject({
    commit,
    entries: [{ name: 'a' }],
  });
  await box.owner.call('operator/snapshots/restore', { ...snapshot, path: '/d' });
  expect(await box.main()).toEqual({ '/d/a': 'a', '/b': 'changed', '/new': 'n' });
  await box.owner.call('operator/snapshots/restore', snapshot);
  expect([await box.main(), (await box.trash())[0].path]).toEqual([before, '/new']);
  await box.owner.call('operator/snapshots/delete', snapshot);
  await box.sweep();
  expect((await box.owner.call('operator/commits/show', { commit })).kept).toBe(false);
});

test('the schedule takes a snapshot in each period with a change, and keeps the newest', async () => {
  const box = await startBox();
  await box.owner.call('operator/snapshots/retention', { hourly: 2 });
  const commits = [];
  for (const version of ['1', '2', '3']) {
    commits.unshift((await box.seed({ '/a': version })).commit);
    await box.wait(HOUR);
    await box.wait(HOUR);
  }
  const { snapshots } = await box.owner.call('operator/snapshots/list');
  expect(snapshots.map(({ kind, commit }) => [kind, commit])).toEqual(
    commits.slice(0, 2).map((commit) => ['hourly', commit]),
  );
});

test('a purge first shows what is freed and lost, and never takes the head', async () => {
  const box = await startBox();
  const { commit } = await box.seed({ '/big': 'x'.repeat(1000), '/kept': 'k' });
  const head = await box.change((other) => other.delete('/big'));
  await box.wait(3 * DAY);
  const stakes = { freed_bytes: 1000, lost_versions: 1, lost_trash: ['/big'] };
  expect(await box.owner.call('operator/snapshots/purge', { commit })).toMatchObject({ ...stakes, purged: false });
  expect(await box.trash()).toHaveLength(1);
  await box.owner.fails('operator/snapshots/purge', { commit: head.commit, now: true }, 'invalid_request');
  await box.owner.call('operator/snapshots/purge', { commit, now: true });
  expect([await box.trash(), await box.main()]).toEqual([[], { '/kept': 'k' }]);
  await box.owner.fails('files/read', { path: '/big', commit }, 'evidence_expired');
});

test('the space of main, the trash and snapshots counts each version once, in a tree of several slices', async () => {
  const box = await startBox({
    files: { '/moved': 'm'.repeat(7), '/edited': 'e'.repeat(50), '/gone': 'g'.repeat(300) },
  });
  const folder = scratch();
  for (let index = 0; index < 2100; index++) writeFileSync(join(folder, `${index}.bin`), 'ten bytes.');
  await cli(box.url(), box.owner.token)('import', folder, '/many');
  await box.change(async (other) => {
    await other.write({ '/edited': 'new' });
    await other.move('/moved', '/here');
    await other.delete('/gone');
  });
  expect(await box.owner.call('operator/storage/usage')).toMatchObject({
    main_bytes: 21_000 + 7 + 3,
    trash_bytes: 300,
    snapshot_bytes: 50,
  });
});

test('every commit is restored from every other, through moves, swaps and changes of type', async () => {
  const box = await startBox({ files: { '/d/a': 'a', '/d/e/b': 'b', '/d.x': 'beside', '/c': 'c' } });
  const steps = [
    (agent) => agent.write({ '/d/e/b': 'edited', '/d/new': 'a' }),
    (agent) => agent.move('/d/e', '/e'),
    async (agent) => {
      await agent.move('/c', '/spare');
      await agent.move('/d/a', '/c');
      await agent.move('/spare', '/d/a');
    },
    (agent) => agent.delete('/d').then(() => agent.write({ '/d': 'now a file' })),
    (agent) => agent.move('/d', '/f').then(() => agent.move('/e', '/d')),
  ];
  const past = [];
  for (const step of steps) past.push({ commit: (await box.change(step)).commit, files: await box.main() });
  const part = (files, inside) => Object.entries(files).filter(([path]) => /^\/d(\/|$)/.test(path) === inside);
  for (const from of past) {
    for (const { commit, files } of past) {
      await box.owner.call('operator/commits/restore', { commit: from.commit, path: '/' });
      expect(await box.main()).toEqual(from.files);
      await box.owner.call('operator/commits/restore', { commit, path: '/d' });
      expect(await box.main()).toEqual(Object.fromEntries([...part(from.files, false), ...part(files, true)]));
    }
  }
  await box.owner.expectClean();
});
