import { createHash, randomBytes } from 'node:crypto';
import { cpSync, globSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import * as S3 from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { expect, test } from 'vitest';
import { HOUR, scratch } from '../support/box.ts';
import { CHECKOUT } from '../support/cli.ts';
import { dav, runClient, s3For, startWithGateways } from '../support/clients.ts';

const grants = [
  { path: '/docs', actions: ['write', 'propose'] },
  { path: '/notes', actions: ['read'] },
];

async function connected({ secure, terms, ...settings } = {}) {
  const box = await startWithGateways({ files: { '/docs/a.md': 'abcdefghij', '/notes/n': 'n', '/secret/s': 's' } });
  const agent = await box.agent({ grants, ...terms });
  const ca = secure && (await box.owner.call('system/certificate')).content;
  const s3 = await s3For(agent, { ca, ...settings });
  const get = async (Key, more) =>
    Buffer.from(await (await s3(S3.GetObjectCommand, { Key, ...more })).Body.transformToByteArray());
  return { box, agent, s3, get };
}

const codeOf = (sent) =>
  sent.then(
    () => 'none',
    ({ name }) => name,
  );
const statusOf = (sent) => sent.catch((error) => error).then(({ $metadata }) => $metadata.httpStatusCode);

test.each([false, true])('objects are put, streamed, read, copied and deleted (HTTPS: %s)', async (secure) => {
  const { agent, s3, get } = await connected({ secure });
  const bytes = randomBytes(3_000_000);
  for (const ChecksumAlgorithm of [undefined, 'CRC32C', 'CRC64NVME', 'SHA1', 'SHA256']) {
    const Body = Readable.from([bytes.subarray(0, 70_000), bytes.subarray(70_000)]);
    await s3(S3.PutObjectCommand, { Key: 'docs/big', Body, ContentLength: bytes.length, ChecksumAlgorithm });
    expect((await get('docs/big')).equals(bytes)).toBe(true);
  }
  const { ETag } = await s3(S3.PutObjectCommand, { Key: 'docs/b', Body: 'b', Metadata: { kind: 'letter' } });
  expect(ETag).toBe(`"${createHash('md5').update('b').digest('hex')}"`);
  expect(await s3(S3.HeadObjectCommand, { Key: 'docs/b' })).toMatchObject({
    ETag,
    ContentLength: 1,
    Metadata: { kind: 'letter' },
  });
  await s3(S3.CopyObjectCommand, { Key: 'docs/copy', CopySource: `${s3.bucket}/notes/n` });
  await s3(S3.DeleteObjectCommand, { Key: 'docs/big' });
  await s3(S3.DeleteObjectCommand, { Key: 'docs/never-there' });
  const batch = await s3(S3.DeleteObjectsCommand, { Delete: { Objects: [{ Key: 'docs/a.md' }, { Key: 'notes/n' }] } });
  expect(batch).toMatchObject({ Deleted: [{ Key: 'docs/a.md' }], Errors: [{ Key: 'notes/n', Code: 'AccessDenied' }] });
  expect(await agent.tree({}, '/docs')).toEqual({ '/docs/b': 'b', '/docs/copy': 'n' });
});

test('ranges and conditions', async () => {
  const { s3, get } = await connected();
  const Key = 'docs/a.md';
  expect([String(await get(Key, { Range: 'bytes=2-4' })), String(await get(Key, { Range: 'bytes=-2' }))]).toEqual([
    'cde',
    'ij',
  ]);
  expect(await codeOf(get(Key, { Range: 'bytes=50-' }))).toBe('InvalidRange');
  const { ETag } = await s3(S3.HeadObjectCommand, { Key });
  for (const [condition, status] of [
    [{ IfNoneMatch: ETag }, 304],
    [{ IfMatch: '"other"' }, 412],
    [{ IfModifiedSince: new Date(Date.now() + HOUR) }, 304],
    [{ IfUnmodifiedSince: new Date(0) }, 412],
    [{ IfMatch: ETag }, 200],
  ])
    expect(await statusOf(s3(S3.HeadObjectCommand, { Key, ...condition }))).toBe(status);
  expect(await codeOf(s3(S3.PutObjectCommand, { Key, Body: 'x', IfNoneMatch: '*' }))).toBe('PreconditionFailed');
  await s3(S3.PutObjectCommand, { Key, Body: 'x', IfMatch: ETag });
  expect(await codeOf(s3(S3.PutObjectCommand, { Key, Body: 'y', IfMatch: ETag }))).toBe('PreconditionFailed');
});

test('a version id is a commit', async () => {
  const { box, s3, get } = await connected();
  const { commit } = await box.seed({ '/docs/a.md': 'second' });
  const Bucket = s3.main_bucket;
  const { Versions } = await s3(S3.ListObjectVersionsCommand, { Bucket, Prefix: 'docs/' });
  expect(Versions).toMatchObject([{ VersionId: commit, IsLatest: true }, { IsLatest: false }]);
  expect(String(await get('docs/a.md', { Bucket, VersionId: Versions[1].VersionId }))).toBe('abcdefghij');
  s3.client.middlewareStack.add(
    (next) => (sent) => next((Object.assign(sent.request.headers, { 'x-nas-branch': 'main' }), sent)),
    { step: 'build' },
  );
  expect(String(await get('docs/a.md', { Bucket: 'home' }))).toBe('second');
});

test('refusals come in S3’s own words', async () => {
  const { box, agent, s3, get } = await connected({ terms: { quota_bytes: 100_000 } });
  const put = (input) => codeOf(s3(S3.PutObjectCommand, { Key: 'docs/x', Body: 'x', ...input }));
  expect(await put({ Bucket: s3.main_bucket })).toBe('AccessDenied');
  expect(await put({ Key: 'notes/n' })).toBe('AccessDenied');
  expect(await put({ Bucket: 'other' })).toBe('NoSuchBucket');
  expect(await put({ ChecksumCRC32: 'AAAAAA==' })).toBe('BadDigest');
  expect(await put({ ContentMD5: Buffer.alloc(16).toString('base64') })).toBe('BadDigest');
  expect(await put({ Body: randomBytes(200_000) })).toBe('QuotaExceeded');
  expect([await codeOf(get('secret/s')), await codeOf(get('docs/none'))]).toEqual(['NoSuchKey', 'NoSuchKey']);
  expect(await codeOf(s3(S3.PutBucketPolicyCommand, { Policy: '{}' }))).toBe('NotImplemented');
  expect(await agent.diff()).toEqual([]);
  const credentials = { accessKeyId: s3.access_key_id, sessionToken: s3.session_token, secretAccessKey: 'a guess' };
  expect(await codeOf((await s3For(agent, { credentials }))(S3.ListObjectsV2Command))).toBe('SignatureDoesNotMatch');
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  expect(await codeOf(get('docs/a.md'))).toBe('AccessDenied');
});

test('presigned URLs work as signed, until they expire', async () => {
  const { box, s3 } = await connected({ requestChecksumCalculation: 'WHEN_REQUIRED' });
  const sign = (Command, more) =>
    getSignedUrl(s3.client, new Command({ Bucket: s3.bucket, Key: 'docs/p' }), { expiresIn: 60, ...more });
  expect((await fetch(await sign(S3.PutObjectCommand), { method: 'PUT', body: 'p' })).status).toBe(200);
  const url = await sign(S3.GetObjectCommand);
  expect(await (await fetch(url)).text()).toBe('p');
  expect((await fetch(url.replace('docs/p', 'docs/a.md'))).status).toBe(403);
  await box.wait(HOUR);
  expect((await fetch(url)).status).toBe(403);
});

test('a URL presigned with version 2, as boto3 does by default, is told which setting to change', async () => {
  const { s3 } = await connected();
  const query = new URLSearchParams({
    AWSAccessKeyId: s3.access_key_id,
    Signature: randomBytes(20).toString('base64'),
    'x-amz-security-token': s3.session_token,
    Expires: '4102444800',
  });
  const refused = await fetch(`${s3.endpoint}/${s3.bucket}/docs/a.md?${query}`);
  expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining("signature_version='s3v4'")]);
});

