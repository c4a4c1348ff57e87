/** PutObject, CopyObject and both ways to delete. */
import { failure } from '../../api/invoke.ts';
import type { Branch } from '../../core/branches/branches.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import type { TreeState } from '../../core/catalog/tree.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { keyOf, type TreePath } from '../../core/base/paths.ts';
import type { Facts } from '../../core/features/s3/objects.ts';
import type { Step } from '../../core/view/editor.ts';
import { childrenOf, textOf } from '../xml.ts';
import { isChecksum } from './checksums.ts';
import { notImplemented, S3Error } from './errors.ts';
import { etagOf, pathOf, xmlOf, type Answer, type Exchange } from './exchange.ts';
import { copySource, matches, versionIdOf } from './reads.ts';
import { removalOf } from '../../core/features/s3/writes.ts';

const KEPT = /^(content-(type|disposition|encoding|language)|cache-control|expires|x-amz-meta-.*)$/;
const METADATA_BYTES = 4096;
const MOST_DELETIONS = 1000;

export function headersToKeep({ headers }: Exchange): Facts['headers'] {
  const kept = Object.entries(headers).flatMap(([name, value = '']) => {
    const text =
      name === 'content-encoding'
        ? value
            .split(',')
            .filter((each) => each.trim() !== 'aws-chunked')
            .join(',')
        : value;
    return KEPT.test(name) && text ? [[name, text] as const] : [];
  });
  if (kept.flat().join('').length > METADATA_BYTES)
    throw new S3Error('MetadataTooLarge', `Metadata holds at most ${METADATA_BYTES} bytes.`);
  return Object.fromEntries(kept);
}

export function writable({ call, reader }: Exchange, key: string): { branch: Branch; path: TreePath } {
  const { box, lease } = call;
  const branch = box.trust.authorizeBranchWrite(lease, reader.branch);
  const path = pathOf(key);
  box.s3Writes.requireWritable(lease, branch, path);
  return { branch, path };
}

function guardOf({ call, reader, headers }: Exchange, path: TreePath): (state: TreeState) => void {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if ((noneMatch ?? '*') !== '*') throw notImplemented('If-None-Match with anything but * on a write');
  return (state) => {
    const entry = state.get(keyOf(path));
    if (match && !entry) throw new S3Error('NoSuchKey', 'There is no such key.');
    if ((match && !matches({ call, reader }, entry, match)) || (noneMatch && entry))
      throw new S3Error('PreconditionFailed', 'The object is not as the condition of this write requires.');
  };
}

/** Gives the stored file, and its version id. `finish` may refuse the bytes. */
export async function store(
  exchange: Exchange,
  source: {
    size: number;
    bytes: AsyncIterable<Buffer>;
    headers: Facts['headers'];
    finish?: (hash: string) => Partial<Facts>;
  },
): Promise<{ entry: Entry; version?: string }> {
  const { call, reader, key, headers } = exchange;
  const { box, lease } = call;
  const { branch, path } = writable(exchange, key);
  if (key.endsWith('/'))
    throw new S3Error('InvalidArgument', 'A key that ends in "/" is a folder, and holds no bytes.');
  const guard = guardOf(exchange, path);
  guard(reader.state());
  const seconds = Number(source.headers['x-amz-meta-mtime']);
  const mtime = Math.abs(seconds) < 1e11 ? Math.floor(seconds * 1000) : undefined;
  const finish = (hash: string): Facts => {
    const found = source.finish?.(hash);
    return { md5: found?.md5, headers: { ...source.headers, ...found?.headers } };
  };
  const { size, bytes } = source;
  const namesVersion = Boolean(headers['if-match']);
  const entry = await box.s3Writes.put(lease, branch, { path, size, bytes, mtime, namesVersion, guard, finish });
  const now = await reader.locate(path).catch(() => undefined);
  return { entry, version: now?.entry.hash === entry.hash ? versionIdOf(call, reader, now) : undefined };
}

