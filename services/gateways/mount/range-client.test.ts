import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { RangeClient, RangeReply } from './range-client.ts';

const BODY = '0123456789';
const REFUSAL = '{"error":{"code":"stale_read","message":"Changed.","details":{}}}';
const GRANTED = `HTTP/1.1 206 Partial Content\r\nContent-Length: 10\r\nConnection: keep-alive\r\n\r\n${BODY}`;
const REFUSED = `HTTP/1.1 409 Conflict\r\ncontent-length: ${REFUSAL.length}\r\n\r\n${REFUSAL}`;
const options = { seed: 9, numRuns: process.env.NAS_LONG ? 50_000 : 2000 };
const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });

/** The bytes, or the error, of a reply that arrives in pieces of these sizes and then ends. */
function outcomeOf(text: string, pieces: number[]): string | Error {
  const [bytes, memory] = [Buffer.from(text, 'latin1'), Buffer.alloc(14, '.')];
  const reply = new RangeReply(memory.subarray(2, 12));
  try {
    for (let at = 0, turn = 0; at < bytes.length; turn++) {
      const room = reply.room ?? Buffer.alloc(60);
      const length = bytes.copy(room, 0, at, at + (pieces[turn % pieces.length] ?? 1));
      at += length;
      if (reply.take(room.subarray(0, length))) return memory.toString('latin1');
    }
    return reply.failure();
  } catch (error) {
    return error as Error;
  }
}

async function clientOf(
  answer: RequestListener,
): Promise<{ read(route: string): Promise<string>; ports: Set<unknown> }> {
  const ports = new Set<unknown>();
  const server = createServer(answer).on('connection', (socket) => ports.add(socket.remotePort));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new RangeClient(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  onTestFinished(() => void (client.disconnect(), server.close()));
  const into = Buffer.alloc(BODY.length);
  return { read: (route) => client.get(route, {}, into.fill(0)).then(() => into.toString()), ports };
}

test('a reply is the same however it is cut into pieces', () => {
  const property = fc.property(sizes, (pieces) => {
    expect(outcomeOf(GRANTED, pieces)).toBe(`..${BODY}..`);
    expect(outcomeOf(REFUSED, pieces)).toMatchObject({ status: 409, message: 'Changed.' });
  });
  fc.assert(property, { ...options, numRuns: 200 });
});

test('a mangled reply fails, or gives exactly the bytes that follow a head which grants them', () => {
  const added = fc.oneof(fc.constantFrom('', '\r\n', '\r\n\r\n', '0', '-1', '\0', ' ', '9'.repeat(99)), fc.string());
  const splices = fc.array(fc.tuple(fc.noBias(fc.nat(130)), fc.nat(4), added), { maxLength: 3 });
  const property = fc.property(fc.constantFrom(GRANTED, REFUSED), splices, sizes, (sample, edits, pieces) => {
    const text = edits.reduce((all, [at, cut, more]) => all.slice(0, at) + more + all.slice(at + cut), sample);
    const outcome = outcomeOf(text, pieces);
    if (outcome instanceof Error) return void expect(outcome.name).not.toMatch(/TypeError|RangeError/);
    const start = text.indexOf('\r\n\r\n') + 4;
    expect(outcome).toBe(`..${text.slice(start, start + 10)}..`);
    expect(text.slice(0, start)).toMatch(/^HTTP\/1\.[01] 20[06][^]*content-length:\s*0*10\s/i);
  });
  fc.assert(property, options);
});

test('a head without end, or a reply of another length, is refused', () => {
  expect(outcomeOf(`HTTP/1.1 206 ${'x'.repeat(70_000)}`, [60])).toMatchObject({ code: 'EIO' });
  expect(outcomeOf(GRANTED.replace('Length: 10', 'Length: 11') + 'a', [60])).toMatchObject({ code: 'EIO' });
});

test('a connection is used again, but not after a refusal or a reply that broke off', async () => {
  const { read, ports } = await clientOf((request, response) => {
    if (request.url === '/refused') return void response.writeHead(409).end(REFUSAL);
    response.writeHead(206, { 'content-length': BODY.length });
    if (request.url === '/cut') response.write('01', () => response.destroy());
    else response.end(BODY);
  });
  expect([await read('/a'), await read('/b'), ports.size]).toEqual([BODY, BODY, 1]);
  await expect(read('/refused')).rejects.toMatchObject({ status: 409, message: 'Changed.' });
  await expect(read('/cut')).rejects.toThrow();
  expect([await read('/c'), ports.size]).toEqual([BODY, 3]);
});