test("the ETags of an upload in parts are S3's, in every later reply and after a restart", async () => {
  const { box, s3, get } = await connected();
  const md5 = (bytes) => createHash('md5').update(bytes).digest();
  const [Key, Body] = ['docs/joined', randomBytes(5 * 2 ** 20)];
  const upload = { Key, UploadId: (await s3(S3.CreateMultipartUploadCommand, { Key })).UploadId };
  const sent = await s3(S3.UploadPartCommand, { ...upload, PartNumber: 1, Body });
  const copied = await s3(S3.UploadPartCopyCommand, { ...upload, PartNumber: 4, CopySource: `${s3.bucket}/notes/n` });
  const { Parts } = await s3(S3.ListPartsCommand, upload);
  const digests = [md5(Body), md5('n')];
  const tags = digests.map((digest) => `"${digest.toString('hex')}"`);
  expect([sent.ETag, copied.CopyPartResult.ETag, ...Parts.map(({ ETag }) => ETag)]).toEqual([...tags, ...tags]);

  const ETag = `"${md5(Buffer.concat(digests)).toString('hex')}-2"`;
  expect(await s3(S3.CompleteMultipartUploadCommand, { ...upload, MultipartUpload: { Parts } })).toMatchObject({
    ETag,
  });
  await box.restart();
  expect([
    await s3(S3.HeadObjectCommand, { Key }),
    await s3(S3.GetObjectCommand, { Key, Range: 'bytes=0-0' }),
    ...(await s3(S3.ListObjectsCommand, { Prefix: Key })).Contents,
    ...(await s3(S3.ListObjectsV2Command, { Prefix: Key })).Contents,
    ...(await s3(S3.ListObjectVersionsCommand, { Prefix: Key })).Versions,
  ]).toMatchObject(Array(5).fill({ ETag }));
  expect(await get(Key, { IfMatch: ETag })).toHaveLength(Body.length + 1);
});

