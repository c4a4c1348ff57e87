import type { Problem } from '../protocol/problems.ts';
import { KeeperError, type Job, type Stage } from '../protocol/verbs.ts';

/** `share` runs from 0 to 1, where it is known. */
export type Report = (stage: Stage, share?: number) => void;

/** An error that nobody foresaw has only its own words. */
export function problemIn(error: Error): Problem {
  const { problem, ...values } = error instanceof KeeperError ? error.details : {};
  return typeof problem === 'string' ? { ...values, problem } : { problem: 'work_failed', output: error.message };
}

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
    if (busy)
      throw new KeeperError('exists', `The ${busy} job is still running. Wait until it ends.`, {
        problem: 'job_running',
        kind: busy,
      });
  }

  /** `work` gives the words that sum it up. */
  start(kind: Job['kind'], work: (report: Report) => Promise<Stage>): void {
    this.requireIdle(kind);
    const job: Job = { kind, state: 'running', message: 'Starting', details: { stage: 'starting' } };
    this.#last.set(kind, job);
    void work(({ message, ...details }, progress) => Object.assign(job, { message, details, progress })).then(
      ({ message, ...details }) => Object.assign(job, { state: 'done', message, details, progress: 1 }),
      (error: Error) => {
        console.error(`The ${kind} job failed: ${error.message}`);
        Object.assign(job, { state: 'failed', message: error.message, details: problemIn(error) });
      },
    );
  }
}
