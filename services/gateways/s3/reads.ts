/** GetObject and HeadObject, and the source of a copy. */
import { pipeline } from 'node:stream/promises';
import { contentType } from 'mime-types';
import { parse as parseRange } from 'range-parser';
import type { Call } from '../../api/call.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import { NasError } from '../../core/base/errors.ts';
import { keyOf, nameOf } from '../../core/base/paths.ts';
import type { Located, Reader } from '../../core/view/reader.ts';
import { isChecksum } from './checksums.ts';
import { notImplemented, S3Error } from './errors.ts';
import { etagOf, openBucket, pathOf, type Answer, type Exchange } from './exchange.ts';
import { uriDecode } from './signature.ts';

const OVERRIDES = [
  'cache-control',
  'content-disposition',
  'content-encoding',
  'content-language',
  'content-type',
  'expires',
];

export function matches(exchange: Pick<Exchange, 'call' | 'reader'>, entry: Entry | undefined, tags: string): boolean {
  const own = entry?.type === 'file' ? ['*', etagOf(exchange, entry)?.slice(1, -1), entry.hash] : [];
  return tags.split(',').some((tag) => own.includes(tag.trim().replaceAll('"', '')));
}

/** Whether the client's copy is current. Throws if the object is not the one that it wants. */
function isUnchanged(
  exchange: Pick<Exchange, 'call' | 'reader'>,
  entry: Entry,
  condition: (name: string) => string | undefined,
): boolean {
  const [match, noneMatch] = [condition('if-match'), condition('if-none-match')];
  const seconds = Math.floor(entry.mtime / 1000) * 1000;
  if (match ? !matches(exchange, entry, match) : seconds > Date.parse(condition('if-unmodified-since') ?? ''))
    throw new S3Error('PreconditionFailed', 'The object is not the version that the request names.');
  return noneMatch ? matches(exchange, entry, noneMatch) : seconds <= Date.parse(condition('if-modified-since') ?? '');
}

async function locate(reader: Reader, key: string, version: string | null): Promise<Located> {
  const path = pathOf(key);
  const commit = version && version !== 'null' ? version : undefined;
  const missing = new S3Error(
    commit ? 'NoSuchVersion' : 'NoSuchKey',
    `There is no such ${commit ? 'version of that ' : ''}key.`,
  );
  const type = commit ? undefined : reader.stat(path)?.type;
  if (type === 'symlink') throw notImplemented('reading a symbolic link over S3');
  if (key.endsWith('/') || (!commit && reader.state().get(keyOf(path))?.type === 'directory')) throw missing;
  return reader.locate(path, commit).catch((error: unknown) => {
    throw error instanceof NasError && ['not_found', 'not_a_directory', 'invalid_request'].includes(error.code)
      ? missing
      : error;
  });
}

/** The commit that brought this version, which stays the same for as long as the object does. */
export function versionIdOf(call: Call, reader: Reader, { entry, commit }: Located): string {
  const [newest] = call.box.versions.of(reader, entry.key);
  return newest?.entry?.hash === entry.hash ? newest.commit.id : commit.id;
}

