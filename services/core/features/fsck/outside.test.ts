import { globSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { scratch, startBox } from '../../../../test/support/box.ts';
import { save, treeIn } from '../../../../test/support/checkout.ts';
import { poolStandIn } from '../../../../test/support/pool-stand-in.ts';
import { fsck } from '../../../cli/fsck.ts';
import { ZfsEngine } from '../../../storage/zfs/zfs-engine.ts';

// As on ZFS, a volume counts its own files.
vi.mock('node:fs/promises', async (original) => {
  const fs = await original();
  const statfs = async (dir) => {
    const files = (await fs.readdir(dir, { recursive: true })).length;
    return { files, ffree: 0, blocks: 2 ** 30, bfree: 2 ** 30, bavail: 2 ** 30, bsize: 4096 };
  };
  return { ...fs, statfs: (dir) => (dir.includes('/pool') ? statfs(dir) : fs.statfs(dir)) };
});

const outside = (words) => ({ area: 'outside', problem: expect.stringMatching(words) });

async function onVolumes() {
  const root = join(scratch(), 'pool');
  const keeper = poolStandIn(root);
  const files = { '/docs/a': 'a', '/docs/b': 'b', '/docs/deep/c': 'c', '/old/d': 'd' };
  const box = await startBox({ files, engine: () => () => new ZfsEngine(keeper, root) });
  const [main] = globSync(join(root, 'trees/*'));
  const problems = async (quick) => (await fsck(box.owner.client, quick)).problems;
  const setAside = () => Object.assign({}, ...globSync(join(main, 'found/*')).map((dir) => treeIn(dir)));
  return { box, root, main, at: (path) => join(main, 'files', path), problems, setAside };
}

test("files put into the embedded engine's folders are found, and outlast a restart", async () => {
  const box = await startBox({ files: { '/big': 'b'.repeat(50_000) } });
  const [folder] = globSync(join(box.data, 'store/blobs/??'));
  const places = ['store/a.jpg', 'store/blobs/incoming/b.jpg', 'store/shares/c.jpg'].map((path) =>
    join(box.data, path),
  );
  places.push(join(folder, 'd.jpg'));
  for (const place of places) save(place, 'a photo');
  await box.restart();
  const { problems } = await fsck(box.owner.client, true);
  expect(problems).toHaveLength(4);
  for (const place of places) expect(problems).toContainEqual(outside(`^${place} was put there .* nas import`));
});

test("what was put into main's volume, changed or removed is found, with its place", async () => {
  const { main, at, problems } = await onVolumes();
  expect(await problems()).toEqual([]);
  save(at('/docs/deep/album/1.jpg'), 'a photo');
  save(join(main, '2.jpg'), 'a photo');
  save(at('/docs/a'), 'A');
  rmSync(at('/docs/b'));
  expect(await problems()).toEqual([
    outside(`^/docs/a in main of home was changed from outside, at ${at('/docs/a')}`),
    outside('^/docs/b in main of home was removed from outside.* from a snapshot'),
    outside(`^/docs/deep/album was put into main .* It is at ${at('/docs/deep/album')}. .* nas import`),
    outside(`^${main}/2.jpg was put there`),
  ]);
  expect(await problems(true)).toHaveLength(3);
});

test("what was put into a branch's volume is found", async () => {
  const { box, root, problems } = await onVolumes();
  await (await box.agent()).write({ '/draft': 'draft' });
  const [draft] = globSync(join(root, 'forks/*/files/draft'));
  save(join(draft, '../docs/deep/1.jpg'), 'a photo');
  expect(await problems()).toEqual([outside(/^\/docs\/deep\/1.jpg was put into the branch cleo/)]);
});

test('a merge neither destroys what came from outside nor is blocked by it', async () => {
  const { box, at, problems, setAside } = await onVolumes();
  const agent = await (await box.agent()).write({ '/same': 'box', '/file': 'box', '/dir/x': 'box', '/docs/a': 'box' });
  await agent.move('/docs/deep', '/deep');
  await agent.write({ '/deep/new': 'box' });
  await agent.delete('/old', { recursive: true });
  const theirs = ['/same', '/file/1', '/dir', '/docs/a', '/deep/2', '/docs/deep/new', '/old/3'];
  for (const path of theirs) save(at(path), path);
  await box.merge(agent);
  expect(treeIn(at(''))).toEqual(await box.main());
  expect(setAside()).toEqual(Object.fromEntries(theirs.map((path) => [path, path])));
  expect(await problems()).toEqual([outside('/found/.* would have been destroyed')]);
});

test('a link from outside leads no merge out of the volume', async () => {
  const { box, at } = await onVolumes();
  const elsewhere = scratch();
  save(join(elsewhere, 'x'), 'theirs');
  const agent = await (await box.agent()).write({ '/link/x': 'box' });
  symlinkSync(elsewhere, at('/link'));
  await agent.propose();
  expect([treeIn(elsewhere), readFileSync(at('/link/x'), 'utf8')]).toEqual([{ '/x': 'theirs' }, 'box']);
});

test('the last snapshot with a file that was removed from outside is kept', async () => {
  const { box, at } = await onVolumes();
  const names = async () => (await box.owner.call('operator/snapshots/list')).snapshots;
  await box.change((agent) => agent.write({ '/one': '1' }));
  expect(await names()).toEqual([]);
  const { id } = box.core().mainline.head('home');
  rmSync(at('/docs/b'));
  await box.change((agent) => agent.write({ '/two': '2' }));
  expect(await names()).toMatchObject([{ name: expect.stringMatching(/^outside-change-/), commit: id }]);
});
