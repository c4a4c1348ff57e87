/** The process of a `Sandbox`. A second thread watches its memory, since a busy parser never yields to a timer. */
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { JOBS, type Outcome, type Request } from './jobs.ts';

async function answer({ name, input }: Request): Promise<Outcome> {
  const job = (await JOBS[name]()) as (...input: unknown[]) => unknown;
  try {
    return { result: await job(...input) };
  } catch (error) {
    const [firstLine = ''] = String(error instanceof Error ? error.message : error).split('\n');
    return { problem: firstLine.slice(0, 200).replace(/\.$/, '') };
  }
}

if (isMainThread) {
  const watcher = new Worker(new URL(import.meta.url), { workerData: Number(process.argv[2]) });
  watcher.once('online', () => process.send?.('ready'));
  process.on('message', (request: Request) => void answer(request).then((outcome) => process.send?.(outcome)));
  process.on('disconnect', () => process.exit());
} else {
  const parent = process.ppid;
  setInterval(() => {
    if (process.memoryUsage.rss() > (workerData as number) || process.ppid !== parent)
      process.kill(process.pid, 'SIGKILL');
  }, 25);
}
