/** One lease that takes all that it can get, through its children, in a process of its own. */
import { randomBytes } from 'node:crypto';
import { setPriority } from 'node:os';
import { Client, dataRoute } from '../../services/api/client.ts';
import { samplePath } from '../measure.ts';

const text = (bytes: number): string => randomBytes(bytes / 2).toString('hex');
let large: string | undefined;

/** By name: how many calls it keeps open, and each of them. */
export const GREEDS: Record<string, [number, (child: Client, lane: number) => Promise<unknown>]> = {
  'small reads': [200, (child, lane) => child.call('files/read', { path: samplePath(lane) })],
  'searches by pattern': [20, (child) => child.call('files/search', { query: '\\d+ of [a-z]+ s', match: 'regex' })],
  listings: [20, (child) => child.call('files/list', { recursive: true, limit: 10_000 })],
  'bulk calls': [20, (child) => child.call('files/append', { path: '/', glob: 'd1*/*.md', content: text(8) })],
  'writes of 8 MB': [
    8,
    (child) => child.call('files/write', { path: '/large', content: text(8) + (large ??= text(8e6)) }),
  ],
  'streams of 8 MB': [
    8,
    (child) => child.send(dataRoute('home', '/large'), { method: 'PUT', body: text(8) + (large ??= text(8e6)) }),
  ],
  proposals: [
    50,
    async (child, lane) => {
      await child.call('files/write', { path: `/greed/${lane}/${text(8)}`, content: 'Mine' });
      await child.call('proposals/create');
    },
  ],
};

/** It says when it has begun. Told to stop, it lets its calls end, and says how many it made. */
if (import.meta.main) {
  // It stands for another computer, whose own work would take no core from the box.
  setPriority(19);
  const { NAS_URL = '', NAS_TOKEN, GREED = '' } = process.env;
  const [lanes = 0, call] = GREEDS[GREED] ?? [];
  const children: Client[] = [];
  while (children.length < lanes) {
    const { token } = await new Client(NAS_URL, NAS_TOKEN).call('leases/start_run', { briefing: false });
    children.push(new Client(NAS_URL, token));
  }
  let [isOver, calls] = [false, 0];
  process.once('message', () => (isOver = true));
  const flood = Promise.all(
    children.map(async (child, lane) => {
      for (; !isOver; calls++) await call?.(child, lane);
    }),
  );
  process.send?.('begun');
  await flood;
  process.send?.(calls);
}
