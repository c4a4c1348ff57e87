/** One row inserted into a large SQLite database on a mount, against a small one. */
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { atMost, median, timed, type Row } from './measure.ts';
import { importInto, lease, NAS, serve } from './server.ts';

const ROUNDS = 5;
const MEGABYTES = { small: 5, large: 500 };
/** Four of them fill a page. */
const ROW = 'randomblob(1000)';

type Cost = Record<'sent' | 'received' | 'written' | 'read' | 'time', number>;

export async function benchRows(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  using source = mkdtempDisposableSync(join(dir.path, 'source-'));
  for (const [name, megabytes] of Object.entries(MEGABYTES)) {
    const rows = Math.ceil((megabytes * 1e6) / 1024);
    await execa('sqlite3', [
      join(source.path, name),
      `CREATE TABLE t AS SELECT ${ROW} FROM generate_series(1, ${rows})`,
    ]);
  }
  await using server = await serve(join(dir.path, 'data'));
  await importInto(server, source.path);
  const agent = await lease(server);

  const wire = { sent: 0, received: 0 };
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(new URL(agent.url).port), host: '127.0.0.1', noDelay: true });
    near.on('data', ({ length }) => (wire.sent += length));
    far.on('data', ({ length }) => (wire.received += length));
    pipeline(near, far, near, () => undefined);
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  const work = join(dir.path, 'work');
  const mount = execa(process.execPath, [NAS, 'mount', work, '--spool', join(dir.path, 'spool')], {
    env: {
      NAS_URL: `http://127.0.0.1:${(relay.address() as AddressInfo).port}`,
      NAS_TOKEN: agent.headers.authorization?.slice(7),
    },
    stderr: 'inherit',
  });
  await using undo = new AsyncDisposableStack();
  undo.defer(async () => void (mount.kill(), await mount));
  await Promise.race([once(mount.stdout, 'data'), mount]);

  const insert = async (name: string): Promise<Cost> => {
    const [before, { sent, received }] = [(await agent.call('leases/show')).budgets, { ...wire }];
    const time = await timed(() => execa('sqlite3', [join(work, name), `INSERT INTO t VALUES (${ROW})`]));
    const after = (await agent.call('leases/show')).budgets;
    const [written, read] = [before.write_bytes - after.write_bytes, before.read_bytes - after.read_bytes];
    return { sent: wire.sent - sent, received: wire.received - received, written, read, time };
  };
  const rounds: { small: Cost; large: Cost }[] = [];
  for (let round = 0; round < ROUNDS; round++)
    rounds.push({ small: await insert('small'), large: await insert('large') });

  // Means, so that a first insertion that cost more than the others would show.
  const kilobytes = (size: 'small' | 'large', cost: keyof Cost): number =>
    rounds.reduce((sum, round) => sum + round[size][cost], 0) / ROUNDS / 1000;
  const bytes = (what: string, cost: keyof Cost): Row => {
    const row = atMost(what, kilobytes('large', cost), `${MEGABYTES.small} MB`, kilobytes('small', cost), 2, 'kB');
    return { ...row, result: row.result.replace('the time', 'the bytes') };
  };
  const time = (size: 'small' | 'large'): number => median(rounds.map((round) => round[size].time));
  const what = `A row in ${MEGABYTES.large} MB`;
  return [
    bytes(`${what}, sent`, 'sent'),
    bytes(`${what}, received`, 'received'),
    bytes(`${what}, charged as written`, 'written'),
    bytes(`${what}, charged as read`, 'read'),
    { ...atMost(what, time('large'), `${MEGABYTES.small} MB`, time('small'), Infinity), target: '' },
  ];
}
