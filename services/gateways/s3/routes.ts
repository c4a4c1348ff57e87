/** Which operation a request is. Whatever is not listed here is NotImplemented, and is never taken for something else. */
import { notImplemented, S3Error } from './errors.ts';
import type { Answer, Exchange } from './exchange.ts';
import { listObjects, listVersions } from './listing.ts';
import { abortUpload, completeUpload, createUpload, listParts, listUploads, uploadPart } from './multipart.ts';
import { getObject, getTagging } from './reads.ts';
import { copyObject, deleteObject, deleteObjects, putObject } from './writes.ts';

type Handler = (exchange: Exchange) => Promise<Answer> | Answer;

const exists: Handler = ({ response }) => void response.end();

const ROUTES: Record<string, Handler> = {
  'HEAD bucket': exists,
  // rclone asks for the bucket to be made before each upload.
  'PUT bucket': exists,
  'GET bucket': listObjects,
  'GET bucket versions': listVersions,
  'GET bucket uploads': listUploads,
  'GET bucket location': () => ({ LocationConstraint: {} }),
  'GET bucket versioning': () => ({ VersioningConfiguration: { Status: 'Enabled' } }),
  'POST bucket delete': deleteObjects,
  'GET object': getObject,
  'HEAD object': getObject,
  'GET object tagging': getTagging,
  'PUT object': (exchange) => (exchange.headers['x-amz-copy-source'] ? copyObject : putObject)(exchange),
  'DELETE object': deleteObject,
  'POST object uploads': createUpload,
  'PUT object partNumber uploadId': uploadPart,
  'POST object uploadId': completeUpload,
  'DELETE object uploadId': abortUpload,
  'GET object uploadId': listParts,
};

/** Every other parameter names an operation. */
const ARGUMENTS =
  /^(x-(amz|nas)-.*|x-id|response-.*|versionId|list-type|prefix|delimiter|encoding-type|max-\w+|([\w-]+-)?marker|start-after|continuation-token|fetch-owner)$/i;

/** Promises that the box would not keep, unless they ask for what it does anyway. */
const UNSUPPORTED =
  /^x-amz-(server-side-encryption|copy-source-server-side|object-lock|grant|tagging$|website|acl$|storage-class|write-offset|rename|if-match)/;
const HARMLESS = ['', 'private', 'bucket-owner-full-control', 'STANDARD'];

export function handlerFor(
  method: string,
  { key, query, headers }: Pick<Exchange, 'key' | 'query' | 'headers'>,
): Handler {
  const named = [...new Set(query.keys())].filter((name) => !ARGUMENTS.test(name)).sort();
  const route = [method, key ? 'object' : 'bucket', ...named].join(' ');
  if (route === 'DELETE bucket') throw new S3Error('AccessDenied', 'A bucket is a branch. Discard the branch instead.');
  const header = Object.keys(headers).find((name) => UNSUPPORTED.test(name) && !HARMLESS.includes(headers[name] ?? ''));
  const handler = ROUTES[route];
  if (!handler || header) throw notImplemented(header ?? route);
  return handler;
}
