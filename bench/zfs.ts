/** The ZFS engine, measured inside a guest so that the box and its peer share one machine. */
import { mkdtempDisposableSync, readFileSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { bootGuest } from './guest-box.ts';
import { atMost, under, writeSampleTree, type Row } from './measure.ts';
import { NAS } from './server.ts';

export async function benchZfs(image: string, largest: number): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using box = await bootGuest(dir.path, image);
  const { machine, client, env } = box;
  for (const [tree, files] of Object.entries({ small: largest / 10, large: largest })) {
    console.error(`Importing ${files} files into the guest.`);
    writeSampleTree(join(dir.path, tree), files);
    await client.call('operator/trees/create', { name: tree });
    await execa(process.execPath, [NAS, 'import', join(dir.path, tree), '/', '--tree', tree], { env });
  }
  await setTimeout(20_000);

  console.error('Measuring in the guest.');
  await machine.shell.write('/run/bench/measure.ts', readFileSync(join(import.meta.dirname, 'measure.ts')));
  await machine.shell.write('/run/bench/guest.mts', readFileSync(join(import.meta.dirname, 'guest.ts')));
  const output = await machine.shell.run(`NAS_TOKEN=${env.NAS_TOKEN} node --no-warnings /run/bench/guest.mts`);
  const figures = JSON.parse(output) as Record<string, number>;
  const of = (name: string): number => figures[name] ?? NaN;
  const scaling = (what: string, name: string): Row =>
    atMost(`ZFS: ${what}, ${largest} files`, of(`large ${name}`), `${largest / 10} files`, of(`small ${name}`), 1.5);
  const eight = (when: string, name: string): Row =>
    atMost(`ZFS: 8 first writes together, ${when}`, of(name), '8 snapshots and clones', of('bare together'), 1);
  return [
    atMost('ZFS: lease to first write', of('large first write'), 'zfs snapshot and clone', of('bare'), 1),
    atMost('ZFS: the same with no spare clone', of('large cold write'), 'zfs snapshot and clone', of('bare'), 1),
    eight('after a rest', 'rested together'),
    eight('straight after a merge', 'merged together'),
    scaling('lease to first write', 'first write'),
    scaling('10-file diff', 'diff'),
    scaling('10-file merge', 'merge'),
    under('ZFS: space that merging 1 GiB allocates', of('allocated') * 100, 5, '%'),
    under('Compressed image', statSync(`${image}.xz`).size / 1e6, 600, 'MB'),
  ];
}
