/** Each way to lose a file, through each interface. The quick form takes a seeded two interfaces for each way. */
import { expect, test } from 'vitest';
import { noise } from '../../../bench/replay/originals.ts';
import { ACTIONS } from '../../../services/core/trust/scope.ts';
import { startWithGateways } from '../../support/clients.ts';
import { freePort } from '../../support/mount.ts';
import { handsOf, INTERFACES } from './hands.ts';
import { WAYS } from './ways.ts';

const SEED = process.env.SEED ?? '20270102';

function interfacesFor(way) {
  const lot = (name) => noise(4, `${SEED} ${way} ${name}`).readUInt32BE();
  const drawn = (WAYS[way].only ?? INTERFACES).toSorted((a, b) => lot(a) - lot(b));
  return process.env.NAS_LONG ? drawn : drawn.slice(0, 2);
}

/** Gives the first gate. */
async function follow({ steps }, agent, hands, at) {
  for (const step of steps) {
    await step(hands, at);
    const stopped = await agent.propose().then(
      () => undefined,
      (error) => (error.body?.code === 'gate_required' ? error.body.details : Promise.reject(error)),
    );
    if (stopped) return stopped;
  }
  return { reason_codes: [] };
}

test.for(INTERFACES)(
  'through %s, main loses nothing that a person has not seen',
  { timeout: 600_000 },
  async (name) => {
    const smbPort = name === 'smb' ? await freePort() : undefined;
    const box = await startWithGateways({ smbPort });
    if (smbPort) await box.owner.call('operator/shares/agents', { smb: 'on' });
    const ways = [];
    for (const [title, way] of Object.entries(WAYS).filter(([each]) => interfacesFor(each).includes(name))) {
      const folder = `/home/${ways.length}`;
      const files = typeof way.files === 'function' ? await way.files() : way.files;
      ways.push({ ...way, title, files, folder, at: (path) => `${folder}/${path}` });
    }
    expect(ways).not.toEqual([]);
    const all = ways.flatMap(({ files, at }) => Object.entries(files).map(([path, bytes]) => [at(path), bytes]));
    await box.import(Object.fromEntries(all));

    const agent = await box.agent({ grants: [{ path: '/', actions: ACTIONS }] });
    const hands = await handsOf(name, agent, { smbPort });
    for (const way of ways) {
      const { gate_id, reason_codes } = await follow(way, agent, hands, way.at);
      expect.soft(reason_codes.join(), way.title).toMatch(way.reason);
      if (gate_id) await box.owner.call('operator/gates/deny', { gate_id });
      const left = Object.values(await box.owner.tree({ branch: 'main' }, way.folder));
      const lost = Object.entries(way.keeps ?? way.files).filter(
        ([, bytes]) => !left.some((text) => text.startsWith(String(bytes))),
      );
      expect
        .soft(
          lost.map(([path]) => path),
          way.title,
        )
        .toEqual([]);
    }
    await box.owner.expectClean();
  },
);
