/** Both ends of the keeper's socket. A connection carries one request, and ends with its answer. */
import { once } from 'node:events';
import { chmodSync, chownSync, rmSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import {
  guesser,
  KeeperError,
  VERBS,
  type Answer,
  type Guesser,
  type Handlers,
  type Input,
  type Output,
  type Verb,
} from './verbs.ts';

const MOST_BYTES = 256 * 1024;
const request = z.strictObject({
  verb: z.enum(Object.keys(VERBS) as Verb[]),
  input: z.unknown(),
  from: guesser.default({ id: 'nasd', isKnown: true }),
});

async function answer(socket: Socket, handlers: Partial<Handlers>): Promise<Answer> {
  try {
    let line = '';
    for await (const chunk of socket.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
      if ((line += chunk as string).length > MOST_BYTES)
        throw new KeeperError('invalid', 'The request is too long.', { problem: 'bad_value' });
    }
    const { verb, input, from } = request.parse(JSON.parse(line));
    const handle = handlers[verb];
    if (!handle)
      throw new KeeperError('invalid', "This needs the appliance. On this host, use the system's own tools.", {
        problem: 'needs_appliance',
      });
    return { result: await handle(VERBS[verb].parse(input) as never, from) };
  } catch (error) {
    if (error instanceof KeeperError)
      return { error: { fault: error.fault, message: error.message, details: error.details } };
    const malformed = error instanceof z.ZodError || error instanceof SyntaxError;
    if (!malformed) console.error(error);
    const message = malformed ? 'The keeper does not take that request.' : 'The keeper failed. Its log has the cause.';
    const details = { problem: malformed ? 'bad_value' : 'keeper_failed' };
    return { error: { fault: malformed ? 'invalid' : 'unavailable', message, details } };
  }
}

/** Only the user `uid` may connect. A verb with no handler is the appliance's. */
export async function serveKeeper(path: string, uid: number, handlers: Partial<Handlers>): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => undefined);
    void answer(socket, handlers).then((reply) => socket.resume().end(JSON.stringify(reply)));
  });
  rmSync(path, { force: true });
  await once(server.listen(path), 'listening');
  chmodSync(path, 0o600);
  chownSync(path, uid, -1);
  return server;
}

export class KeeperClient {
  readonly #path: string;
  readonly #from: Guesser | undefined;

  constructor(path: string, from?: Guesser) {
    this.#path = path;
    this.#from = from;
  }

  /** One whose wrong passwords count against `from`. */
  for(from: Guesser): KeeperClient {
    return new KeeperClient(this.#path, from);
  }

  async ask<Name extends Verb>(verb: Name, input: Input<Name>): Promise<Output<Name>> {
    let reply: Answer;
    try {
      reply = JSON.parse(
        await text(connect(this.#path).end(JSON.stringify({ verb, input, from: this.#from }))),
      ) as Answer;
    } catch (error) {
      throw new KeeperError('unavailable', `The keeper does not answer at ${this.#path}: ${(error as Error).message}`, {
        problem: 'keeper_silent',
      });
    }
    if ('error' in reply) throw new KeeperError(reply.error.fault, reply.error.message, reply.error.details);
    return reply.result as Output<Name>;
  }
}
