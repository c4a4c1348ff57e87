/** S3, path style, on a port of its own. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { TLSSocket } from 'node:tls';
import { Call } from '../../api/call.ts';
import { failure } from '../../api/invoke.ts';
import { newId } from '../../core/base/ids.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { toXml } from '../xml.ts';
import { bodyOf } from './body.ts';
import { notImplemented, S3Error } from './errors.ts';
import { bucketsOf, openBucket, type Answer, type Exchange } from './exchange.ts';
import { handlerFor } from './routes.ts';
import { claimOf, uriDecode } from './signature.ts';
import type { Host } from '../../api/host.ts';

const NAMESPACE = 'http://s3.amazonaws.com/doc/2006-03-01/';
const DECLARATION = /^<\?xml.*?\?>/;
/** Clients give up on a silent minute, which joining a large upload may take. */
const HEARTBEAT_MS = 15_000;

interface Signed {
  rawPath: string;
  query: URLSearchParams;
  payload: Parameters<typeof bodyOf>[2];
  check: Parameters<typeof bodyOf>[3];
}

/** A presigned URL carries some headers in its query. Its checksums are of an empty body, and S3 ignores them too. */
function headersOf({ headersDistinct }: IncomingMessage, query: URLSearchParams): Exchange['headers'] {
  const hoisted = [...query]
    .filter(([name]) => /^x-(nas-|amz-(?!checksum-))[\w.-]+$/i.test(name))
    .map(
      ([name, value]) => [name.toLowerCase(), Buffer.from(value.replace(/\p{Cc}/gu, ' ')).toString('latin1')] as const,
    );
  return Object.fromEntries([
    ...hoisted,
    ...Object.entries(headersDistinct).map(([name, values]) => [name, values?.join(',')] as const),
  ]);
}

async function answer(call: Call, request: IncomingMessage, response: ServerResponse): Promise<Answer> {
  const { method = '', url = '' } = request;
  const [rawPath = '', search] = url.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const { box } = call;
  if (!(request.socket instanceof TLSSocket) && call.host.system && box.transport.httpsOnly)
    throw new S3Error('AccessDenied', 'This box takes HTTPS only. Get credentials over HTTPS, and use their endpoint.');
  const claim = claimOf({ method, rawPath, query, headers: request.headersDistinct }, box.clock.now());
  const { lease, secret } = box.s3Credentials.open(claim.accessKey, claim.token);
  const check = claim.verify(secret);
  call.actAs(lease);
  return call.inTurn(() => route(call, request, response, { rawPath, query, payload: claim.payload, check }));
}

async function route(call: Call, request: IncomingMessage, response: ServerResponse, signed: Signed): Promise<Answer> {
  const { method = '' } = request;
  const { rawPath, query, payload, check } = signed;
  const { box, lease } = call;
  call.admit();
  const [, bucket = '', key = ''] = /^\/([^/]*)\/?(.*)$/s.exec(uriDecode(rawPath)) ?? [];
  if (!bucket) {
    if (method !== 'GET') throw notImplemented(`${method} /`);
    const Bucket = [...bucketsOf(call).keys()].map((Name) => ({ Name, CreationDate: rfc3339(lease.created_at) }));
    return { ListAllMyBucketsResult: { Owner: { ID: lease.id, DisplayName: lease.role }, Buckets: { Bucket } } };
  }
  const headers = headersOf(request, query);
  const handler = handlerFor(method, { key, query, headers });
  if (method === 'PUT' && !key && !bucketsOf(call).has(bucket))
    throw notImplemented('making a bucket; create a branch instead');
  const branch = headers['x-nas-branch'] && Buffer.from(headers['x-nas-branch'], 'latin1').toString();
  const reader = await openBucket(call, bucket, branch);
  if (reader.branch) await box.mounts.settle(reader.branch.id);
  async function* chunks(): AsyncGenerator<Buffer> {
    if (headers.expect) response.writeContinue();
    yield* request.iterator({ destroyOnReturn: false });
  }
  const isSlow = (method === 'POST' && query.has('uploadId')) || headers['x-amz-copy-source'];
  const heartbeat = isSlow ? setInterval(() => request.complete && response.write(' '), HEARTBEAT_MS) : undefined;
  try {
    return await handler({
      call,
      reader,
      bucket,
      key,
      query,
      headers,
      response,
      body: (wanted) => bodyOf(chunks(), headers, payload, check, wanted),
    });
  } finally {
    clearInterval(heartbeat);
  }
}

/** After a heartbeat the status is out, so an error too goes in the body, as S3's does. */
function send(response: ServerResponse, status: number, document: object): void {
  const xml = toXml(document);
  if (response.headersSent) response.end(xml.replace(DECLARATION, ''));
  else
    response
      .writeHead(status, { 'content-type': 'application/xml', 'content-length': Buffer.byteLength(xml) })
      .end(xml);
}

export async function serveS3(host: Host, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const id = newId('req');
  const call = new Call(host, undefined);
  // A stored page must not run: a cookie is shared by every port of the box.
  response.setHeaders(
    new Map(
      Object.entries({
        'x-amz-request-id': id,
        'x-content-type-options': 'nosniff',
        'content-security-policy': "sandbox; default-src 'none'",
      }),
    ),
  );
  try {
    for (const [name, fields] of Object.entries((await answer(call, request, response)) ?? {}))
      send(response, 200, { [name]: { '@xmlns': NAMESPACE, ...(fields as object) } });
  } catch (cause) {
    if (request.socket.destroyed) return;
    const { status, code, message } =
      cause instanceof S3Error ? cause : S3Error.from(failure(call, `s3 ${request.method}`, cause, id));
    if (response.headersSent && request.method === 'GET') return void response.destroy();
    send(response, status, { Error: { Code: code, Message: message, RequestId: id } });
  } finally {
    request.resume();
  }
}
