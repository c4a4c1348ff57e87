/** What a checkout costs on ZFS, in a guest. */
import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { dataRoute } from '../services/api/client.ts';
import { bootGuest, password } from './guest-box.ts';
import { under, type Row } from './measure.ts';
import { lease } from './server.ts';

const BYTES = 128 * 2 ** 20;

export async function benchZfsShares(image: string): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  await using guest = await bootGuest(dir.path, image);
  const { client, machine } = guest;
  const allocated = async (): Promise<number> => {
    do await setTimeout(10_000);
    while ((await client.call('operator/shares/list')).shares.some(({ state }) => state !== 'in_step'));
    return Number(await machine.shell.run('zpool wait -t free nas; zpool sync; zpool list -Hpo allocated nas'));
  };
  const agent = await lease(guest);
  await agent.send(dataRoute('home', '/film', {}), { method: 'PUT', body: randomBytes(BYTES) });
  await agent.call('proposals/create');
  const before = await allocated();
  const share = await client.call('operator/shares/open', { password });
  const filled = await allocated();
  const login = `//127.0.0.1/${share.name} -s /dev/null -U ${share.name}%${share.password}`;
  await machine.shell.run(`head -c ${BYTES} /dev/urandom | smbclient ${login} -c 'put - saved'`);
  const saved = await allocated();
  return [
    under("ZFS: space that a checkout takes for main's file", (100 * (filled - before)) / BYTES, 5, '%'),
    under('ZFS: space that a saved file takes beyond its size', (100 * (saved - filled - BYTES)) / BYTES, 5, '%'),
  ];
}
