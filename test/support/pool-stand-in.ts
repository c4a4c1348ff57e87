/** A keeper over plain folders, whose snapshots and clones are copies. The ZFS engine's own code runs as it does on a pool. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export function poolStandIn(root) {
  const snapshots = new Map();
  const dirOf = ({ volume, snapshot }) =>
    join(root, snapshot ? `snapshots/${volume}@${snapshot}` : `${volume[0] === 't' ? 'trees' : 'forks'}/${volume}`);
  const copy = (from, to) => void execFileSync('cp', ['-aT', dirOf(from), dirOf(to)]);
  for (const kind of ['trees', 'forks', 'snapshots']) mkdirSync(join(root, kind), { recursive: true });
  const verbs = {
    create: (input) => mkdirSync(dirOf(input), { recursive: true }),
    mount: dirOf,
    fork: ({ volume, origin }) => copy(origin, { volume }),
    destroyFork: (input) => rmSync(dirOf(input), { recursive: true, force: true }),
    seal({ volume, snapshot }) {
      copy({ volume }, { volume, snapshot });
      snapshots.set(volume, [...(snapshots.get(volume) ?? []), snapshot]);
    },
    inventory: () =>
      ['trees', 'forks']
        .flatMap((kind) => readdirSync(join(root, kind)))
        .map((volume) => ({ volume, fork: volume[0] === 'f', snapshots: snapshots.get(volume) ?? [] })),
  };
  return { ask: async (verb, input) => verbs[verb]?.(input) };
}