test('rclone, told that the box is MinIO, uploads in parts and checks their ETag', async () => {
  const { s3, get } = await connected();
  const [dir, bytes] = [scratch(), randomBytes(11 * 2 ** 20)];
  writeFileSync(join(dir, 'film'), bytes);
  const env = { ...s3.env, RCLONE_S3_PROVIDER: 'Minio', RCLONE_S3_UPLOAD_CUTOFF: '5M', RCLONE_RETRIES: '1' };
  const { all } = await runClient('rclone', ['copy', dir, `:s3:${s3.bucket}/docs`, '-vv'], env);
  expect(all).toMatch(/Multipart upload Etag: [\da-f]{32}-3 OK/);
  expect((await get('docs/film')).equals(bytes)).toBe(true);
});

test('a multipart upload arrives whole, and an aborted one leaves nothing', async () => {
  const { box, agent, s3, get } = await connected();
  const parts = [randomBytes(5 * 2 ** 20), randomBytes(1000)];
  const upload = async (Key) => {
    const { UploadId } = await s3(S3.CreateMultipartUploadCommand, { Key });
    const send = async (Body, at) => ({
      PartNumber: at + 1,
      ETag: (await s3(S3.UploadPartCommand, { Key, UploadId, PartNumber: at + 1, Body })).ETag,
    });
    return { Key, UploadId, MultipartUpload: { Parts: await Promise.all(parts.map(send)) } };
  };
  const [kept, dropped] = [await upload('docs/kept'), await upload('docs/dropped')];
  expect(await agent.diff()).toEqual([]);
  expect((await s3(S3.ListPartsCommand, kept)).Parts.map(({ Size }) => Size)).toEqual(
    parts.map(({ length }) => length),
  );
  expect(
    await codeOf(
      s3(S3.CompleteMultipartUploadCommand, { ...kept, MultipartUpload: { Parts: [{ PartNumber: 1, ETag: '"0"' }] } }),
    ),
  ).toBe('InvalidPart');
  await s3(S3.CompleteMultipartUploadCommand, kept);
  await s3(S3.AbortMultipartUploadCommand, dropped);
  expect(await codeOf(s3(S3.CompleteMultipartUploadCommand, dropped))).toBe('NoSuchUpload');
  expect((await get('docs/kept')).equals(Buffer.concat(parts))).toBe(true);
  expect(await agent.diff()).toEqual(['added /docs/kept']);
  expect(globSync(join(box.data, 'uploads/**')).filter((path) => statSync(path).isFile())).toEqual([]);
});

test('names with %, + and a space each fetch their own bytes by S3, WebDAV and pointer', async () => {
  const { agent, s3, get } = await connected();
  const names = ['50%.txt', 'a b.txt', 'a+b.txt'];
  for (const name of names) await s3(S3.PutObjectCommand, { Key: `docs/odd/${name}`, Body: name });
  await agent.propose();
  expect((await s3(S3.ListObjectsV2Command, { Prefix: 'docs/odd/' })).Contents.map(({ Key }) => Key.slice(9))).toEqual(
    names,
  );
  for (const name of names) {
    const [{ pointer }] = (await agent.call('files/read', { path: `/docs/odd/${name}` })).evidence;
    expect([
      String(await get(`docs/odd/${name}`)),
      await (await dav(agent, `main/docs/odd/${name}`)).text(),
      (await agent.call('evidence/resolve', { pointer })).content,
    ]).toEqual([name, name, name]);
  }
});

test('rclone syncs and checks a folder, and restic keeps a repository with signed chunks', async () => {
  const { agent, s3 } = await connected();
  const dir = scratch();
  cpSync(join(CHECKOUT, 'docs'), dir, { recursive: true });
  mkdirSync(join(dir, 'a b+c'));
  writeFileSync(join(dir, 'a b+c/50% é.bin'), randomBytes(12 * 2 ** 20));
  const rclone = (...words) =>
    runClient(
      'rclone',
      [...words, dir, `:s3:${s3.bucket}/docs/copy`, '--s3-upload-cutoff=6M', '--retries=1', '-v'],
      s3.env,
    );
  await rclone('sync');
  expect((await rclone('check')).all).toContain('0 differences');
  expect((await rclone('sync')).all).toContain('nothing to transfer');
  rmSync(join(dir, 'api.md'));
  await rclone('sync');
  expect((await rclone('check', '--download')).all).toContain('0 differences');
  expect(await agent.names('/docs/copy')).not.toContain('api.md');

  const env = { ...s3.env, RESTIC_PASSWORD: 'secret', RESTIC_REPOSITORY: `s3:${s3.endpoint}/${s3.bucket}/docs/restic` };
  await runClient('restic', ['init'], env);
  await runClient('restic', ['backup', dir], env);
  expect((await runClient('restic', ['check', '--read-data'], env)).all).toContain('no errors were found');
}, 180_000);
