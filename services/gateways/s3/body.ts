/** A request's body, without its `aws-chunked` framing, and held to every checksum that came with it. */
import { createHash } from 'node:crypto';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { sha256 } from '../../core/base/ids.ts';
import { hasherFor, isChecksum, type Hasher } from './checksums.ts';
import { notImplemented, S3Error } from './errors.ts';
import { UNSIGNED, type Claim } from './signature.ts';

type ChunkCheck = ReturnType<Claim['verify']>;

export interface Body {
  size: number;
  bytes: AsyncIterable<Buffer>;
  /** Call with the SHA-256 of all the bytes. Throws if a checksum differs, and gives those that held, by header. */
  finish: (hash: string) => Record<string, string>;
  /** Once it has been read, if it was small or came with one. */
  md5?: string;
}

const STREAMING = /^STREAMING-(?:UNSIGNED-PAYLOAD-TRAILER|(AWS4-HMAC-SHA256)-PAYLOAD(?:-TRAILER)?)$/;
/** MD5 is slower than the disk, so a larger object gets none unless its client sent one. */
const MD5_BYTES = 64 * 2 ** 20;
const LINE_BYTES = 1000;
const MOST_TRAILERS = 16;

function incomplete(): S3Error {
  return new S3Error('IncompleteBody', 'The body is not as long as its headers and chunks say.');
}

export async function* unchunked(
  source: AsyncIterable<Buffer>,
  trailers: Map<string, string>,
  check?: ChunkCheck,
): AsyncGenerator<Buffer> {
  const input = new ByteReader(source, incomplete);
  const line = async (): Promise<string> => {
    const bytes = await input.line(LINE_BYTES);
    if (!bytes) throw incomplete();
    return bytes.toString('latin1').trim();
  };
  for (let size = 1; size > 0;) {
    const [, length, signature] = /^([\da-f]{1,12})(?:;chunk-signature=(\w+))?$/i.exec(await line()) ?? [];
    if (!length) throw new S3Error('InvalidRequest', 'The body is not in aws-chunked form.');
    const hash = check && createHash('sha256');
    for await (const chunk of input.take((size = parseInt(length, 16)))) {
      hash?.update(chunk);
      yield chunk;
    }
    check?.('PAYLOAD', hash?.digest('hex') ?? '', signature);
    if (size > 0 && (await line()) !== '') throw incomplete();
  }
  for (let count = 0; await input.hasMore(); count++) {
    if (count > MOST_TRAILERS) throw incomplete();
    const [name, value = ''] = (await line()).split(':');
    if (name) trailers.set(name.toLowerCase(), value.trim());
  }
  const signature = trailers.get('x-amz-trailer-signature');
  trailers.delete('x-amz-trailer-signature');
  if (trailers.size)
    check?.('TRAILER', sha256([...trailers].map(([name, value]) => `${name}:${value}\n`).join('')), signature);
}

/** Nothing is read until `bytes` is. */
export async function bodyOf(
  source: AsyncIterable<Buffer>,
  headers: Record<string, string | undefined>,
  payload: string,
  check: ChunkCheck,
  wanted: { checksums?: false; md5?: false } = {},
): Promise<Body> {
  const streaming = STREAMING.exec(payload);
  const isDigest = /^[\da-f]{64}$/i.test(payload);
  if (!streaming && !isDigest && payload !== UNSIGNED) throw notImplemented(`the payload ${payload}`);
  const length = streaming
    ? headers['x-amz-decoded-content-length']
    : (headers['content-length'] ?? headers['transfer-encoding'] ?? '0');
  if (!/^\d{1,15}$/.test(length ?? '')) throw new S3Error('MissingContentLength', "Give the body's length.");
  const size = Number(length);
  const claimed = new Map<string, string>();
  const announced = headers['x-amz-trailer']?.toLowerCase().split(/\s*,\s*/) ?? [];
  const hashers = new Map<string, Hasher>();
  for (const name of [...Object.keys(headers).filter((each) => wanted.checksums ?? isChecksum(each)), ...announced])
    hashers.set(name, await hasherFor(name));
  const md5 = (wanted.md5 ?? size <= MD5_BYTES) || headers['content-md5'] !== undefined ? createHash('md5') : undefined;

  async function* bytes(): AsyncGenerator<Buffer> {
    let seen = 0;
    for await (const chunk of streaming ? unchunked(source, claimed, streaming[1] ? check : undefined) : source) {
      if ((seen += chunk.length) > size) throw incomplete();
      md5?.update(chunk);
      for (const hasher of hashers.values()) hasher.update(chunk);
      yield chunk;
    }
    if (seen < size) throw incomplete();
  }
  const body: Body = {
    size,
    bytes: bytes(),
    finish(hash) {
      if (isDigest && hash !== payload.toLowerCase())
        throw new S3Error('XAmzContentSHA256Mismatch', 'The body does not have the digest in x-amz-content-sha256.');
      const digest = md5?.digest();
      body.md5 = digest?.toString('hex');
      if ((headers['content-md5'] ?? digest?.toString('base64')) !== digest?.toString('base64'))
        throw new S3Error('BadDigest', 'The body does not have the digest in Content-MD5.');
      const found = [...hashers].map(([name, hasher]) => [name, hasher.digest().toString('base64')] as const);
      for (const [name, value] of found)
        if (value !== (claimed.get(name) ?? headers[name]))
          throw new S3Error('BadDigest', `The body does not have the checksum in ${name}.`);
      return Object.fromEntries(found);
    },
  };
  return body;
}
