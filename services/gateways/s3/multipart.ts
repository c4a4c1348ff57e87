import { hash } from 'node:crypto';
import { rfc3339 } from '../../core/base/time.ts';
import { keyOf } from '../../core/base/paths.ts';
import type { Part, Upload } from '../../core/features/s3/uploads.ts';
import { childrenOf, textOf } from '../xml.ts';
import type { Facts } from '../../core/features/s3/objects.ts';
import { CHECKSUM, hasherFor, isChecksum } from './checksums.ts';
import { S3Error } from './errors.ts';
import { integerOf, pathOf, xmlOf, type Answer, type Exchange } from './exchange.ts';
import { copySource } from './reads.ts';
import { headersToKeep, store, writable } from './writes.ts';

const MOST_PARTS = 10_000;
const SMALLEST_PART = 5 * 2 ** 20;
const PAGE = 1000;

function uploadsOf({ call, reader }: Exchange): Upload[] {
  return call.box.s3Uploads.of(call.lease).filter(({ branch }) => branch === reader.branch?.id);
}

function uploadOf(exchange: Exchange): Upload {
  const upload = uploadsOf(exchange).find(({ id }) => id === exchange.query.get('uploadId'));
  if (upload && keyOf(upload.path) === keyOf(pathOf(exchange.key))) return upload;
  throw new S3Error('NoSuchUpload', 'That upload has ended, or the box has restarted. Start it again.');
}

function checksumFields({ checksums }: Part): object {
  return Object.fromEntries(
    Object.entries(checksums).map(([name, value]) => [`Checksum${name.slice(CHECKSUM.length).toUpperCase()}`, value]),
  );
}

export function createUpload(exchange: Exchange): Answer {
  const { call, bucket, key } = exchange;
  const { branch, path } = writable(exchange, key);
  const { id } = call.box.s3Uploads.begin(call.lease, branch, path, headersToKeep(exchange));
  return { InitiateMultipartUploadResult: { Bucket: bucket, Key: key, UploadId: id } };
}

export async function uploadPart(exchange: Exchange): Promise<Answer> {
  const { call, reader, query, headers, response } = exchange;
  const upload = uploadOf(exchange);
  const number = integerOf(query.get('partNumber'), 'partNumber', 0);
  if (number < 1 || number > MOST_PARTS) throw new S3Error('InvalidArgument', `partNumber is from 1 to ${MOST_PARTS}.`);
  const isCopy = headers['x-amz-copy-source'] !== undefined;
  const source = isCopy ? { ...(await copySource(exchange)), finish: () => ({}) } : await exchange.body({ md5: false });
  const part = await call.box.s3Uploads.addPart(upload, number, source, reader.stat(upload.path));
  if (isCopy) return { CopyPartResult: { ETag: `"${part.md5}"`, LastModified: rfc3339(part.time) } };
  return void response.writeHead(200, { ...part.checksums, etag: `"${part.md5}"` }).end();
}

export async function completeUpload(exchange: Exchange): Promise<Answer> {
  const { call, bucket, key, headers, response } = exchange;
  const uploads = call.box.s3Uploads;
  const upload = uploadOf(exchange);
  const listed = childrenOf(await xmlOf(await exchange.body({ checksums: false }), 'CompleteMultipartUpload'), 'Part');
  if (listed.length === 0) throw new S3Error('MalformedXML', 'List at least one part.');
  let previous = 0;
  const parts = listed.map((element, at) => {
    const number = Number(textOf(element, 'PartNumber'));
    if (!(number > previous)) throw new S3Error('InvalidPartOrder', 'List the parts in rising order.');
    const part = upload.parts.get((previous = number));
    const differs = ([name, value]: [string, unknown]): boolean => (textOf(element, name) ?? value) !== value;
    if (
      !part ||
      textOf(element, 'ETag')?.replaceAll('"', '') !== part.md5 ||
      Object.entries(checksumFields(part)).some(differs)
    )
      throw new S3Error('InvalidPart', `Part ${number} was not uploaded, or has another ETag or checksum.`);
    if (part.size < SMALLEST_PART && at < listed.length - 1)
      throw new S3Error('EntityTooSmall', 'Every part but the last has at least 5 MiB.');
    return part;
  });
  const size = parts.reduce((sum, part) => sum + part.size, 0);
  if (integerOf(headers['x-amz-mp-object-size'], 'x-amz-mp-object-size', size) !== size)
    throw new S3Error('InvalidRequest', `The parts have ${size} bytes, which x-amz-mp-object-size does not say.`);

  // A checksum of the upload is one of the whole object, or one of its parts' checksums.
  const name = Object.keys(headers).find(isChecksum);
  const [claimed, count] = headers[name ?? '']?.split('-') ?? [];
  const hasher = name ? await hasherFor(name) : undefined;
  const isComposite = count !== undefined || headers[`${CHECKSUM}type`] === 'COMPOSITE';
  if (isComposite)
    for (const { checksums } of parts) hasher?.update(Buffer.from(checksums[name ?? ''] ?? '', 'base64'));
  async function* bytes(): AsyncGenerator<Buffer> {
    for await (const chunk of uploads.read(parts)) {
      if (!isComposite) hasher?.update(chunk);
      yield chunk;
    }
  }
  const md5 = `${hash('md5', Buffer.from(parts.map((part) => part.md5).join(''), 'hex'))}-${parts.length}`;
  const finish = (): Facts => {
    if (hasher?.digest().toString('base64') !== claimed)
      throw new S3Error('BadDigest', `The object does not have the checksum in ${name}.`);
    return { md5, headers: name && claimed && !isComposite ? { [name]: claimed } : {} };
  };
  const { version } = await store(exchange, { size, bytes: bytes(), headers: upload.headers, finish });
  await uploads.end(upload);
  if (version && !response.headersSent) response.setHeader('x-amz-version-id', version);
  return { CompleteMultipartUploadResult: { Bucket: bucket, Key: key, ETag: `"${md5}"` } };
}

export async function abortUpload(exchange: Exchange): Promise<Answer> {
  await exchange.call.box.s3Uploads.end(uploadOf(exchange));
  return void exchange.response.writeHead(204).end();
}

export function listParts(exchange: Exchange): Answer {
  const { bucket, key, query } = exchange;
  const upload = uploadOf(exchange);
  const after = integerOf(query.get('part-number-marker'), 'part-number-marker', 0);
  const most = Math.min(PAGE, integerOf(query.get('max-parts'), 'max-parts', PAGE));
  const rest = [...upload.parts].filter(([number]) => number > after).sort(([a], [b]) => a - b);
  return {
    ListPartsResult: {
      Bucket: bucket,
      Key: key,
      UploadId: upload.id,
      PartNumberMarker: after,
      MaxParts: most,
      IsTruncated: rest.length > most,
      NextPartNumberMarker: rest.slice(0, most).at(-1)?.[0],
      Part: rest.slice(0, most).map(([PartNumber, part]) => ({
        PartNumber,
        ETag: `"${part.md5}"`,
        Size: part.size,
        LastModified: rfc3339(part.time),
        ...checksumFields(part),
      })),
    },
  };
}

/** A lease has few, so they come in one page. */
export function listUploads(exchange: Exchange): Answer {
  const all = uploadsOf(exchange).map(({ id, path, time }) => ({
    Key: path.slice(1),
    UploadId: id,
    Initiated: rfc3339(time),
  }));
  const Upload = all.filter(({ Key }) => Key.startsWith(exchange.query.get('prefix') ?? ''));
  return { ListMultipartUploadsResult: { Bucket: exchange.bucket, IsTruncated: false, Upload } };
}
