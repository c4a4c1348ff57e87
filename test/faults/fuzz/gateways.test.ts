/** Requests as they come off the network. Those that need a box get a real one, which must be sound afterwards. */
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { buffer, text as textOf } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import * as S3 from '@aws-sdk/client-s3';
import { DOMParser, onErrorStopParsing } from '@xmldom/xmldom';
import * as fc from 'fast-check';
import tar from 'tar-stream';
import { expect, test } from 'vitest';
import { unchunked } from '../../../services/gateways/s3/body.ts';
import { S3Error } from '../../../services/gateways/s3/errors.ts';
import { claimOf } from '../../../services/gateways/s3/signature.ts';
import { multistatus } from '../../../services/gateways/webdav/properties.ts';
import { lines, startBox } from '../../support/box.ts';
import { s3For, startWithGateways } from '../../support/clients.ts';
import { damaged, fuzz, KiB, mangled, options, swollen, unless } from './mangling.ts';

const inHeader = (text) =>
  Buffer.from(text)
    .toString('latin1')
    .replace(/[^ -~\x80-\xff]/g, '')
    .slice(0, 8000);
const inLine = (text) => inHeader(text).replaceAll(' ', '%20');

/** Gives the status, which never says that the box is at fault. */
async function send(user, method, path, body = '', headers = {}) {
  const all = { authorization: `Bearer ${user.token}`, 'content-length': Buffer.byteLength(body), ...headers };
  const outgoing = request(user.url(), { method, path, headers: all, agent: false, servername: '' });
  const [response] = await once(outgoing.end(body), 'response');
  outgoing.on('error', () => undefined);
  const said = await textOf(response);
  expect(response.statusCode, said).toBeLessThan(500);
  expect(said).not.toMatch(/"internal"|ERR The box/);
  return response.statusCode;
}

/** A good input must be served, so that the mangled ones get past the door. */
async function sendMangled(samples, attempt, runs) {
  for (const sample of samples) expect(await attempt(sample)).toBeLessThan(400);
  await fuzz(mangled(...samples), attempt, runs);
  await fuzz(swollen(32 * KiB, ...samples), attempt, 2);
}

test('headers, addresses and queries', options, async () => {
  const box = await startBox({ files: { '/a b.md': lines(20) } });
  const agent = await box.agent();
  for (const [name, sample] of Object.entries({
    range: 'bytes=0-5,-3',
    'if-match': '*',
    host: '[::1]:80',
    origin: box.url(),
    cookie: 'a=b; c="%20"',
    authorization: `Bearer ${agent.token}`,
  }))
    await sendMangled(
      [sample],
      (text) => send(agent, 'GET', '/data/home/a%20b.md', '', { [name]: inHeader(text) || '-' }),
      15,
    );
  const basic = (text) => ({ authorization: `Basic ${btoa(inHeader(text))}`, depth: '1' });
  await sendMangled(
    [`any:${agent.token}`],
    (text) => send(agent, 'GET', '/git/home.git/info/refs?service=git-upload-pack', '', basic(text)),
    10,
  );
  await sendMangled(
    ['main/a%20b.md'],
    (text) => send(agent, 'PROPFIND', `/dav/${inLine(text)}`, '', { depth: '1' }),
    20,
  );
  const query = 'home/b%20c?mode=644&mtime=2025-03-31T18:00:00Z&intent=a';
  await sendMangled([query], (text) => send(agent, 'PUT', `/data/${inLine(text)}`, 'b'), 30);
  await agent.call('files/list');
  await box.owner.expectClean();
});

