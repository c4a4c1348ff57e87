import type { ChildProcess } from 'node:child_process';
import { addAbortListener, on } from 'node:events';
import { extname, join } from 'node:path';
import { whyNoBubblewrap } from './bubblewrap.ts';
import { startConfined, type Confined } from './confinement.ts';
import type { Host, Question } from './host.ts';
import type { Outcome, Piece, Request } from './jobs.ts';
import { room, type Tenant } from './room.ts';

const CHILD = join(import.meta.dirname, `child${extname(import.meta.url)}`);
const [WHOLE_BYTES, PIECE_BYTES] = [16 * 2 ** 20, 2 ** 20];
const IDLE_MS = 20_000;
/** A job that hangs uses no processor time, so it is also ended after this many times its limit by the clock. */
export const PATIENCE = 10;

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

/** The kernel ended the parser, for want of memory that others were using. */
class CrowdedOut extends Unreadable {}

export const stopping = (): Error => new Error('The box is stopping.');

/** A message is copied twice on each side, which would leave a parser no room for a file near the limit. */
async function withLargeInputsSent(child: ChildProcess, request: Request, signal: AbortSignal): Promise<Request> {
  const input = [...request.input];
  for (const [index, bytes] of input.entries()) {
    if (!(bytes instanceof Uint8Array) || bytes.length <= WHOLE_BYTES) continue;
    input[index] = undefined;
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      const piece: Piece = { index, size: bytes.length, start, piece: bytes.subarray(start, start + PIECE_BYTES) };
      const { promise, resolve } = Promise.withResolvers<unknown>();
      const hung = addAbortListener(signal, resolve);
      child.send(piece, resolve);
      await promise;
      hung[Symbol.dispose]();
    }
  }
  return { ...request, input };
}

/** One process of a `Sandbox`, started when it is needed and ended when it is idle. It takes one job at a time. */
export class Parser implements Tenant {
  isBusy = false;
  readonly #limits: SandboxLimits;
  readonly #nice: number;
  #child: Promise<Confined> | undefined;
  #idle: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(limits: SandboxLimits, nice: number) {
    this.#limits = limits;
    this.#nice = nice;
  }

  async run(request: Request, host: Partial<Host>): Promise<unknown> {
    clearTimeout(this.#idle);
    this.isBusy = true;
    const served = { ...host, room: () => room.enter(this, this.#limits.memory) };
    try {
      const outcome = await this.#attempt(request, served).catch(async (error: unknown) => {
        if (!(error instanceof CrowdedOut)) throw error;
        await served.room();
        return this.#attempt(request, served);
      });
      if ('problem' in outcome) throw new Unreadable(outcome.problem, outcome.pastLimit);
      return outcome.result;
    } finally {
      this.isBusy = false;
      this.#idle = setTimeout(() => this.evict(), IDLE_MS).unref();
      room.review();
    }
  }

  stop(): void {
    this.#stopped = true;
    this.evict();
  }

  evict(): void {
    this.#child?.then(({ child }) => child.kill('SIGKILL')).catch(() => undefined);
    this.#child = undefined;
    room.leave(this);
  }

  async #attempt(request: Request, host: Partial<Host>): Promise<Outcome> {
    if (this.#stopped) throw stopping();
    const child = await (this.#child ??= this.#start());
    return this.#converse(child, request, host).catch((error: unknown) => {
      this.evict();
      throw error;
    });
  }

  #start(): Promise<Confined> {
    const started = whyNoBubblewrap().then((why) => {
      const words = ['--expose-gc', CHILD, String(this.#limits.time), String(this.#limits.memory)];
      const confined = startConfined(words, { bubblewrap: !why, nice: this.#nice });
      return new Promise<Confined>((resolve, reject) => {
        const gone = (cause: unknown): void => {
          if (this.#child === started) this.#child = undefined;
          reject(new Error('The process that reads documents did not start.', { cause }));
        };
        confined.child.on('error', gone).once('exit', gone);
        confined.child.once('message', () => resolve(confined));
      });
    });
    return started;
  }

  /** Answers the job's questions until it gives its outcome. The clock stops while the box works on one. */
  async #converse({ child, signal }: Confined, request: Request, host: Partial<Host>): Promise<Outcome> {
    if (this.#stopped) throw stopping();
    const hung = new AbortController();
    const wait = (): NodeJS.Timeout => setTimeout(() => hung.abort(), this.#limits.time * PATIENCE);
    let timer = wait();
    try {
      const messages = on(child, 'message', { close: ['exit'], signal: hung.signal });
      // If it has died meanwhile, the loop ends.
      child.send(await withLargeInputsSent(child, request, hung.signal), () => undefined);
      for await (const [message] of messages as AsyncIterable<[Outcome | Question]>) {
        if (!('wants' in message)) return message;
        clearTimeout(timer);
        const serve = Object.hasOwn(host, message.wants) && (host[message.wants] as (...input: unknown[]) => unknown);
        if (!serve) break;
        const answer = await serve(...message.input);
        // If it has died meanwhile, the loop ends.
        child.send({ answer }, () => undefined);
        timer = wait();
      }
    } catch (error) {
      throw hung.signal.aborted ? this.#death('SIGALRM') : error;
    } finally {
      clearTimeout(timer);
    }
    throw this.#death(signal());
  }

  #death(signal: string | undefined): Error {
    const { time, memory } = this.#limits;
    // Ctrl-C and systemd signal the whole group, and this process may hear of it first.
    if (this.#stopped || signal === 'SIGTERM' || signal === 'SIGINT') return stopping();
    if (signal === 'SIGALRM') return new Unreadable(`it takes longer than ${time / 1000} s`, true);
    if (signal === 'SIGUSR2') return new Unreadable(`it needs over ${memory / 2 ** 20} MiB of memory`, true);
    if (signal === 'SIGKILL') return new CrowdedOut('the box has too little memory for it', true);
    return new Unreadable('it is damaged in a way that crashed the reader');
  }
}
