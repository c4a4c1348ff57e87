/** A computer with ZFS, this one or another, and copying a dataset's snapshots from one to another. */
import { addAbortListener } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { outputOf, rowsOf, start, type Child } from '../command.ts';
import type { KeeperFault } from '../../protocol/verbs.ts';

/** A snapshot, or a bookmark that stands for one which is gone. */
export interface Point {
  /** With its @ or #. */
  name: string;
  guid: string;
  txg: number;
}

export class ZfsHost {
  readonly #ssh: string[] | undefined;
  readonly #lost: AbortSignal | undefined;

  /** With the arguments of ssh, another computer. `lost` tells that the pool's disk has gone. */
  constructor(ssh?: string[], lost?: AbortSignal) {
    this.#ssh = ssh;
    this.#lost = lost;
  }

  /** A program that waits for a lost disk cannot be ended, so it is left behind. */
  async unlessLost<Result>(work: Promise<Result>): Promise<Result> {
    const signal = this.#lost;
    if (!signal) return work;
    const { promise, reject } = Promise.withResolvers<never>();
    using listening = new DisposableStack();
    listening.use(addAbortListener(signal, () => reject(signal.reason)));
    return await Promise.race([work, promise]);
  }

  start(args: string[], streaming?: true): Child {
    if (!this.#ssh) return start('zfs', args, { streaming });
    const quoted = args.map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
    return start('ssh', [...this.#ssh, 'env PATH=/usr/local/sbin:/usr/sbin:/sbin:/usr/bin zfs', ...quoted], {
      streaming,
    });
  }

  async run(args: string[], harmless?: KeeperFault[]): Promise<string> {
    return outputOf(await this.unlessLost(this.start(args)), harmless);
  }

  async property(dataset: string, name: string): Promise<string | undefined> {
    const value = await this.run(['get', '-Hp', '-o', 'value', name, dataset], ['missing']);
    return ['', '-'].includes(value) ? undefined : value;
  }

  /** Oldest first. With any further column, ZFS would open each snapshot. */
  async points(dataset: string, types = 'snapshot'): Promise<Point[]> {
    const columns = 'name,guid,createtxg';
    const args = ['list', '-Hp', '-d', '1', '-t', types, '-s', 'createtxg', '-o', columns, dataset];
    return rowsOf(await this.run(args, ['missing'])).map(([name = '', guid = '', txg]) => ({
      name: name.slice(dataset.length),
      guid,
      txg: Number(txg),
    }));
  }

  /** The snapshots, oldest first, with when each was made. It is slow for thousands. */
  async dated(dataset: string): Promise<{ name: string; guid: string; time: number }[]> {
    const args = ['list', '-Hp', '-d', '1', '-t', 'snapshot', '-s', 'createtxg', '-o', 'name,guid,creation', dataset];
    return rowsOf(await this.run(args, ['missing'])).map(([name = '', guid = '', second]) => ({
      name: name.slice(dataset.length),
      guid,
      time: Number(second) * 1000,
    }));
  }

  async destroy(dataset: string, snapshots: Point[]): Promise<void> {
    for (let at = 0; at < snapshots.length; at += 200) {
      const names = snapshots.slice(at, at + 200).map(({ name }) => name.slice(1));
      await this.run(['destroy', `${dataset}@${names.join(',')}`]);
    }
  }
}

export interface Side {
  host: ZfsHost;
  dataset: string;
}

async function transfer(from: Side, to: Side, what: string[], progress: (share: number) => void): Promise<void> {
  const size = Number(/^size\s+(\d+)/m.exec(await from.host.run(['send', '-nP', ...what]))?.[1]);
  const sender = from.host.start(['send', ...what], true);
  const receiver = to.host.start(['receive', '-s', '-u', to.dataset], true);
  let done = 0;
  const piped = pipeline(sender.stdout, receiver.stdin as NodeJS.WritableStream);
  sender.stdout.on('data', (chunk: Buffer) => progress(Math.min(1, (done += chunk.length) / (size || Infinity))));
  const ended = piped.catch(() => sender.kill()).then(() => Promise.all([sender, receiver]));
  const [sent, received] = await from.host.unlessLost(to.host.unlessLost(ended)).catch((error: unknown) => {
    // The side that still has its disk must let go of its snapshot.
    for (const stream of [sender.stdout, receiver.stdin]) stream?.destroy();
    sender.kill();
    throw error;
  });
  // When one side fails the other does too, with less to say.
  for (const result of sent.isTerminated || /broken pipe|signal/i.test(sent.stderr ?? '')
    ? [received, sent]
    : [sent, received])
    outputOf(result);
}

/**
 * Makes `to` end at the snapshot `last`, with every snapshot before it that it lacks, unless `onlyLast`. It goes on from
 * where an interrupted copy stopped. The streams are raw, so what is encrypted stays so. Only with `form` '-Lc' can a
 * plain dataset arrive beneath an encrypted one. Idempotent.
 */
export async function copyDataset(
  from: Side,
  to: Side,
  { last, onlyLast = false, form = '-w' }: { last: string; onlyLast?: boolean; form?: '-w' | '-Lc' },
  progress: (share: number) => void,
): Promise<void> {
  const token = await to.host.property(to.dataset, 'receive_resume_token');
  if (token && (await from.host.unlessLost(from.host.start(['send', '-n', '-t', token]))).failed)
    await to.host.run(['receive', '-A', to.dataset]);
  else if (token) await transfer(from, to, ['-t', token], progress);

  const all = await from.host.points(from.dataset, 'snapshot,bookmark');
  const end = all.find(({ name }) => name === last);
  if (!end) throw new Error(`${from.dataset}${last} is missing.`);
  const mine = all
    .filter(({ txg }) => txg <= end.txg)
    .sort((a, b) => Number(a.name[0] === '@') - Number(b.name[0] === '@'));
  const byGuid = new Map(mine.map((point) => [point.guid, point]));
  const theirs = await to.host.points(to.dataset);
  const shared = theirs.findLast(({ guid }) => byGuid.has(guid));
  // The caller has made sure that the two are of one history, so this is what is left of a first copy.
  if (!shared && theirs.length) await to.host.run(['destroy', '-r', to.dataset]);
  if (shared && shared !== theirs.at(-1)) await to.host.run(['rollback', '-r', to.dataset + shared.name]);

  let base = shared && byGuid.get(shared.guid);
  const send = async (flag: '-i' | '-I', point: Point): Promise<void> => {
    if (base?.guid === point.guid) return;
    await transfer(
      from,
      to,
      [form, ...(base ? [flag, from.dataset + base.name] : []), from.dataset + point.name],
      progress,
    );
    base = point;
  };
  // A run of snapshots can start only from a snapshot.
  const next = mine.find(({ name, txg }) => name[0] === '@' && txg > (base?.txg ?? 0));
  if (onlyLast) await send('-i', end);
  else if (next && base?.name[0] !== '@') await send('-i', next);
  await send('-I', end);
  if ((await to.host.points(to.dataset)).at(-1)?.guid !== end.guid)
    throw new Error(`${to.dataset} did not arrive whole.`);
}