test("a stream of tar or of entries, an upload, and a mount's steps and patches", options, async () => {
  const box = await startBox();
  const agent = await box.agent();
  const pack = tar.pack();
  pack.entry({ name: 'd', type: 'directory' });
  pack.entry({ name: 'd/é', mtime: new Date(0), pax: { mtime: '1700000000.5' } }, 'hello');
  pack.entry({ name: 'd/l', type: 'symlink', linkname: 'é', mtime: new Date(0) });
  pack.finalize();
  const archive = await buffer(pack);
  /** A header's checksum would refuse nearly every change before it is read. */
  const summed = (bytes) => {
    for (let at = 0; at + 512 <= bytes.length; at += 512) {
      if (archive.toString('latin1', at + 257, at + 262) !== 'ustar') continue;
      const header = bytes.subarray(at, at + 512).fill(' ', 148, 156);
      header.write(
        `${header
          .reduce((sum, byte) => sum + byte)
          .toString(8)
          .padStart(6, '0')}\0`,
        148,
      );
    }
    return bytes;
  };
  const sendTar = (bytes) => send(agent, 'PUT', '/data/home/in?format=tar', summed(bytes));
  expect(await sendTar(archive)).toBe(200);
  await fuzz(damaged(archive), sendTar, 40);

  const entries =
    '{"path":"d","type":"directory","mode":448}\n{"path":"d/a","type":"file","size":5,"mtime":-1}\nhello{"path":"l","type":"symlink","target":"d"}\n';
  await sendMangled([entries], (text) => send(agent, 'PUT', '/data/home/e?format=entries', text), 30);

  const upload =
    '{"id":"1","entries":[{"path":"/u/a.txt","size":5,"mtime":"2025-03-31T18:00:00Z","keep_both":true}]}\nhello';
  let number = 0;
  await sendMangled(
    [upload],
    (text) => send(box.owner, 'PUT', '/uploads/home', text.replace('"1"', `"${++number}"`)),
    30,
  );
  await sendMangled(
    ['key=k&offset=0&size=5'],
    (text) => send(box.owner, 'PUT', `/uploads/home/pieces?${inLine(text)}`, 'hello'),
    20,
  );

  const { mount_id } = await agent.call('mounts/open');
  const steps = [
    { type: 'file', path: '/m/a', size: 5, mode: 0o644, mtime: 1_700_000_000_000 },
    { type: 'symlink', path: '/m/l', target: 'a' },
    { type: 'move', from: '/m/a', path: '/m/b' },
    { type: 'remove', path: '/m/b' },
  ].map((step) => ({ number: 0, ...step }));
  const numbered = (text) => text.replaceAll('"number":0', () => `"number":${++number}`);
  await sendMangled(
    [`${JSON.stringify({ steps })}\nhello`],
    (text) => send(agent, 'PUT', `/data/home/?mount=${mount_id}`, numbered(text)),
    40,
  );
  // Each patch is of the same version.
  const patched = async (text) => {
    await agent.put('/p', 'one two three');
    return send(agent, 'PUT', `/data/home/?mount=${mount_id}`, numbered(text));
  };
  const patch = {
    base: hash('sha256', 'one two three'),
    kept: 13,
    ranges: [
      [0, 3],
      [12, 2],
    ],
  };
  await sendMangled(
    [`${JSON.stringify({ steps: [{ number: 0, type: 'file', path: '/p', size: 14, patch }] })}\nONEes`],
    patched,
    20,
  );
  await agent.diff();
  await box.owner.expectClean();
});

test("Git's requests, plain and packed, and MCP's", options, async () => {
  const box = await startBox({ files: { '/a.md': 'a' } });
  const agent = await box.agent();
  const git = (service, body, headers) =>
    send(agent, 'POST', `/git/home.git/git-${service}-pack`, body, { 'git-protocol': 'version=2', ...headers });
  const refs = '0014command=ls-refs\n00010009peel\n0000';
  await sendMangled([refs], (text) => git('upload', text), 5);
  await fuzz(damaged(gzipSync(refs)), (bytes) => git('upload', bytes, { 'content-encoding': 'gzip' }), 5);
  const update = `${'0'.repeat(40)} ${'1'.repeat(40)} refs/heads/a\0report-status\n`;
  await sendMangled(
    [`${(update.length + 4).toString(16).padStart(4, '0')}${update}0000PACK\0\0\0\x02\0\0\0\x01`],
    (text) => git('receive', text),
    5,
  );

  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'nas_read', arguments: { path: '/a.md' } },
  };
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  await sendMangled([JSON.stringify(call)], (text) => send(agent, 'POST', '/mcp', text, headers), 30);
  await box.owner.expectClean();
});

