import { fork, type ChildProcess } from 'node:child_process';
import { extname } from 'node:path';
import { Mutex } from 'async-mutex';
import type { JobName, Jobs, Outcome, Request } from './jobs.ts';

const CHILD = new URL(`./child${extname(import.meta.url)}`, import.meta.url);
const IDLE_MS = 20_000;
/** A job that hangs uses no processor time, so it is also ended after this many times its limit by the clock. */
const PATIENCE = 10;

export interface SandboxLimits {
  /** Processor time, so that a busy box does not take a sound file for a bad one. */
  time: number;
  memory: number;
}

/** The file's fault, not the box's. The message continues "it could not be read: …". */
export class Unreadable extends Error {
  readonly pastLimit: boolean;

  constructor(message: string, pastLimit = false) {
    super(message);
    this.pastLimit = pastLimit;
  }
}

/**
 * Runs parsers on people's files, one job at a time, in a process that may be killed. A worker thread would not do:
 * its limits leave out buffers and native memory, and a crash in native code would take the server along.
 */
export class Sandbox {
  readonly #limits: SandboxLimits;
  readonly #queue = new Mutex();
  #child: Promise<ChildProcess> | undefined;
  #idle: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(limits: SandboxLimits) {
    this.#limits = limits;
  }

  /** `input` is called when the job's turn comes, so that waiting jobs hold no file in memory. */
  run<Name extends JobName>(
    name: Name,
    input: () => Promise<Parameters<Jobs[Name]>> | Parameters<Jobs[Name]>,
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    return this.#queue.runExclusive(async () => {
      const request = { name, input: await input() };
      if (this.#stopped) throw new Error('The box is stopping.');
      clearTimeout(this.#idle);
      try {
        return (await this.#ask(await (this.#child ??= this.#start()), request)) as never;
      } finally {
        this.#idle = setTimeout(() => this.#kill(), IDLE_MS).unref();
      }
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#kill();
  }

  #kill(): void {
    this.#child?.then((child) => child.kill('SIGKILL')).catch(() => undefined);
    this.#child = undefined;
  }

  #start(): Promise<ChildProcess> {
    const child = fork(CHILD, [this.#limits.time, this.#limits.memory].map(String), {
      execArgv: [],
      env: { NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, SystemRoot: process.env.SystemRoot },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const started = new Promise<ChildProcess>((resolve, reject) => {
      const gone = (cause: unknown): void => {
        if (this.#child === started) this.#child = undefined;
        reject(new Error('The process that reads documents did not start.', { cause }));
      };
      child.on('error', gone).once('exit', gone);
      child.once('message', () => resolve(child));
    });
    return started;
  }

  async #ask(child: ChildProcess, request: Request): Promise<unknown> {
    const { time, memory } = this.#limits;
    const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
    const tooSlow = (): void => reject(new Unreadable(`it takes longer than ${time / 1000} s`, true));
    const died = (_code: number | null, signal: string | null): void => {
      // Ctrl-C and systemd signal the whole group, and this process may hear of it first.
      if (this.#stopped || signal === 'SIGTERM' || signal === 'SIGINT') reject(new Error('The box is stopping.'));
      else if (signal === 'SIGALRM') tooSlow();
      else if (signal === 'SIGKILL') reject(new Unreadable(`it needs over ${memory / 2 ** 20} MiB of memory`, true));
      else reject(new Unreadable('it is damaged in a way that crashed the reader'));
    };
    const timer = setTimeout(() => {
      tooSlow();
      this.#kill();
    }, time * PATIENCE);
    child.once('message', resolve).once('exit', died).send(request);
    try {
      const outcome = await promise;
      if ('problem' in outcome) throw new Unreadable(outcome.problem);
      return outcome.result;
    } finally {
      clearTimeout(timer);
      child.off('message', resolve).off('exit', died);
    }
  }
}
