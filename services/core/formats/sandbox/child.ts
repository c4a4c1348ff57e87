/** The process of a `Sandbox`. A second thread enforces its limits, since a busy parser never yields to a timer. */
import { getHeapStatistics } from 'node:v8';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { connectHost, type Answer } from './host.ts';
import { explained, PastLimit } from '../readers/reader.ts';
import { JOBS, type Outcome, type Piece, type Request } from './jobs.ts';

const [time, memory] = process.argv.slice(2).map(Number) as [number, number];
/** The processor time at which the running job must have ended, or 0 between jobs. */
const deadline: Float64Array = isMainThread ? new Float64Array(new SharedArrayBuffer(8)) : (workerData as Float64Array);

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Under bubblewrap there is no /proc, so the peak stands in. Elsewhere the peak may be inherited from the box. */
const residentBytes = await Promise.try(() => process.memoryUsage.rss()).then(
  () => () => process.memoryUsage.rss(),
  () => () => process.resourceUsage().maxRSS * 1024,
);

/** So that one file's or page's pixels do not count against the next. */
function tidy(): void {
  if (getHeapStatistics().external_memory > memory / 8) globalThis.gc?.();
}

const arrived = new Map<number, Buffer>();

function take({ index, size, start, piece }: Piece): void {
  if (start === 0) arrived.set(index, Buffer.allocUnsafeSlow(size));
  arrived.get(index)?.set(piece, start);
}

async function answer({ name, input }: Request): Promise<Outcome> {
  for (const [index, bytes] of arrived) input[index] = bytes;
  arrived.clear();
  const job = (await JOBS[name]()) as (...input: unknown[]) => unknown;
  tidy();
  deadline[0] = processorMs() + time;
  try {
    return { result: await job(...input) };
  } catch (thrown) {
    const error = explained(thrown) as Error;
    const [firstLine = ''] = error.message.split('\n');
    return { problem: firstLine.slice(0, 200).replace(/\.$/, ''), pastLimit: error instanceof PastLimit };
  } finally {
    deadline[0] = 0;
  }
}

if (isMainThread) {
  const watcher = new Worker(new URL(import.meta.url), { argv: process.argv.slice(2), workerData: deadline });
  watcher.once('online', () => process.send?.('ready'));
  const hear = connectHost((question) => {
    process.send?.(question);
    if (question.wants !== 'words') return;
    tidy();
    // Each page of a scan has the whole time. The box counts the pages.
    deadline[0] = processorMs() + time;
  });
  process.on('message', (message: Request | Answer | Piece) => {
    if ('answer' in message) hear(message);
    else if ('piece' in message) take(message);
    else void answer(message).then((outcome) => process.send?.(outcome));
  });
  process.on('disconnect', () => process.exit());
} else {
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent) process.kill(process.pid, 'SIGKILL');
    if (residentBytes() > memory) process.kill(process.pid, 'SIGUSR2');
    if (processorMs() > (deadline[0] || Infinity)) process.kill(process.pid, 'SIGALRM');
  }, 25);
}