export async function putObject(exchange: Exchange): Promise<Answer> {
  const { call, key, response } = exchange;
  const body = await exchange.body();
  if (key.endsWith('/') && body.size === 0) {
    const { branch, path } = writable(exchange, key);
    const [folder] = await call.box.views.writer(call.lease, branch, {}).put([{ type: 'directory', path }]);
    return void response.writeHead(200, { etag: folder && etagOf(exchange, folder) }).end();
  }
  let checksums = {};
  const finish = (hash: string): Facts => ({ headers: (checksums = body.finish(hash)), md5: body.md5 });
  const { entry, version } = await store(exchange, { ...body, headers: headersToKeep(exchange), finish });
  response
    .writeHead(200, {
      ...checksums,
      etag: `"${body.md5 ?? entry.hash}"`,
      ...(version && { 'x-amz-version-id': version }),
    })
    .end();
  return undefined;
}

export async function copyObject(exchange: Exchange): Promise<Answer> {
  const { call, headers, response } = exchange;
  const source = await copySource(exchange);
  const facts = call.box.s3Objects.facts(call.lease, source.entry);
  const checksums = Object.fromEntries(Object.entries(facts.headers).filter(([name]) => isChecksum(name)));
  const kept =
    headers['x-amz-metadata-directive']?.toUpperCase() === 'REPLACE'
      ? { ...checksums, ...headersToKeep(exchange) }
      : facts.headers;
  if (source.size !== source.entry.size) throw notImplemented('copying a range, except as a part');
  const { entry, version } = await store(exchange, { ...source, headers: kept, finish: () => ({ md5: facts.md5 }) });
  if (version && !response.headersSent) response.setHeader('x-amz-version-id', version);
  return { CopyObjectResult: { ETag: etagOf(exchange, entry), LastModified: rfc3339(entry.mtime) } };
}

function stepsToDelete(exchange: Exchange, key: string, version: string | null | undefined): Step[] {
  const { path } = writable(exchange, key);
  if (version && version !== 'null')
    throw new S3Error('AccessDenied', 'A version is a commit, which no lease may delete.');
  return removalOf(exchange.reader, path, key.endsWith('/'));
}

export async function deleteObject(exchange: Exchange): Promise<Answer> {
  const { call, reader, key, query, response } = exchange;
  const steps = stepsToDelete(exchange, key, query.get('versionId'));
  await call.box.s3Writes.remove(call.lease, reader.branch, steps, guardOf(exchange, pathOf(key)));
  return void response.writeHead(204).end();
}

export async function deleteObjects(exchange: Exchange): Promise<Answer> {
  const { call, reader } = exchange;
  call.box.trust.authorizeBranchWrite(call.lease, reader.branch);
  const request = await xmlOf(await exchange.body(), 'Delete');
  const objects = childrenOf(request, 'Object');
  if (objects.length > MOST_DELETIONS)
    throw new S3Error('MalformedXML', `One request deletes at most ${MOST_DELETIONS} keys.`);
  const [steps, deleted, errors]: [Step[], object[], object[]] = [[], [], []];
  for (const object of objects) {
    const Key = textOf(object, 'Key') ?? '';
    try {
      if (textOf(object, 'ETag')) throw notImplemented('a condition in a batch deletion');
      steps.push(...stepsToDelete(exchange, Key, textOf(object, 'VersionId')));
      deleted.push({ Key });
    } catch (cause) {
      const { code, message } =
        cause instanceof S3Error ? cause : S3Error.from(failure(call, 's3 delete', cause, 'S3'));
      errors.push({ Key, Code: code, Message: message });
    }
  }
  await call.box.s3Writes.remove(call.lease, reader.branch, steps);
  return { DeleteResult: { Deleted: textOf(request, 'Quiet') === 'true' ? [] : deleted, Error: errors } };
}
