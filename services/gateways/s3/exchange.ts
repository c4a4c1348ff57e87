import type { ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Element } from '@xmldom/xmldom';
import type { Call } from '../../api/call.ts';
import { MAIN } from '../../core/branches/branches.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import { NasError } from '../../core/base/errors.ts';
import { sha256 } from '../../core/base/ids.ts';
import { parsePath, type TreePath } from '../../core/base/paths.ts';
import { bucketOf } from '../../core/features/s3/buckets.ts';
import type { Reader } from '../../core/view/reader.ts';
import { parseXml } from '../xml.ts';
import type { Body } from './body.ts';
import { S3Error } from './errors.ts';

const XML_BYTES = 4 * 2 ** 20;

/** One signed request. */
export interface Exchange {
  call: Call;
  /** Of the bucket. */
  reader: Reader;
  bucket: string;
  key: string;
  query: URLSearchParams;
  headers: Record<string, string | undefined>;
  response: ServerResponse;
  /** `checksums: false` where those headers describe something else, and `md5: false` where the caller works that out. */
  body: (wanted?: { checksums?: false; md5?: false }) => Promise<Body>;
}

/** An XML document's root by name, or nothing if the handler has set a status or sent the body itself. */
export type Answer = Record<string, object | string> | undefined;

/** The tree's own name stands for the lease's current branch. */
export function bucketsOf({ box, lease }: Call): Map<string, string | undefined> {
  const branches = [undefined, MAIN, ...box.runs.list(lease).map(({ name }) => name)];
  return new Map(branches.map((branch) => [bucketOf(lease.tree, branch), branch]));
}

export async function openBucket(call: Call, bucket: string, branch?: string): Promise<Reader> {
  const missing = new S3Error('NoSuchBucket', 'This lease has no such bucket or branch. List the buckets.');
  const buckets = bucketsOf(call);
  if (!buckets.has(bucket)) throw missing;
  return call.reader(branch?.normalize() ?? buckets.get(bucket)).catch((error: unknown) => {
    throw error instanceof NasError && error.code === 'not_found' ? missing : error;
  });
}

/** A key is never tidied, since two keys would then be one file. */
export function pathOf(key: string): TreePath {
  const path = parsePath(`/${key}`, 'The key');
  if (path === `/${key.replace(/\/$/, '')}`) return path;
  throw new S3Error('InvalidArgument', 'A key is a path: it does not start with "/", and has no empty or "." part.');
}

/** S3's own, if this lease stored the object and it was worked out, and else the SHA-256. */
export function etagOf(
  { call: { box }, reader: { lease } }: Pick<Exchange, 'call' | 'reader'>,
  entry: Entry,
): string | undefined {
  if (!entry.hash) return '"d41d8cd98f00b204e9800998ecf8427e"';
  return lease.scope.allows('read', entry.key) ? `"${box.s3Objects.facts(lease, entry).md5 ?? entry.hash}"` : undefined;
}

export function integerOf(text: string | null | undefined, name: string, fallback: number): number {
  if (text && !/^\d{1,15}$/.test(text)) throw new S3Error('InvalidArgument', `${name} is a whole number.`);
  return text ? Number(text) : fallback;
}

export async function xmlOf(body: Body, root: string): Promise<Element> {
  if (body.size > XML_BYTES)
    throw new S3Error('MaxMessageLengthExceeded', `This body holds at most ${XML_BYTES} bytes.`);
  const bytes = await buffer(body.bytes);
  body.finish(sha256(bytes));
  const element = parseXml(bytes);
  if (element?.localName === root) return element;
  throw new S3Error('MalformedXML', `The body is not a well-formed ${root} document.`);
}
