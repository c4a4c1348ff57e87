import { extname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { Channel, type Ask } from './channel.ts';
import type { Host, IndexFiles } from './host.ts';
import type { Service } from './worker.ts';

const WORKER = new URL(`./worker${extname(import.meta.url)}`, import.meta.url);
const IDLE_MS = 20_000;

// Threads share V8's wrappers of WebAssembly imports, and Node 24's collector of that code can crash the process as it
// frees one. Node's own type stripping and `fetch` use WebAssembly.
setFlagsFromString('--no-wasm-code-gc');

class Ended extends Error {}

interface Running {
  channel: Channel<Service>;
  ended: Promise<void>;
}

/** The index's worker thread, which starts when it is asked something and ends when it is idle. */
export class IndexThread {
  readonly #files: IndexFiles;
  readonly #host: Host;
  readonly #report: (error: unknown) => void;
  #running: Running | undefined;
  /** No thread starts before the one before it has let go of the file. */
  #ending: Promise<void> | undefined;
  #idle: NodeJS.Timeout | undefined;
  #calls = 0;
  #closed = false;

  constructor(files: IndexFiles, host: Host, report: (error: unknown) => void) {
    this.#files = { index: files.index, ledger: files.ledger };
    this.#host = host;
    this.#report = report;
  }

  /** Every call can be repeated, and is, once, if the thread ends under it. */
  readonly ask: Ask<Service> = async (name, ...input): Promise<never> => {
    clearTimeout(this.#idle);
    this.#calls++;
    try {
      for (let attempt = 1; ; attempt++) {
        while (this.#ending) await this.#ending;
        if (this.#closed) throw new Error('The box is stopping.');
        try {
          return (await (this.#running ??= this.#start()).channel.ask(name, ...input)) as never;
        } catch (error) {
          if (!(error instanceof Ended) || attempt > 1) throw error;
        }
      }
    } finally {
      if (--this.#calls === 0 && !this.#closed) this.#idle = setTimeout(() => void this.end(), IDLE_MS).unref();
    }
  };

  /** `meanwhile` runs while there is no thread. */
  end(meanwhile?: () => void): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    // Terminating a thread that is inside SQLite's binding can abort the process, so it is asked to leave.
    running?.channel.ask('exit').catch(() => undefined);
    const done = Promise.all([this.#ending, running?.ended]).then(() => meanwhile?.());
    const ending = done
      .catch(() => undefined)
      .then(() => {
        if (this.#ending === ending) this.#ending = undefined;
      });
    this.#ending = ending;
    return done;
  }

  close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#idle);
    return this.end();
  }

  #start(): Running {
    const worker = new Worker(WORKER, {
      name: 'index',
      workerData: this.#files,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
    const channel = new Channel<Service>(worker, this.#host);
    const ended = new Promise<void>((resolve) => {
      worker.on('error', this.#report).once('exit', () => {
        if (this.#running?.channel === channel) this.#running = undefined;
        channel.abandon(new Ended('The thread of the search index ended.'));
        resolve();
      });
    });
    return { channel, ended };
  }
}