export async function getObject(exchange: Exchange): Promise<Answer> {
  const { call, reader, key, query, headers, response } = exchange;
  const folder = key.endsWith('/') ? reader.stat(pathOf(key)) : undefined;
  if (folder?.type === 'directory') {
    const modified = new Date(folder.mtime).toUTCString();
    response
      .writeHead(200, {
        etag: etagOf(exchange, folder),
        'last-modified': modified,
        'content-type': 'application/x-directory',
        'content-length': 0,
      })
      .end();
    return undefined;
  }
  const version = query.get('versionId');
  const file = await locate(reader, key, version);
  const { entry } = file;
  const own = {
    etag: etagOf(exchange, entry),
    'last-modified': new Date(entry.mtime).toUTCString(),
    'x-amz-version-id': version ?? versionIdOf(call, reader, file),
  };
  if (isUnchanged(exchange, entry, (name) => headers[name])) return void response.writeHead(304, own).end();
  const asked = parseRange(
    entry.size,
    headers['if-range'] && !matches(exchange, entry, headers['if-range']) ? '' : (headers.range ?? ''),
  );
  if (asked.code === 2 && asked.ranges.length === 0) {
    response.setHeader('content-range', `bytes */${entry.size}`);
    throw new S3Error('InvalidRange', `The object has ${entry.size} bytes.`);
  }
  const range = asked.type === 'bytes' && asked.ranges.length === 1 ? asked.ranges[0] : undefined;
  const length = range ? range.end - range.start + 1 : entry.size;
  const wantsChecksums = !range && headers['x-amz-checksum-mode']?.toUpperCase() === 'ENABLED';
  const stored = Object.entries(call.box.s3Objects.facts(call.lease, entry).headers);
  const overrides = OVERRIDES.flatMap((name) =>
    query
      .getAll(`response-${name}`)
      .map((value) => [name, Buffer.from(value.replace(/\p{Cc}/gu, ' ')).toString('latin1')] as const),
  );

  using opened = new DisposableStack();
  const stream =
    response.req.method === 'GET'
      ? opened.adopt(await file.open(range ?? { start: 0 }), (each) => each.destroy())
      : undefined;
  if (stream) reader.account(entry, length);
  if (stream && !version) call.box.s3Objects.noteRead(call.lease, entry);
  response.writeHead(range ? 206 : 200, {
    'content-type': contentType(`file.${nameOf(entry.path).split('.').slice(1).at(-1)}`) || 'application/octet-stream',
    ...Object.fromEntries([...stored.filter(([name]) => wantsChecksums || !isChecksum(name)), ...overrides]),
    ...own,
    'content-length': length,
    'accept-ranges': 'bytes',
    ...(range && { 'content-range': `bytes ${range.start}-${range.end}/${entry.size}` }),
  });
  await pipeline(stream ? reader.whileValid(stream) : [], response);
  return undefined;
}

/** Copying counts as reading, or a copy would wash off a label's taint. */
export async function copySource({
  call,
  headers,
  bucket: own,
  reader: ownReader,
  response,
}: Exchange): Promise<{ entry: Entry; size: number; bytes: AsyncIterable<Buffer> }> {
  const [address = '', query] = (headers['x-amz-copy-source'] ?? '').split('?');
  const [, bucket = '', key] = /^\/?([^/]+)\/(.+)$/s.exec(uriDecode(address.replace(/[\x80-\xff]/g, escape))) ?? [];
  if (!key) throw new S3Error('InvalidArgument', 'x-amz-copy-source is BUCKET/KEY, percent-encoded.');
  const reader = bucket === own ? ownReader : await openBucket(call, bucket);
  const version = new URLSearchParams(query).get('versionId');
  const file = await locate(reader, key, version);
  const { entry } = file;
  if (isUnchanged({ call, reader }, entry, (name) => headers[`x-amz-copy-source-${name}`]))
    throw new S3Error('PreconditionFailed', 'The source is the version that the request rules out.');
  const part = headers['x-amz-copy-source-range'];
  const [start = NaN, end = NaN] = part
    ? (/^bytes=(\d+)-(\d+)$/.exec(part)?.slice(1).map(Number) ?? [])
    : [0, entry.size - 1];
  if (part && !(start <= end && end < entry.size))
    throw new S3Error('InvalidArgument', `The source has ${entry.size} bytes. Give bytes=FIRST-LAST.`);
  response.setHeader('x-amz-copy-source-version-id', version ? file.commit.id : versionIdOf(call, reader, file));
  async function* bytes(): AsyncGenerator<Buffer> {
    reader.account(entry, end - start + 1);
    yield* reader.whileValid(await file.open(part ? { start, end } : { start }));
  }
  return { entry, size: end - start + 1, bytes: bytes() };
}

/** Objects have no tags. The AWS CLI asks for them before a large copy. */
export async function getTagging({ reader, key, query }: Exchange): Promise<Answer> {
  await locate(reader, key, query.get('versionId'));
  return { Tagging: { TagSet: '' } };
}