test("a request of Git's that is not whole gzip gets an error, and the box goes on", async () => {
  const agent = await (await startBox()).agent();
  const headers = { authorization: `Bearer ${agent.token}`, 'content-encoding': 'gzip' };
  for (const body of ['plain', gzipSync('0000').subarray(0, 12)]) {
    const response = await fetch(`${agent.url()}/git/home.git/git-upload-pack`, { method: 'POST', headers, body });
    expect(await response.text()).toContain('ERR body: it is not whole gzip');
  }
});

test("a move's template", options, async () => {
  const agent = await (await startBox({ files: { '/in/a.txt': 'a', '/in/b': 'b' } })).agent();
  const move = (to) =>
    send(agent, 'POST', '/v1/files/move', JSON.stringify({ from: '/in', glob: '*', to, dry_run: true }));
  await sendMangled(['/by/{year}/{month}-{day}/{ext}/'], move, 30);
});

test("S3's signed XML, listings and copies", options, async () => {
  const box = await startWithGateways({ files: { '/d/a': 'hello' } });
  const s3 = await s3For(await box.agent(), { requestChecksumCalculation: 'WHEN_REQUIRED' });
  const { UploadId } = await s3(S3.CreateMultipartUploadCommand, { Key: 'big' });
  /** The request is changed before it is signed. */
  const attempt = (Command, input, change) => async (text) => {
    const command = new Command({ Bucket: s3.bucket, ...input });
    const changing = (next) => (call) => (change(call.request, text.toWellFormed()), next(call));
    command.middlewareStack.add(changing, { step: 'build', priority: 'high' });
    const { $metadata, name, message, Body } = await s3.client.send(command).catch((error) => error);
    await Body?.transformToString();
    expect(name === 'NotImplemented' || $metadata?.httpStatusCode < 500, message).toBe(true);
    return $metadata.httpStatusCode;
  };
  const body = (sent, text) => (sent.body = text);
  const header = (name) => (sent, text) => (sent.headers[name] = inHeader(text).replace(/[^!-~]/g, '') || '-');
  const deletion =
    '<Delete xmlns="a"><Quiet>true</Quiet><Object><Key>x&amp;</Key><VersionId>null</VersionId></Object></Delete>';
  await sendMangled([deletion], attempt(S3.DeleteObjectsCommand, { Delete: { Objects: [] } }, body), 20);
  const query = (sent, text) => Object.assign(sent.query, Object.fromEntries(new URLSearchParams(text.slice(0, 1000))));
  await sendMangled(
    ['prefix=d/&delimiter=/&max-keys=1&start-after=a&encoding-type=url'],
    attempt(S3.ListObjectsV2Command, {}, query),
    20,
  );
  const copy = { Key: 'big', UploadId, PartNumber: 1, CopySource: `${s3.bucket}/d/a` };
  await sendMangled([copy.CopySource], attempt(S3.UploadPartCopyCommand, copy, header('x-amz-copy-source')), 15);
  await sendMangled(['bytes=1-3'], attempt(S3.UploadPartCopyCommand, copy, header('x-amz-copy-source-range')), 15);
  await sendMangled(['bytes=1-3'], attempt(S3.GetObjectCommand, { Key: 'd/a' }, header('range')), 15);
  const parts =
    '<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"a"</ETag></Part></CompleteMultipartUpload>';
  await fuzz(mangled(parts), attempt(S3.CompleteMultipartUploadCommand, { Key: 'big', UploadId }, body), 20);
  await box.owner.expectClean();
});

