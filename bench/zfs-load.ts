/** A large tree on ZFS, with many clones and a long history. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dataRoute } from '../services/api/client.ts';
import { fsck } from '../services/cli/fsck.ts';
import { bootGuest } from './guest-box.ts';
import { atMost, median, none, samplePath, timed, under, writeSampleTree, type Row } from './measure.ts';
import { importInto, lease } from './server.ts';

const [FILES, CLONES, MERGES, COMPARED] = [50_000, 100, 500, 50];

export async function benchZfsLoad(image: string): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using box = await bootGuest(dir.path, image);
  writeSampleTree(join(dir.path, 'files'), FILES);
  const seconds = (await timed(() => importInto(box, join(dir.path, 'files')))) / 1000;
  console.error(`${FILES} files are imported and indexed, in ${Math.round(seconds)} s.`);

  const agent = await lease(box);
  const times = [];
  for (let merge = 0; merge < MERGES; merge++) {
    // The first merges are the peer: they have no other clone beside them.
    if (merge >= COMPARED && merge < COMPARED + CLONES)
      await (await lease(box)).call('files/write', { path: '/draft', content: 'A draft' });
    await agent.call('files/write', { path: samplePath(merge * 100), content: `Merge ${merge}` });
    times.push(await timed(() => agent.call('proposals/create')));
    if (merge % COMPARED === 0) console.error(`Merge ${merge} took ${Math.round(times[merge] ?? 0)} ms.`);
  }

  let lost = 0;
  for (let merge = 0; merge < MERGES; merge++) {
    const response = await box.client.send(dataRoute('home', samplePath(merge * 100), { branch: 'main' }));
    if ((await response.text()) !== `Merge ${merge}`) lost++;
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
