import { rmSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { photograph } from '../../../../test/support/photographs.ts';
import { sample } from '../../../../test/support/thumbnails.ts';
import { Pace } from '../../../storage/slices.ts';

const password = 'a password of her own';
const shot = (taken: string) => photograph(0, taken, 16);

async function timelineOf(box, user = box.owner, limit = 200) {
  await box.core().photos.date();
  await box.core().photos.date();
  const { days, undated } = await user.call('operator/photos/days');
  const pages = await Array.fromAsync(user.client.pages('operator/photos/list', { limit }));
  const photos = pages.flatMap((page) => page.photos);
  const counted = [...Map.groupBy(photos, ({ taken }) => taken.slice(0, 10))];
  expect(days.map(({ day, count }) => [day, count])).toEqual(counted.map(([day, all]) => [day, all.length]));
  expect(undated).toBe(0);
  return photos;
}

const pathsOf = async (...input) => (await timelineOf(...input)).map(({ path }) => path);

async function member(box, folders) {
  await box.owner.call('operator/people/add', { name: 'Ana', folders, new_password: password });
  return box.signIn({ name: 'Ana', password });
}

test("photos and videos stand by the camera's own clock, or else by when they were modified", async () => {
  const box = await startBox();
  await box.byOwner(async (on) => {
    await box.owner.write({ '/a/IMG.HEIC': sample('photo.heic'), '/new year.mov': sample('phone.mov') }, on);
    await box.owner.write({ '/a/late.jpg': await shot('2024:07:14 23:59:59') }, on);
    await box.owner.put('/b/chat.mp4', sample('undated.mp4'), { ...on, mtime: '2011-05-06T07:00:00Z' });
  });
  expect(await timelineOf(box, box.owner, 1)).toMatchObject([
    { path: '/new year.mov', kind: 'video', taken: '2025-01-01T00:30:00', duration: 1 },
    { path: '/a/late.jpg', kind: 'photo', taken: '2024-07-14T23:59:59' },
    { path: '/a/IMG.HEIC', kind: 'photo', taken: '2024-07-14T18:32:05', size: sample('photo.heic').length },
    { path: '/b/chat.mp4', kind: 'video', taken: '2011-05-06T07:00:00' },
  ]);
  const from = async (request) =>
    (await box.owner.call('operator/photos/list', request)).photos.map(({ path }) => path);
  expect(await from({ day: '2024-07-14', skip: 1 })).toEqual(['/a/IMG.HEIC', '/b/chat.mp4']);
  expect(await from({ day: '2024-07-14', skip: 9, limit: 1 })).toEqual(['/b/chat.mp4']);
  expect(await from({ day: '2020-01-01', skip: 1 })).toEqual(['/b/chat.mp4']);
  await box.owner.fails('operator/photos/list', { day: '2024-02-30' }, 'invalid_request');
});

test("what is a program's, hidden, or only named like a photo is none", async () => {
  const photo = sample('photo.jpg');
  const others = `/code/.git/a.jpg /code/node_modules/x/logo.jpg /.cache/a.jpg /p/._a.jpg /p/@eaDir/a.jpg/THUMB.jpg
    /Talk.key/Data/a.jpg /Tool.app/icon.jpg /$RECYCLE.BIN/a.jpg /p/a.jpg.bak`.split(/\s+/);
  const box = await startBox();
  await box.import({
    ...Object.fromEntries(others.map((path) => [path, photo])),
    '/p/a.jpg': photo,
    '/p/words.jpg': 'words',
    '/p/empty.png': '',
    '/p/form.pdf': sample('form.pdf'),
  });
  await (await box.agent()).write({ '/p/unmerged.jpg': photo });
  expect(await pathsOf(box)).toEqual(['/p/a.jpg']);

  await box.byOwner(async (on) => {
    await box.owner.call('files/move', { from: '/.cache', to: '/found', ...on });
    await box.owner.call('files/move', { from: '/p', to: '/.p', ...on });
  });
  expect(await pathsOf(box)).toEqual(['/found/a.jpg']);
});

test("a member's days, counts and version hold nothing from outside her folders", async () => {
  const [july, may] = await Promise.all([shot('2024:07:14 10:00:00'), shot('2019:05:01 10:00:00')]);
  const box = await startBox();
  await box.save({ '/ana/a.jpg': july, '/ana/in/b.jpg': july, '/trips/c.jpg': july });
  await box.save({ '/ana 2/x.jpg': july, '/ana0/x.jpg': july, '/ana.jpg': july, '/secret/y.jpg': may });
  const ana = await member(box, ['/ana', '/ana/in', '/trips']);
  expect(await pathsOf(box, ana, 2)).toEqual(['/trips/c.jpg', '/ana/in/b.jpg', '/ana/a.jpg']);

  const { version } = await ana.call('operator/photos/days');
  await box.save({ '/secret/new.jpg': await shot('2024:07:14 11:00:00') });
  expect(await ana.call('operator/photos/days', { unless: version })).toEqual({ version, undated: 0 });
  await box.core().photos.date();
  expect(await ana.call('operator/photos/days', { unless: version })).toEqual({ version, undated: 0 });

  // Her folder keeps her when it moves, and what takes its name is not hers.
  await box.byOwner(async (on) => {
    await box.owner.call('files/move', { from: '/trips', to: '/travel', ...on });
    await box.owner.call('files/move', { from: '/secret', to: '/trips', ...on });
  });
  const { photos } = await ana.call('operator/photos/list');
  expect(photos.map(({ path }) => path)).toEqual(['/travel/c.jpg', '/ana/in/b.jpg', '/ana/a.jpg']);
  expect((await ana.call('operator/photos/days', { unless: version })).days).toMatchObject([{ count: 3 }]);

  await box.byOwner((on) => box.owner.call('files/delete', { path: '/ana', recursive: true, ...on }));
  expect(await pathsOf(box, ana)).toEqual(['/travel/c.jpg']);
});

test('asking for the days has a new photo dated, with no sweep', async () => {
  const box = await startBox({ files: { '/a.jpg': sample('photo.jpg') } });
  await expect
    .poll(() => box.owner.call('operator/photos/days'), { timeout: 30_000 })
    .toMatchObject({ undated: 0, days: [{ day: '2024-07-14', count: 1 }] });
});

test('a video that an earlier release indexed gets its length', async () => {
  const box = await startBox({ files: { '/a.mp4': sample('clip.mp4') } });
  await timelineOf(box);
  await box.restart(() => {
    const index = new Sqlite(`${box.data}/index.db`);
    expect(index.prepare(`UPDATE facts SET facts = json_remove(facts, '$.duration')`).run().changes).toBe(1);
    index.pragma('user_version = 4');
    index.close();
    rmSync(`${box.data}/photos.db`);
  });
  expect(await timelineOf(box)).toMatchObject([{ path: '/a.mp4', duration: 1 }]);
});

test('a pass that is cut short is finished, though the folder has moved back since', async () => {
  const box = await startBox({ files: { '/a/1.jpg': sample('photo.jpg'), '/a/2.jpg': sample('photo.jpg') } });
  const move = (from, to) => box.byOwner((on) => box.owner.call('files/move', { from, to, ...on }));
  await timelineOf(box);
  await move('/a', '/b');
  const due = vi.spyOn(Pace.prototype, 'isDue', 'get').mockReturnValue(true);
  let rests = 0;
  const rest = vi.spyOn(Pace.prototype, 'rest').mockImplementation(async () => {
    if (++rests === 3) throw new Error('cut');
  });
  await expect(box.core().photos.timeline.follow('home')).rejects.toThrow('cut');
  for (const spy of [due, rest]) spy.mockRestore();
  await move('/b', '/a');
  expect(await pathsOf(box)).toEqual(['/a/2.jpg', '/a/1.jpg']);
});

test('through any moves, copies, deletions and undoing, the timeline is what main holds', async () => {
  const photos = await Promise.all([1, 2, 3].map((day) => shot(`2024:07:0${day} 10:00:00`)));
  const box = await startBox();
  const path = fc.array(fc.constantFrom('a', 'b', 'c.jpg', 'd.jpg', '.h'), { minLength: 1, maxLength: 3 });
  const step = fc.tuple(fc.constantFrom('write', 'write', 'move', 'move', 'copy', 'delete'), path, fc.nat(), fc.nat(2));
  const list = async (on) =>
    (await box.owner.call('files/list', { path: '/', recursive: true, fields: ['type'], ...on })).entries;
  const merges = fc.sample(fc.array(step, { minLength: 2, maxLength: 5 }), { numRuns: 36, seed: 17 });
  const counts = new Set();
  for (const [turn, steps] of (await merges).entries()) {
    const merged = await box.byOwner(async (on) => {
      for (const [action, names, pick, photo] of steps) {
        const [to, present] = [`/${names.join('/')}`, await list(on)];
        const from = present[pick % present.length]?.path;
        const work =
          action === 'write' || !from
            ? box.owner.write({ [`${to}/${photo}.jpg`]: photos[pick % 3] }, on)
            : action === 'delete'
              ? box.owner.call('files/delete', { path: from, recursive: true, ...on })
              : box.owner.call(`files/${action}`, { from, to, ...on });
        await work.catch(({ status }) => expect([400, 409]).toContain(status));
      }
      await box.owner.write({ '/turn': String(turn) }, on);
    });
    await box.owner.call('branches/discard', { branch: (await box.owner.call('branches/list')).branches[0].branch });
    if (turn % 7 === 6) await box.owner.call('operator/commits/revert', { commit: merged.commit });
    if (turn % 3 === 0) continue;
    const expected = (await list({ branch: 'main' }))
      .filter(({ path, type }) => type === 'file' && path.endsWith('.jpg') && !path.includes('/.h'))
      .map(({ path }) => path);
    expect((await pathsOf(box, box.owner, 3)).sort()).toEqual(expected.sort());
    counts.add(expected.length);
  }
  expect(counts.size).toBeGreaterThan(5);
});
