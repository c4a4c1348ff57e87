import type { MessagePort, Worker } from 'node:worker_threads';

export type Methods<Side> = Record<keyof Side, (...input: never[]) => unknown>;

export type Ask<Side extends Methods<Side>> = <Name extends keyof Side>(
  name: Name,
  ...input: Parameters<Side[Name]>
) => Promise<Awaited<ReturnType<Side[Name]>>>;

type Failure = Pick<NodeJS.ErrnoException, 'message' | 'stack' | 'code'>;
type Message =
  { id: number; name: string; input: unknown[] } | { id: number; result: unknown } | { id: number; failure: Failure };

/** One end of calls, in both directions, between two threads. `Far` is what the other end offers. */
export class Channel<Far extends Methods<Far>> {
  readonly #port: MessagePort | Worker;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #calls = 0;

  constructor(port: MessagePort | Worker, offered: object) {
    this.#port = port;
    port.on('message', (message: Message) => {
      if ('name' in message)
        return this.#answer(message.id, () => Reflect.apply(offered[message.name as never], offered, message.input));
      const call = this.#waiting.get(message.id);
      this.#waiting.delete(message.id);
      if ('failure' in message) call?.reject(Object.assign(new Error(), message.failure));
      else call?.resolve(message.result);
    });
  }

  readonly ask: Ask<Far> = (name, ...input) => {
    const [id, call] = [++this.#calls, Promise.withResolvers<unknown>()];
    this.#port.postMessage({ id, name, input });
    this.#waiting.set(id, call);
    return call.promise as never;
  };

  /** Fails the calls that have no answer yet. */
  abandon(error: Error): void {
    for (const call of this.#waiting.values()) call.reject(error);
    this.#waiting.clear();
  }

  #answer(id: number, work: () => unknown): void {
    Promise.try(work)
      .then((result) => this.#port.postMessage({ id, result }))
      .catch(({ message, stack, code }: Failure) => this.#port.postMessage({ id, failure: { message, stack, code } }));
  }
}
