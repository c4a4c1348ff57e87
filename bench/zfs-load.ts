/** A large tree on ZFS, with many clones and a long history. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dataRoute } from '../services/api/client.ts';
import { fsck } from '../services/cli/fsck.ts';
import { bootGuest } from './guest-box.ts';
import { atMost, median, none, samplePath, sampleText, timed, under, writeSampleTree, type Row } from './measure.ts';
import { importInto, indexed, lease } from './server.ts';

const [FILES, CLONES, MERGES, COMPARED] = [50_000, 100, 500, 50];
const PART_FILES = 2000;

const pathOf = (merge: number): string =>
  `/${Math.floor((merge * 100) / PART_FILES)}/${samplePath((merge * 100) % PART_FILES)}`;

/** It only adds, so that 500 files of one lease need no approval. */
const textOf = (merge: number): string => `${sampleText((merge * 100) % PART_FILES)}Merge ${merge}\n`;

export async function benchZfsLoad(image: string): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using box = await bootGuest(dir.path, image);
  // An emulated guest takes an hour to import them all, so one part is imported and the box copies it.
  writeSampleTree(join(dir.path, 'files'), PART_FILES);
  await importInto(box, join(dir.path, 'files'), '/0');
  const commit = (await box.client.call('operator/snapshots/create', { name: 'imported' })).commit;
  for (let part = 1; part < FILES / PART_FILES; part++) {
    await box.client.call('operator/commits/restore', { commit, path: '/0', to: `/${part}` });
    await indexed(box.client);
    console.error(`${(part + 1) * PART_FILES} files are stored and indexed.`);
  }

  const agent = await lease(box);
  const times = [];
  for (let merge = 0; merge < MERGES; merge++) {
    // The first merges are the peer: they have no other clone beside them.
    if (merge >= COMPARED && merge < COMPARED + CLONES)
      await (await lease(box)).call('files/write', { path: '/draft', content: 'A draft' });
    await agent.call('files/write', { path: pathOf(merge), content: textOf(merge) });
    times.push(await timed(() => agent.call('proposals/create')));
    if (merge % COMPARED === 0) console.error(`Merge ${merge} took ${Math.round(times[merge] ?? 0)} ms.`);
  }

  let lost = 0;
  for (let merge = 0; merge < MERGES; merge++) {
    const response = await box.client.send(dataRoute('home', pathOf(merge), { branch: 'main' }));
    if ((await response.text()) !== textOf(merge)) lost++;
  }
  const inGuest = async (script: string): Promise<number> => Number(await box.machine.shell.run(script));
  const clones = await inGuest('zfs list -Hrd1 -o name nas/agent-nas/forks | tail -n +2 | wc -l');
  const kilobytes = await inGuest(`awk '/VmHWM/ { print $2 }' /proc/$(systemctl show -P MainPID nasd)/status`);
  return [
    none(`ZFS: updates that main lacks, after ${MERGES} merges into ${FILES} files`, lost),
    atMost(
      `ZFS: a merge, the last ${COMPARED}, beside ${clones} clones`,
      median(times.slice(-COMPARED)),
      `the first ${COMPARED}`,
      median(times.slice(0, COMPARED)),
      1.5,
    ),
    under('ZFS: most memory of nasd', (kilobytes * 1024) / 1e6, 400, 'MB'),
    none('ZFS: problems that nas fsck finds', (await fsck(box.client)).problems.length),
  ];
}
