/** /uploads/TREE: the bytes of a person's uploads. */
import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { anywhere, offers, resultsOf } from '../../api/operations/uploads.ts';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { Lease } from '../../core/trust/leases.ts';
import { requireOperator } from '../../core/trust/trust.ts';
import { parseBody } from './json.ts';

const announcement = z.strictObject({ id: field.id, entries: offers, anywhere, intent: field.intent });
const digits = z.string().regex(/^\d+$/, 'expected a number of bytes').transform(Number).pipe(field.count);
const pieceQuery = z.object({ key: field.id, offset: digits, size: digits });

function personOf({ call, params }: FastifyRequest): Lease {
  requireOperator(call.caller);
  call.tree = (params as { tree: string }).tree;
  return call.lease;
}

/** A phone that leaves the network closes no connection, so one that falls silent is closed here. */
function bodyOf(raw: IncomingMessage): AsyncIterable<Buffer> & AsyncDisposable {
  // Giving up on the body must leave the socket open for the error.
  const chunks = raw.iterator({ destroyOnReturn: false }) as AsyncIterator<Buffer>;
  const next = (): Promise<IteratorResult<Buffer>> => {
    const timer = setTimeout(() => raw.destroy(), LIMITS.uploadSilence);
    return chunks
      .next()
      .catch(() => Promise.reject(cutShort()))
      .finally(() => clearTimeout(timer));
  };
  return {
    [Symbol.asyncIterator]: () => ({ next }),
    async [Symbol.asyncDispose]() {
      await chunks.return?.();
      raw.resume();
    },
  };
}

function cutShort(): NasError {
  return invalid('body', 'it ended before all the bytes that it announced.', { problem: 'upload_cut' });
}

async function announced(body: ByteReader): Promise<z.output<typeof announcement>> {
  const line = await body.line(LIMITS.bodyBytes);
  if (!line)
    throw new NasError('too_large', `The first line holds at most ${LIMITS.bodyBytes} bytes. Send fewer files.`);
  return parseInput(announcement, parseBody(line));
}

export function uploadRoutes(app: FastifyInstance): void {
  app.put('/uploads/:tree', async (request) => {
    const { call, raw } = request;
    const person = personOf(request);
    await using chunks = bodyOf(raw);
    const body = new ByteReader(chunks, cutShort);
    const cut = (): void => void (raw.complete || raw.destroy());
    const { verdicts, commit } = await call.box.uploads.takeBatch(person, { ...(await announced(body)), body, cut });
    return { results: resultsOf(verdicts), commit };
  });

  app.put('/uploads/:tree/pieces', async (request) => {
    const person = personOf(request);
    const piece = parseInput(pieceQuery, request.query);
    const length = Number(request.headers['content-length']);
    if (!(length > 0 && piece.offset + length <= piece.size))
      throw invalid('Content-Length', 'a piece states its length, and lies within the size of its file.');
    await using chunks = bodyOf(request.raw);
    await request.call.box.uploads.takePiece(person, piece, chunks);
    return {};
  });
}
