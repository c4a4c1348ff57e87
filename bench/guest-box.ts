/** A box in a guest, claimed and with a pool. */
import { join } from 'node:path';
import { Client } from '../services/api/client.ts';
import { MINUTE } from '../services/core/base/limits.ts';
import { blankDisk, flashedDisk, Machine } from '../test-vm/machine.ts';

export const password = 'a password for the benchmark';

export interface Guest extends AsyncDisposable {
  machine: Machine;
  client: Client;
  env: { NAS_URL: string; NAS_TOKEN: string };
}

export async function bootGuest(dir: string, image: string): Promise<Guest> {
  const disks = [await flashedDisk(join(dir, 'system'), image), await blankDisk(join(dir, 'pool'), 'POOL', '16G')];
  await using unlessReady = new AsyncDisposableStack();
  const machine = unlessReady.adopt(await Machine.start({ dir, disks, shell: true, cpus: 1 }), (each) =>
    each.cutPower(),
  );
  await machine.answering();
  const { token } = await new Client(machine.url).call('system/claim', { password });
  const client = new Client(machine.url, token);
  const free = (await client.call('operator/system/disks')).disks.filter(({ unusable }) => !unusable);
  const chosen = { disks: free.map(({ name }) => name), confirm: free.map(({ confirmation }) => confirmation) };
  await client.call('operator/system/create_pool', { layout: 'single', password, ...chosen });
  const env = { NAS_URL: machine.url, NAS_TOKEN: token };
  const logIn = async (): Promise<void> => {
    env.NAS_TOKEN = (await new Client(machine.url).call('system/login', { password })).token;
    client.headers.authorization = `Bearer ${env.NAS_TOKEN}`;
  };
  // A login lasts an hour, and a benchmark may take longer.
  unlessReady.adopt(
    setInterval(() => void logIn().catch(console.error), 15 * MINUTE),
    clearInterval,
  );
  const running = unlessReady.move();
  return { machine, client, env, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
