/** PutObject, CopyObject and both ways to delete. */
import { failure } from '../../api/invoke.ts';
import type { Branch } from '../../core/branches/branches.ts';
import type { Entry, TreeState } from '../../core/catalog/entry.ts';
import { NasError, present } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { ancestorsOf, keyOf, type TreePath } from '../../core/paths.ts';
import type { Facts } from '../../core/s3/objects.ts';
import { Writer, type Step } from '../../core/view/writer.ts';
import { childrenOf, textOf } from '../xml.ts';
import { isChecksum } from './checksums.ts';
import { notImplemented, S3Error } from './errors.ts';
import { etagOf, pathOf, xmlOf, type Answer, type Exchange } from './exchange.ts';
import { copySource, matches, versionIdOf } from './reads.ts';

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

/** Every path outside the lease gets this same refusal, whether or not something is there. */
export function writable({ call, reader }: Exchange, key: string): { branch: Branch; path: TreePath } {
  const { box, lease } = call;
  const branch = box.trust.authorizeBranchWrite(lease, reader.branch);
  const path = pathOf(key);
  if (!lease.scope.allows('write', keyOf(path)))
    throw new NasError(
      'forbidden',
      `This lease may not write ${path}. Work within its grants, or request more authority.`,
      { path, action: 'write' },
    );
  box.freeze.requireThawed(branch, keyOf(path));
  return { branch, path };
}

function guardOf({ call, headers }: Exchange, path: TreePath): (state: TreeState) => void {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if ((noneMatch ?? '*') !== '*') throw notImplemented('If-None-Match with anything but * on a write');
  return (state) => {
    const entry = state.get(keyOf(path));
    if (match && !entry) throw new S3Error('NoSuchKey', 'There is no such key.');
    if ((match && !matches(call, entry, match)) || (noneMatch && entry))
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
  // Within its own branch the last write wins, as in S3. Over main's file, the base is the one that this client saw.
  const known =
    headers['if-match'] || box.workspace.differsAt(branch, keyOf(path))
      ? undefined
      : box.s3Objects.known(lease, keyOf(path));
  const seconds = Number(source.headers['x-amz-meta-mtime']);
  const mtime = Math.abs(seconds) < 1e11 ? Math.floor(seconds * 1000) : undefined;
  let record = (): void => undefined;
  const verify = (hash: string): void => {
    const found = source.finish?.(hash);
    const facts = { md5: found?.md5, headers: { ...source.headers, ...found?.headers } };
    record = () => box.s3Objects.noteWritten(lease, keyOf(path), hash, facts);
  };
  const step: Step = { type: 'file', path, size: source.size, bytes: source.bytes, mtime, known, verify };
  const entry = present(
    (await new Writer(box, lease, branch, {}).put([step], undefined, { guard, also: () => record() }))[0],
    'written entry',
  );
  const now = await reader.locate(path).catch(() => undefined);
  return { entry, version: now?.entry.hash === entry.hash ? versionIdOf(call, reader, now) : undefined };
}

export async function putObject(exchange: Exchange): Promise<Answer> {
  const { call, key, response } = exchange;
  const body = await exchange.body();
  if (key.endsWith('/') && body.size === 0) {
    const { branch, path } = writable(exchange, key);
    const [folder] = await new Writer(call.box, call.lease, branch, {}).put([{ type: 'directory', path }]);
    return void response.writeHead(200, { etag: folder && etagOf(call, folder) }).end();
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
  return { CopyObjectResult: { ETag: etagOf(call, entry), LastModified: rfc3339(entry.mtime) } };
}

/** Nothing for a key that is not there. A folder goes with its last key, as a prefix would. */
function removalOf(exchange: Exchange, key: string, version: string | null | undefined): Step[] {
  const { path } = writable(exchange, key);
  if (version && version !== 'null')
    throw new S3Error('AccessDenied', 'A version is a commit, which no lease may delete.');
  const type = exchange.reader.stat(path)?.type;
  if (!type || (type === 'directory') !== key.endsWith('/')) return [];
  const folders = ancestorsOf(path)
    .reverse()
    .map((each) => ({ type: 'prune', path: each }) as const);
  return [{ type: type === 'directory' ? 'prune' : 'remove', path }, ...folders];
}

async function remove(
  { call: { box, lease }, reader }: Exchange,
  steps: Step[],
  guard?: (state: TreeState) => void,
): Promise<void> {
  const also = (): void => steps.forEach(({ path }) => box.s3Objects.noteDeleted(lease, keyOf(path)));
  await new Writer(box, lease, reader.branch, {}).put(steps, undefined, { guard, also });
}

export async function deleteObject(exchange: Exchange): Promise<Answer> {
  const { key, query, response } = exchange;
  await remove(exchange, removalOf(exchange, key, query.get('versionId')), guardOf(exchange, pathOf(key)));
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
      steps.push(...removalOf(exchange, Key, textOf(object, 'VersionId')));
      deleted.push({ Key });
    } catch (cause) {
      const { code, message } =
        cause instanceof S3Error ? cause : S3Error.from(failure(call, 's3 delete', cause, 'S3'));
      errors.push({ Key, Code: code, Message: message });
    }
  }
  await remove(exchange, steps);
  return { DeleteResult: { Deleted: textOf(request, 'Quiet') === 'true' ? [] : deleted, Error: errors } };
}
