import * as S3 from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { expect, test } from 'vitest';
import { childrenOf, parseXml, textOf } from '../../services/gateways/xml.ts';
import { s3For, startWithGateways } from '../support/clients.ts';

async function connected(more = {}) {
  const files = { '/docs/a.md': 'a', '/notes/n': 'n', '/secret/s': 's', ...more };
  const box = await startWithGateways({ files });
  const grants = ['/docs', '/notes'].map((path) => ({ path, actions: ['write'] }));
  const agent = await box.agent({ grants });
  return { agent, s3: await s3For(agent) };
}

async function keysOf(s3, pageSize, input) {
  const pages = S3.paginateListObjectsV2({ client: s3.client, pageSize }, { Bucket: s3.bucket, ...input });
  return (await Array.fromAsync(pages)).flatMap(({ Contents = [] }) => Contents.map(({ Key }) => Key));
}

test('both listings page in byte order, and show only the lease', async () => {
  const { agent, s3 } = await connected();
  await agent.write({ '/docs/a/b': '', '/docs/a-b': '', '/docs/a0': '', '/docs/é': '' });
  const keys = ['docs/a-b', 'docs/a.md', 'docs/a/b', 'docs/a0', 'docs/é', 'notes/n'];
  expect(await keysOf(s3, 2)).toEqual(keys);
  expect((await s3(S3.ListObjectsCommand, { Marker: 'docs/a.md' })).Contents.map(({ Key }) => Key)).toEqual(
    keys.slice(2),
  );
  expect((await s3(S3.ListObjectsV2Command, { Delimiter: '/' })).CommonPrefixes).toEqual([
    { Prefix: 'docs/' },
    { Prefix: 'notes/' },
  ]);
  expect(await s3(S3.ListObjectsV2Command, { Prefix: 'docs/a', Delimiter: '/' })).toMatchObject({
    KeyCount: 4,
    CommonPrefixes: [{ Prefix: 'docs/a/' }],
  });
  expect((await s3(S3.ListBucketsCommand)).Buckets.map(({ Name }) => Name)).toEqual(
    expect.arrayContaining([s3.bucket, s3.main_bucket]),
  );
});

test('a large folder pages by the bytes of its names as they were spelled, from any start', async () => {
  const starts = ['Z', 'e\u0301', 'f', 'é', '\uff5e', '😀'];
  const names = Array.from({ length: 1300 }, (_, at) => `docs/${starts[at % 6]}${at}${at % 100 ? '' : '/inner'}`);
  const { agent, s3 } = await connected(Object.fromEntries(names.map((name) => [`/${name}`, ''])));
  await agent.delete('/docs/a.md');
  await agent.call('files/mkdir', { path: '/docs/empty' });
  const compare = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
  const keys = [...names, 'docs/empty/', 'notes/n'].sort(compare);
  for (const Prefix of ['', 'docs/e', 'docs/Z600/', 'docs/empty/'])
    for (const StartAfter of ['', 'docs/Z600', 'docs/Z600/a', 'docs/Z600/inner', 'docs/f', 'z'])
      expect(await keysOf(s3, 1000, { Prefix, StartAfter }), `${Prefix} after ${StartAfter}`).toEqual(
        keys.filter((key) => key.startsWith(Prefix) && compare(key, StartAfter) > 0),
      );
  const folded = await s3(S3.ListObjectsV2Command, { Delimiter: 'cs/' });
  expect(folded).toMatchObject({ CommonPrefixes: [{ Prefix: 'docs/' }], Contents: [{ Key: 'notes/n' }] });
});

test('versions and deletions come in one sequence, newest first', async () => {
  const { agent, s3 } = await connected({ '/docs/b': 'b', '/docs/c/d': 'd' });
  await agent.delete('/docs/a.md');
  const input = { Bucket: s3.bucket, Prefix: 'docs/', Delimiter: '/' };
  await s3(S3.ListObjectVersionsCommand, input);
  await agent.write({ '/docs/a.md': 'again' });
  const response = await fetch(await getSignedUrl(s3.client, new S3.ListObjectVersionsCommand(input)));
  const rows = childrenOf(parseXml(Buffer.from(await response.arrayBuffer()))).filter((row) => row.children.length);
  expect(rows.map((row) => `${row.localName} ${textOf(row, 'Key') ?? textOf(row, 'Prefix')}`)).toEqual([
    'Version docs/a.md',
    'DeleteMarker docs/a.md',
    'Version docs/a.md',
    'Version docs/b',
    'CommonPrefixes docs/c/',
  ]);
});
