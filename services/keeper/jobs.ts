import { KeeperError, type Job } from '../protocol/verbs.ts';

/** `share` runs from 0 to 1, where it is known. */
export type Report = (step: string, share?: number) => void;

/** Work that outlasts the request that began it. One of each kind runs at a time, and the last is remembered. */
export class Jobs {
  readonly #last = new Map<Job['kind'], Job>();

  list(): Job[] {
    return [...this.#last.values()];
  }

  isRunning(...kinds: Job['kind'][]): boolean {
    return kinds.some((kind) => this.#last.get(kind)?.state === 'running');
  }

  requireIdle(...kinds: Job['kind'][]): void {
    const busy = kinds.find((kind) => this.isRunning(kind));
    if (busy) throw new KeeperError('exists', `The ${busy} job is still running. Wait until it ends.`);
  }

  /** `work` gives the words that sum it up. */
  start(kind: Job['kind'], work: (report: Report) => Promise<string>): void {
    this.requireIdle(kind);
    const job: Job = { kind, state: 'running', message: 'Starting' };
    this.#last.set(kind, job);
    void work((message, progress) => Object.assign(job, { message, progress })).then(
      (message) => Object.assign(job, { state: 'done', message, progress: 1 }),
      (error: Error) => {
        console.error(`The ${kind} job failed: ${error.message}`);
        Object.assign(job, { state: 'failed', message: error.message });
      },
    );
  }
}