test('a cursor that was tampered with is never a fault of the box', options, async () => {
  const box = await startBox({ files: { '/a.md': lines(200), '/b.md': lines(200), '/c.md': lines(200) } });
  await box.seed({ '/d': 'd' });
  const agent = await (await box.agent()).write({ '/e': 'e', '/f': 'f' });
  for (const [user, name, request] of [
    [agent, 'files/list', { limit: 1 }],
    [agent, 'files/read', { path: '/a.md', budget_tokens: 100 }],
    [agent, 'files/search', { query: 'line', limit: 1 }],
    [agent, 'branches/diff', { limit: 1 }],
    ...['commits/list', 'audit/list', 'leases/list'].map((each) => [box.owner, `operator/${each}`, { limit: 1 }]),
    [box.owner, 'operator/storage/check', {}],
  ]) {
    const position = Buffer.from((await user.call(name, request)).next_cursor, 'base64url').toString();
    const attempt = (text) =>
      user
        .call(name, { ...request, cursor: Buffer.from(text).toString('base64url') })
        .catch((error) => expect(error.status, `${name}: ${error.message}`).toBeLessThan(500));
    await fuzz(fc.oneof(mangled(position), fc.json()), attempt, 20);
  }
});

test('aws-chunked gives the same however it is cut up, and no more than it was sent', options, () => {
  const bodies = mangled('5\r\nhello\r\n3;chunk-signature=ab\r\nabc\r\n0\r\nx-amz-checksum-crc32:AAAA\r\n\r\n');
  return fuzz(
    fc.tuple(bodies, fc.nat(60)),
    async ([text, at]) => {
      const bytes = Buffer.from(text);
      const decode = (...parts) => unless(S3Error, () => buffer(unchunked(ReadableStream.from(parts), new Map())));
      const whole = await decode(bytes);
      expect(await decode(bytes.subarray(0, at), bytes.subarray(at))).toEqual(whole);
      expect(whole?.length ?? 0).toBeLessThanOrEqual(bytes.length);
    },
    300,
  );
});

test('no mangled SigV4 request passes for a signed one', options, () => {
  const [stamp, signature] = ['20260131T120000Z', '0'.repeat(64)];
  const credential = 'Credential=KEY/20260131/here/s3/aws4_request';
  const names = 'SignedHeaders=host;x-amz-date;x-amz-security-token';
  const fields = [
    credential,
    'SignedHeaders=host',
    `Signature=${signature}`,
    'Algorithm=AWS4-HMAC-SHA256',
    `Date=${stamp}`,
  ];
  const presigned = [...fields, 'Expires=60', 'Security-Token=t'].map((field) => `X-Amz-${field}`).join('&');
  const signed = fc.record({
    authorization: mangled(`AWS4-HMAC-SHA256 ${credential}, ${names}, Signature=${signature}`).map((each) => [each]),
    'x-amz-date': fc.oneof(fc.constant(stamp), mangled(stamp)).map((each) => [each]),
    'x-amz-security-token': fc.constant(['t']),
    'x-amz-content-sha256': fc.constant(['UNSIGNED-PAYLOAD']),
  });
  // Node reads a request's line as Latin-1.
  const path = mangled('/bucket/a%20b').map((text) => Buffer.from(text).toString('latin1'));
  const requests = fc.oneof(
    fc.tuple(path, mangled('a=b'), signed),
    fc.tuple(path, mangled(presigned), fc.constant({})),
  );
  return fuzz(
    requests,
    ([rawPath, query, headers]) => {
      const request = {
        method: 'GET',
        rawPath,
        query: new URLSearchParams(query),
        headers: { host: ['box'], ...headers },
      };
      expect(() => claimOf(request, Date.UTC(2026, 0, 31, 12)).verify('secret')).toThrow(S3Error);
    },
    300,
  );
});

test('a PROPFIND is refused, or answered with well-formed XML', options, () => {
  const found = [{ place: { kind: 'text', name: 'a', mtime: 0, text: 'a' }, names: ['a'] }];
  const bodies = mangled(
    '<?xml version="1.0"?><D:propfind xmlns:D="DAV:"><D:prop><D:getetag/><x:own xmlns:x="urn:x"/></D:prop></D:propfind>',
    '<!DOCTYPE p [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><propfind xmlns="DAV:"><allprop>&b;</allprop></propfind>',
  );
  return fuzz(
    bodies,
    async (text) => {
      const answer = multistatus(Buffer.from(text), found);
      const parser = new DOMParser({ onError: onErrorStopParsing });
      if (answer)
        expect(parser.parseFromString(await textOf(answer), 'text/xml').documentElement.localName).toBe('multistatus');
    },
    200,
  );
});
