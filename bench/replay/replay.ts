/** Counts both kinds of error of the default policy: accidents that merge, and harmless changes that wait. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Client } from '../../services/api/client.ts';
import { none, type Row } from '../measure.ts';
import { lease, serve } from '../server.ts';
import { accidents, chores } from './accidents.ts';
import { commits, PACKAGES, releases, type State } from './histories.ts';
import { play, propose, saveAsOwner, store } from './play.ts';

interface Count {
  changes: number;
  gated: number;
}

/** Each change is an agent's run, on top of those before it. One that deletes a file is the owner's, and does not count. */
async function replay(client: Client, states: AsyncIterable<State>, count: Count): Promise<void> {
  const folder = `/histories/${crypto.randomUUID()}`;
  let previous: State['files'] | undefined;
  for await (const { name, files } of states) {
    const changed = Object.fromEntries([...files].filter(([path, bytes]) => !previous?.get(path)?.equals(bytes)));
    const deleted = [...(previous?.keys() ?? [])].filter((path) => !files.has(path));
    if (!previous || deleted.length) await saveAsOwner(client, folder, changed, deleted);
    else if (Object.keys(changed).length) {
      const agent = await lease({ client });
      await store(agent, folder, changed);
      const gate = await propose(agent);
      count.changes++;
      if (gate) {
        count.gated++;
        const losses = gate.losses?.map(({ path, loss }) => `${path.slice(folder.length + 1)} ${loss}`) ?? [];
        console.error(`${name} waits for ${gate.reason_codes.join(', ')}. ${losses.slice(0, 3).join('; ')}`);
        const { commit } = await client.call('operator/gates/show', { gate_id: gate.gate_id, limit: 1 });
        await client.call('operator/gates/approve', { gate_id: gate.gate_id, commit });
      }
    }
    previous = files;
  }
}

function rate(what: string, { changes, gated }: Count): Row {
  const result = `${((100 * gated) / changes).toFixed(1)}%`;
  return { what, figure: `${gated} of ${changes}`, peer: '', result, target: '< 2%', met: gated < changes / 50 };
}

export async function benchReplay(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using server = await serve(join(dir.path, 'data'));
  const { client } = server;
  const [stories, harmless] = [await accidents(), await chores()];
  const wrong = { accidents: 0, chores: 0 };
  for (const story of [...stories, ...harmless]) {
    const isAccident = stories.includes(story);
    if ((await play(client, story)) ? isAccident : !isAccident) continue;
    console.error(`Misjudged: ${story.kind}, ${story.name}.`);
    wrong[isAccident ? 'accidents' : 'chores']++;
  }

  const [tuned, unseen] = [
    { changes: 0, gated: 0 },
    { changes: 0, gated: 0 },
  ];
  await replay(client, commits(), tuned);
  for (const name of PACKAGES.tuned) await replay(client, releases(name), tuned);
  for (const name of PACKAGES.unseen) await replay(client, releases(name), unseen);
  return [
    none(
      `Accidents that merge, of ${stories.length} in ${new Set(stories.map(({ kind }) => kind)).size} kinds`,
      wrong.accidents,
    ),
    none(`Chores that wait, of ${harmless.length}`, wrong.chores),
    rate('Real changes that wait', { changes: tuned.changes + unseen.changes, gated: tuned.gated + unseen.gated }),
    rate('Of those, in packages that no threshold was set on', unseen),
  ];
}
