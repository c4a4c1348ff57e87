/** Every guest has 2 GiB. This one has just been given a household's files, and has all its background work to do at once. */
import { beforeAll, expect, test } from 'vitest';
import { lines } from '../../test/support/box.ts';
import { cli } from '../../test/support/cli.ts';
import { eventually, guestBox } from '../../test/support/guest-box.ts';
import { photograph } from '../../test/support/photographs.ts';
import { sample, thumbnailOf } from '../../test/support/thumbnails.ts';
import { keepWorking } from '../../test/support/working.ts';

const box = guestBox();
const { owner, sh } = box;
const named = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));
/** An empty box at the end gives each its own hash, so that each is decoded. */
const heic = (index) => Buffer.concat([sample('large.heic'), Buffer.from(`\0\0\0\x09free${index}`)]);
const processes = () => sh('systemctl show --property MainPID,NRestarts nasd nas-keeper');
const memoryKills = async () => Number(await sh("awk '/^oom_kill/ { print $2 }' /proc/vmstat"));
let before;

beforeAll(async () => {
  await box.boot([await box.flash(), await box.blank('POOL', '3G')], { cpus: 2 });
  await box.claim();
  await box.makePool(['POOL']);
  before = await processes();
});

test('an agent reads, writes and merges while the box indexes, recognises text and makes thumbnails', async () => {
  expect(Number(await sh("awk '/^MemTotal/ { print $2 }' /proc/meminfo"))).toBeLessThan(2 * 2 ** 20);
  const photos = {
    ...named(6, (index) => [`/photos/${index}.heic`, heic(index)]),
    '/photos/a.jpg': await photograph(0, '2025:07:14 18:30:00', 4032),
    '/photos/b.jpg': await photograph(1, '2025:07:15 09:00:00', 4032),
  };
  const notes = named(200, (index) => [`/notes/${index}.md`, `note${index}\n${lines(200)}`]);
  const scans = { '/scans/bill.pdf': sample('water-bill.pdf'), '/scans/wages.pdf': sample('wage-statement.pdf') };
  await box.change(() => owner.write({ '/docs/a.md': lines(20), ...photos, ...notes, ...scans }));

  const agent = keepWorking(await box.hire({ grants: [{ path: '/docs', actions: ['write', 'propose'] }] }), 5000);
  await agent.mergesAgain();
  expect((await owner.call('operator/search/status')).merges_waiting).toBeGreaterThan(0);
  const lookers = await Promise.all([box.hire(), box.hire()]);
  // Emulated, a photo can wait for its turn for longer than the 5 minutes that fetch waits for an answer.
  await Promise.all([
    ...Object.keys(photos).map((path) =>
      eventually(async () => expect((await thumbnailOf(owner, path)).toString('latin1', 8, 12)).toBe('WEBP'), 900_000),
    ),
    ...lookers.map((looker, index) =>
      eventually(async () => {
        const { images } = await looker.call('files/read', { path: `/photos/${index}.heic`, images: true });
        expect(images).toHaveLength(1);
      }, 900_000),
    ),
  ]);
  await agent.mergesAgain();
  await eventually(async () => expect((await owner.call('operator/search/status')).merges_waiting).toBe(0), 900_000);
  const written = await agent.stop();

  expect(await owner.tree({}, '/docs/notes')).toEqual(written);
  await eventually(async () => expect(await owner.found('note199')).toEqual(['/notes/199.md']));
  expect(await owner.found('Orchards')).toEqual(['/scans/wages.pdf']);
  expect((await owner.call('operator/search/status')).unreadable).toEqual([]);
  expect([await memoryKills(), await processes()]).toEqual([0, before]);
  console.log(await sh('systemctl show --property MemoryPeak nasd'));
}, 2_400_000);

test('when memory does run out, a parser goes and the box stays', async () => {
  await thumbnailOf(owner, '/photos/a.jpg', { size: 'large' });
  await sh('echo f > /proc/sysrq-trigger');
  await eventually(async () => expect(await memoryKills()).toBe(1));
  expect(await sh('dmesg | grep "Killed process"')).toContain('oom_score_adj:1000');
  expect((await thumbnailOf(owner, '/photos/b.jpg', { size: 'large' })).length).toBeGreaterThan(0);
  expect(await processes()).toBe(before);
  expect(await cli(box.machine.url, owner.token).json('fsck')).toMatchObject({ clean: true, problems: [] });
});
